#!/usr/bin/env bash
# Stands in for Cargo, whose path is the first argument, and keeps the output of `cargo test`.
cargo=("$1")
shift
if [[ $1 == +* ]]; then
    cargo+=("$1")
    shift
fi
if [ "$1" != test ] || [ -z "$JUDGECTL_TEST_REPORTS" ]; then exec "${cargo[@]}" "$@"; fi
shift
report=$JUDGECTL_TEST_REPORTS/cargo-$$.txt
unset JUDGECTL_TEST_REPORTS

arguments=(--no-fail-fast)
separator=(--)
for argument; do
    case $argument in
    -q | --quiet | --no-fail-fast) continue ;;
    --) separator=() ;;
    esac
    arguments+=("$argument")
done
if [ -n "$JUDGECTL_TEST_SELECTION" ]; then
    mapfile -t filters <"$JUDGECTL_TEST_SELECTION/cargo-filters"
    if [ ${#filters[@]} = 0 ]; then exit 0; fi
    arguments+=("${separator[@]}" "${filters[@]}")
fi

set -o pipefail
CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false "${cargo[@]}" test "${arguments[@]}" 2>&1 | tee "$report"
