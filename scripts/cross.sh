#!/usr/bin/env bash
# Checks the library on other CPUs and targets, with the oldest Rust that it supports.
#
#   scripts/cross.sh [STEP...]     Without arguments, every step:
#
#   msrv      everything compiles
#   no-std    the library builds for a microcontroller
#   wasm32    the library builds for WebAssembly
#   no-avx2   the tests pass on an emulated x86-64 without AVX2
#   aarch64, s390x, i686   the tests pass under emulation: NEON, big-endian, 32-bit
#
# It runs on x86-64 Linux. For the last four, on Debian or Ubuntu:
#
#   apt-get install qemu-user gcc-{aarch64,s390x,i686}-linux-gnu libc6-dev-{arm64,s390x,i386}-cross
#
# rustup installs the toolchain, unless TOOLCHAIN names a folder that has it, with rust-src.
set -euo pipefail
cd "$(dirname "$0")/.."

msrv=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
if [[ ${TOOLCHAIN:-} ]]; then
    export PATH="$TOOLCHAIN/bin:$PATH"
else
    rustup toolchain install "$msrv" --profile minimal --component rust-src
    export RUSTUP_TOOLCHAIN=$msrv
fi
[[ $(rustc --version) == "rustc $msrv."* ]] || { echo "this needs Rust $msrv" >&2; exit 2; }
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/cross

# for_target TARGET COMMAND [ARGUMENT...]: builds the standard library too, if there is none.
for_target() {
    local target=$1 command=$2
    shift 2
    if [[ -d $(rustc --print target-libdir --target "$target") ]]; then
        cargo "$command" --locked --package tensorwire --target "$target" "$@"
    else
        RUSTC_BOOTSTRAP=1 cargo "$command" --locked --package tensorwire --target "$target" \
            -Zbuild-std="${STD:-std}" "$@"
    fi
}

# emulate TARGET RUNNER [ARGUMENT...]
emulate() {
    for_target "$1" test --lib --tests --config "target.$1.runner='$2'" "${@:3}"
}

# emulate_other ARCHITECTURE QEMU
emulate_other() {
    local target=$1-unknown-linux-gnu cc=$1-linux-gnu-gcc libc
    libc=$("$cc" -print-file-name=libc.so.6)
    emulate "$target" "$2 -L $(dirname "$libc")/.." --config "target.$target.linker='$cc'"
}

(($#)) || set -- msrv no-std wasm32 no-avx2 aarch64 s390x i686
for step; do
    echo "== $step"
    case $step in
    msrv) cargo check --locked --workspace --all-targets ;;
    no-std) STD=core,alloc for_target thumbv7em-none-eabihf check --no-default-features ;;
    wasm32) STD=std,panic_abort for_target wasm32-unknown-unknown build ;;
    no-avx2) emulate x86_64-unknown-linux-gnu "qemu-x86_64 -cpu Nehalem" ;;
    aarch64) emulate_other aarch64 qemu-aarch64 ;;
    # Unoptimized, these tests take over a quarter of an hour.
    s390x) CARGO_PROFILE_TEST_OPT_LEVEL=1 emulate_other s390x qemu-s390x ;;
    i686) emulate_other i686 qemu-i386 ;;
    *) echo "no step is called $step" >&2; exit 2 ;;
    esac
done
