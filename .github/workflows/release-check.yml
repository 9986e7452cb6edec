name: Release check

on:
  schedule:
    - cron: "17 3 * * 1"
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  release-check:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.100.1 --profile minimal && rustup default 1.100.1
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/install
      - run: cargo xtask release-check
