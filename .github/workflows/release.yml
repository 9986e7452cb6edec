# Builds the command line and the wheel for each system, so that users need no compiler.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest runners, since a binary needs the C library that it was built with, or a later one.
          - { os: ubuntu-22.04, name: linux-x86-64 }
          - { os: ubuntu-22.04-arm, name: linux-arm64 }
          - { os: macos-15, name: macos-arm64 }
          - { os: macos-15-intel, name: macos-x86-64 }
          - { os: windows-2025, name: windows-x86-64, suffix: .exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install 1.100.1 --profile minimal && rustup default 1.100.1
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: 1.100.1
          manylinux: "2_28"
          args: --release --locked --manifest-path resdag-py/Cargo.toml --out wheels
      - name: Try the wheel
        run: |
          python -m pip install wheels/*.whl
          python -c "import resdag_rs as rd; x = rd.generate('lorenz', 1100); assert rd.valid_steps(rd.fit(x[:1000]).forecast(x[:1000], 100), x[1000:]) == 100"
      - name: Build and try the command line
        run: |
          cargo install --locked --path resdag-cli --features parquet --root installed --target-dir build
          installed/bin/resdag demo
          mkdir archives
          tar -czf "archives/resdag-${{ matrix.name }}.tar.gz" LICENSE-APACHE LICENSE-MIT -C installed/bin "resdag${{ matrix.suffix }}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: |
            archives/*
            wheels/*

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" archives/* wheels/*
        env:
          GH_TOKEN: ${{ github.token }}
