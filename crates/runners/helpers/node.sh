#!/usr/bin/env bash
# Stands in for Node, whose path is the first argument, and adds a reporter to `node --test`.
node=$1
shift
if [[ " $* " != *" --test "* || -z $JUDGECTL_TEST_REPORTS ]]; then exec "$node" "$@"; fi
if [[ $("$node" --help) != *--test-reporter* ]]; then exec "$node" "$@"; fi

options=("--test-reporter=${0%/*}/node/reporter.cjs")
options+=("--test-reporter-destination=$JUDGECTL_TEST_REPORTS/node-$$.jsonl")
# With two reporters, each needs a destination.
if [[ $* != *--test-reporter* ]]; then options+=(--test-reporter=spec); fi
if [[ $* != *--test-reporter-destination* ]]; then options+=(--test-reporter-destination=stdout); fi
unset JUDGECTL_TEST_REPORTS
JUDGECTL_TEST_IS_NODE=1 exec "$node" "${options[@]}" "$@"
