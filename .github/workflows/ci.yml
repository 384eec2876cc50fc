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
      # Codex's sandbox needs user namespaces.
      - run: sudo apt-get install -y tmux && sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
