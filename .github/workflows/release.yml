name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # The container's C library is the oldest that the binaries must run with.
          - { runner: ubuntu-24.04, container: "ubuntu:22.04", target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, container: "ubuntu:22.04", target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, container: "", target: aarch64-apple-darwin }
          - { runner: macos-latest, container: "", target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    steps:
      - if: matrix.container != ''
        run: apt-get update && apt-get install -y build-essential curl git libasound2-dev perl pkg-config
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: dtolnay/rust-toolchain@1.95.0
        with:
          targets: ${{ matrix.target }}
      - run: scripts/package ${{ matrix.target }} && scripts/package --voice ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
          include-hidden-files: true

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: artifacts
      # Every target has built the same launcher and marketplace.
      - run: mkdir dist && find artifacts -type f -exec cp {} dist ';'
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # The launcher goes last, so that it never names a package that is missing.
      - run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          for package in ./dist/judgectl-darwin-*.tgz ./dist/judgectl-linux-*.tgz "./dist/judgectl-${GITHUB_REF_NAME#v}.tgz"; do
            npm publish "$package"
          done
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
