# Checked with actionlint, but never yet run on GitHub.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  # The oldest supported compiler, which also made the assembly snapshots.
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  native:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: bash .ci/run test

  checks:
    strategy:
      fail-fast: false
      matrix:
        stage: [lint, loom, miri, builds, cross, soak, examples]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          # `cargo xtask package` fetches this checkout by git URL, so it needs the history.
          fetch-depth: 0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: bash .ci/run ${{ matrix.stage }}

  newest-compiler:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      RUSTUP_TOOLCHAIN: stable
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install stable --component rust-src
      - run: bash .ci/run test
      - run: cargo xtask asm

  sparc:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo install --locked cross@0.2.5
      - run: >-
          cross "+$RUSTUP_TOOLCHAIN" test --target sparc64-unknown-linux-gnu --all-features
          --workspace --exclude xtask --exclude harness --exclude probes
        env:
          RUNTIME_CORE_EXPECT_TARGET: sparc64 big
          RUSTC_BOOTSTRAP: 1
          RUSTFLAGS: --cfg runtime_core_sparc_asm
