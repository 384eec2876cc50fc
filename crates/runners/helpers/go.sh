#!/usr/bin/env bash
# Stands in for Go, whose path is the first argument, and keeps the JSON output of `go test`.
go=$1
shift
if [ "$1" != test ] || [ -z "$JUDGECTL_TEST_REPORTS" ]; then exec "$go" "$@"; fi
shift
report=$JUDGECTL_TEST_REPORTS/go-$$.jsonl
unset JUDGECTL_TEST_REPORTS

if [ -n "$JUDGECTL_TEST_SELECTION" ]; then
    mapfile -t wanted <"$JUDGECTL_TEST_SELECTION/go-packages"
    if [ ${#wanted[@]} = 0 ]; then exit 0; fi
    # The start's files lack the packages that the work added.
    with_tests='{{if or .TestGoFiles .XTestGoFiles .GoFiles}}{{.ImportPath}}{{end}}'
    mapfile -t packages < <("$go" list -e -f "$with_tests" "${wanted[@]}")
    if [ ${#packages[@]} = 0 ]; then exit 0; fi
    pattern=$(paste -s -d '|' "$JUDGECTL_TEST_SELECTION/go-patterns")
fi
arguments=(-json)
for argument; do
    if [[ -n $pattern && $argument == *... && $argument != -* ]]; then
        arguments+=("${packages[@]}")
    elif [ "$argument" != -failfast ]; then
        arguments+=("$argument")
    fi
done

set -o pipefail
"$go" test ${pattern:+-run "$pattern"} "${arguments[@]}" | tee "$report"
