name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: "0"

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - name: Allow the user namespaces that the tests make
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo fmt --check
      - run: cargo clippy --locked --workspace --all-features --all-targets -- -D warnings
      - run: cargo test --locked --workspace --all-features --no-fail-fast
      - run: .ci/test-portable

  macos:
    runs-on: macos-15
    timeout-minutes: 45
    env:
      # The path of a socket has at most 104 bytes.
      TMPDIR: /tmp
    steps:
      - uses: actions/checkout@v5
      - name: Install the GNU tools that the tests' scripts use
        run: |
          brew install coreutils gnu-sed
          echo "$(brew --prefix coreutils)/libexec/gnubin" >>"$GITHUB_PATH"
          echo "$(brew --prefix gnu-sed)/libexec/gnubin" >>"$GITHUB_PATH"
      - run: cargo test --locked --workspace --all-features --no-fail-fast

  archive:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [linux, macos]
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      NAME: readledger-${{ github.ref_name }}-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - run: cargo build --locked --profile dist
      - name: Pack the binary with its manual
        run: |
          mkdir "$NAME"
          cp -R target/dist/readledger README.md LICENSE docs "$NAME"
          tar -czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}
          path: ${{ env.NAME }}.tar.gz

  release:
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
