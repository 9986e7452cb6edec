# What the checks of other systems share: a Rust that builds for them, and a build folder of their own.
source "$(dirname "$0")/common.sh"

# conda-forge's newest Rust may be a few releases behind the one that the manifests ask for.
TOOLCHAIN=$BUILDS/rust
[[ -d $TOOLCHAIN ]] || micromamba create --yes --quiet --prefix "$TOOLCHAIN" --channel conda-forge \
  rust rust-src rust-std-aarch64-apple-darwin rust-std-x86_64-pc-windows-msvc

# This allows `-Z build-std`. Every check sets it, since a change would rebuild all the macros.
export RUSTC_BOOTSTRAP=1

cross() {
  PATH=$TOOLCHAIN/bin:$PATH CARGO_INCREMENTAL=0 cargo "$1" --locked --ignore-rust-version \
    --manifest-path "$SOURCES/Cargo.toml" --target-dir "$BUILDS/cross" "${@:2}"
}
