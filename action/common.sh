# shellcheck shell=bash
# What the action's steps share.
set -euo pipefail

folder=$RUNNER_TEMP/judgectl
tools=$folder/tools
mkdir -p "$tools/bin"
export PATH=$tools/bin:$PATH

# Ends the step, and puts the cause and the next step into the job's summary.
fail() {
    printf '## ⚠️ judgectl could not judge\n\n%s\n\n%s\n' "$1" "$2" | tee -a "$GITHUB_STEP_SUMMARY" >&2
    exit 6
}

# Has the runner take the rest of this step's output as text, since a pull request writes much of it.
ignore_workflow_commands() {
    local token
    token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
    echo "::stop-commands::$token"
    # shellcheck disable=SC2064 # The token must be expanded now.
    trap "printf '\n::%s::\n' $token" EXIT
}
