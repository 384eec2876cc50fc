name: judgectl
description: Have two independent judges try to break a pull request, or verify a recorded release
branding: { icon: check-circle, color: green }

inputs:
  anthropic-api-key:
    description: The key of the Claude judge
  openai-api-key:
    description: The key of the Codex judge. Without it, a second Claude model judges
  recording:
    description: A recording to verify, in place of judging. That needs no key
  goal:
    description: What must be true. The default is the pull request's title and description
  gate:
    description: A command that must pass, in place of the base's gates or the detected tests
  setup:
    description: A command that installs the project's dependencies. The default goes by its lock files
  base:
    description: The revision that the work is compared with, and that its rules come from
    default: ${{ github.event.pull_request.base.sha }}
  config:
    description: The text of a judgectl config, which may name other judges

outputs:
  outcome:
    description: met, not_met, needs_human, unverified or another outcome, or error
    value: ${{ steps.judge.outputs.outcome }}
  summary:
    description: The path of the summary, which is Markdown that fits in a comment
    value: ${{ steps.judge.outputs.summary }}
  recording:
    description: The path of the run's recording, if the work was judged
    value: ${{ steps.judge.outputs.recording }}

# Every value reaches the scripts as a variable, so that none of it is read as shell code.
runs:
  using: composite
  steps:
    - name: Install judgectl, the judges and the sandbox
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install"'
      env:
        NEEDS_CLAUDE: ${{ inputs.anthropic-api-key != '' }}
        NEEDS_CODEX: ${{ inputs.openai-api-key != '' }}
    - name: Install the project's dependencies
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/setup"'
      env:
        SETUP: ${{ inputs.setup }}
    - name: Judge or verify
      id: judge
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/judge"'
      env:
        RECORDING: ${{ inputs.recording }}
        GOAL: ${{ inputs.goal }}
        GATE: ${{ inputs.gate }}
        BASE: ${{ inputs.base }}
        HEAD_COMMIT: ${{ github.event.pull_request.head.sha }}
        CONFIG: ${{ inputs.config }}
        ANTHROPIC_KEY: ${{ inputs.anthropic-api-key }}
        OPENAI_KEY: ${{ inputs.openai-api-key }}
