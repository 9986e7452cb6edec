#!/usr/bin/env bash
# Checks that the libraries, the command line and their tests compile for macOS and Windows. Nothing is linked or run.
source "$(dirname "$0")/cross.sh"

# Two dependencies have a few lines of C and assembly.
export CC_aarch64_apple_darwin=clang CC_x86_64_pc_windows_msvc=x86_64-w64-mingw32-gcc
export AR=$TOOLCHAIN/lib/rustlib/x86_64-unknown-linux-gnu/bin/llvm-ar
cross check --workspace --exclude resdag-bench --all-targets \
  --target aarch64-apple-darwin --target x86_64-pc-windows-msvc
