#!/usr/bin/env bash
# Runs the test command in JUDGECTL_TEST_COMMAND so that its runners write reports to JUDGECTL_OUT.
helpers=${0%/*}
export JUDGECTL_TEST_FOLDER=$PWD
# The first runner that starts takes this variable out of its environment. A runner that one of the
# tests starts therefore reports nothing.
export JUDGECTL_TEST_REPORTS=$JUDGECTL_OUT
if [ -d "$helpers/selection" ]; then export JUDGECTL_TEST_SELECTION=$helpers/selection; fi

for folder in venv .venv; do
    if [ -x "$folder/bin/python" ]; then PATH=$PWD/$folder/bin:$PATH; fi
done
export PYTHONPATH=$helpers/python${PYTHONPATH:+:$PYTHONPATH} UV_NO_SYNC=1
# These options apply only if the command replaces PYTHONPATH, and so drops the plugin.
export PYTEST_ADDOPTS="--junitxml=$JUDGECTL_OUT/pytest.xml --continue-on-collection-errors"
export NODE_OPTIONS="--require $helpers/node/preload.cjs $NODE_OPTIONS"
# A file or a folder that is named `test` must not make `make test` do nothing.
export MAKEFLAGS="--eval=.PHONY:test"
# pnpm then goes on to the next package after one whose tests fail.
export npm_config_bail=false
# Perl's `prove` then prints the TAP that it reads.
export HARNESS_VERBOSE=1

shims=$(mktemp -d)
for program in cargo go node; do
    real=$(command -v $program) || continue
    printf '#!%s\nexec %q %q %q "$@"\n' "$BASH" "$BASH" "$helpers/$program.sh" "$real" >"$shims/$program"
    chmod +x "$shims/$program"
done
touch "$shims/began"

PATH=$shims:$PATH "$BASH" -c "$JUDGECTL_TEST_COMMAND"
status=$?

# A runner that is not known here may have written JUnit XML among the project's files.
if [ -z "$(ls "$JUDGECTL_OUT")" ]; then
    count=0
    find . \( -name node_modules -o -name site-packages -o -name .git \) -prune \
        -o -type f -name '*.xml' -newer "$shims/began" -print0 2>/dev/null | sort -z |
        while IFS= read -r -d '' file; do
            count=$((count + 1))
            if grep -q '<testsuite' "$file"; then cp "$file" "$JUDGECTL_OUT/junit-$count.xml"; fi
        done
fi
exit $status
