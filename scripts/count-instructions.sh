#!/usr/bin/env bash
# Counts the instructions that decoding a packed varint takes on ARM, with NEON and without.
#
# It traces each instruction under qemu, and takes the difference between two rounds and one, so
# that starting and making the input do not count. It needs what `cross.sh aarch64` does.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=${TOOLCHAIN:+$TOOLCHAIN/bin:}$PATH CARGO_TARGET_DIR=target/cross
target=aarch64-unknown-linux-gnu cc=aarch64-linux-gnu-gcc
out=$CARGO_TARGET_DIR/$target/release
values=16384

cargo build --quiet --locked --release --package tensorwire --target $target
# `cargo bench` would also build every dependency of the tests.
rustc --edition 2024 -O --target $target -C linker=$cc -C target-feature=+crt-static \
    --extern tensorwire=$out/libtensorwire.rlib -L $out/deps -L $CARGO_TARGET_DIR/release/deps \
    benches/instructions.rs -o $out/instructions

# count BACKEND WORKLOAD ROUNDS
count() {
    TENSORWIRE_BACKEND=$1 QEMU_SINGLESTEP=1 QEMU_ONE_INSN_PER_TB=1 \
        qemu-aarch64 -d exec,nochain -D /dev/stdout $out/instructions "$2" "$3" | wc -l
}

printf '%-10s %6s %8s\n' workload NEON portable
for workload in 1byte tokens zipf labels mixed negative half int8 bool; do
    for backend in neon scalar; do
        echo $(($(count $backend $workload 2) - $(count $backend $workload 1)))
    done | xargs | awk "{ printf \"%-10s %6.2f %8.2f\n\", \"$workload\", \$1 / $values, \$2 / $values }"
done
