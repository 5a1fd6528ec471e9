#!/usr/bin/env bash
# Fuzzes under AddressSanitizer, with a cap on memory. Needs `cargo install cargo-fuzz`.
#
#   scripts/fuzz.sh TARGET [MODEL...]   fuzz for DURATION seconds (600), seeded from these models
#                                       or else from testdata/; `cargo fuzz list` names the targets
#   scripts/fuzz.sh --replay            run every target once on past findings
#   scripts/fuzz.sh --seeds [MODEL...]  run every target once on the seeds
#   scripts/fuzz.sh --coverage          print the lines of each file that the corpus reaches; needs
#                                       a toolchain with llvm-cov, as TOOLCHAIN in scripts/cross.sh
set -euo pipefail
root=$(dirname "$0")/..
seeds=$root/fuzz/corpus/seeds
caps=(-malloc_limit_mb=512 -rss_limit_mb=2048 -timeout=25)

# The sanitizer is not yet a stable option of the compiler.
fuzz() { RUSTC_BOOTSTRAP=1 cargo fuzz "$1" --fuzz-dir "$root/fuzz" "${@:2}"; }

# make_seeds [MODEL...]
make_seeds() {
    rm -rf "$seeds"
    cargo run --quiet --manifest-path "$root/tests/support/Cargo.toml" --bin seeds -- "$seeds" "$@"
}

# run_each_target_on FOLDER
run_each_target_on() {
    fuzz build --dev
    fuzz list | RUSTC_BOOTSTRAP=1 xargs --verbose --max-procs="$(nproc)" -I TARGET \
        cargo fuzz run --fuzz-dir "$root/fuzz" --dev TARGET "$1" -- "${caps[@]}" -runs=0 -verbosity=0
}

coverage() {
    local out=$root/fuzz/target/coverage objects=() llvm target
    export PATH=${TOOLCHAIN:+$TOOLCHAIN/bin:}$PATH
    llvm=$(rustc --print target-libdir)/../bin
    RUSTFLAGS="--cfg fuzzing -C instrument-coverage" LLVM_PROFILE_FILE=/dev/null \
        cargo build --quiet --manifest-path "$root/fuzz/Cargo.toml" --target-dir "$out"
    rm -f "$out"/*.profraw
    for target in $(fuzz list); do objects+=(-object "$out/debug/$target"); done
    fuzz list | xargs --max-procs="$(nproc)" -I TARGET bash -c \
        'find "$0"/{seeds,TARGET} -type f | LLVM_PROFILE_FILE="$1/%p.profraw" xargs "$1/debug/TARGET" 2>/dev/null' \
        "$root/fuzz/corpus" "$out"
    "$llvm/llvm-profdata" merge -sparse "$out"/*.profraw -o "$out/all.profdata"
    "$llvm/llvm-cov" report -instr-profile "$out/all.profdata" "${objects[@]}" \
        -show-region-summary=false -show-branch-summary=false -sources "$root/src"
}

target=${1:?name a target, --replay, --seeds or --coverage}
shift
case $target in
--replay) run_each_target_on "$root/fuzz/regressions" ;;
--coverage) coverage ;;
--seeds)
    make_seeds "$@"
    run_each_target_on "$seeds"
    ;;
*)
    make_seeds "$@"
    mkdir -p "$root/fuzz/corpus/$target"
    fuzz run "$target" "$root/fuzz/corpus/$target" "$seeds" -- "${caps[@]}" \
        -dict="$root/fuzz/tensorwire.dict" -max_total_time="${DURATION:-600}"
    ;;
esac
