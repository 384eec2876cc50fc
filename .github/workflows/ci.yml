name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile default --target aarch64-apple-darwin && rustup default 1.95.0
      # Both sandboxes need user namespaces.
      - run: sudo apt-get install -y tmux libasound2-dev && sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # Ubuntu 24.04's bubblewrap has no overlays, and the one in the pinned Codex does.
      - run: npm ci --ignore-scripts && sudo install node_modules/@openai/codex-linux-x64/vendor/*/codex-resources/bwrap /usr/bin/bwrap
        working-directory: tests/hosts
      - run: .ci/run

  macos:
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: npm ci --ignore-scripts
        working-directory: tests/hosts
      # The core's rules, and `sandbox-exec` with its self-test.
      - run: cargo test --locked --workspace --lib --test loop --test replies --test trials
      # Installing, and the loop in the real host.
      - run: cargo test --locked --workspace --test live --test sandbox -- "packages::"
