#!/usr/bin/env bash
# Checks that the header is current, and runs the tests and the example as installed: C99 with the
# shared library under valgrind, and C++17 with the static one under ASan. Needs cbindgen.
#
#   bindings/c/check.sh [--update]     --update writes the header first
set -euo pipefail
cd "$(dirname "$0")"

[[ ${1:-} == --update ]] && cbindgen --quiet --output include/tensorwire.h
cbindgen --quiet | diff include/tensorwire.h -

cargo build --quiet --locked --package tensorwire-c
prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT
install -D -t "$prefix/include" include/tensorwire.h
install -D -t "$prefix/lib/pkgconfig" tensorwire.pc
install -t "$prefix/lib" "${CARGO_TARGET_DIR:-../../target}"/debug/libtensorwire_c.{so,a}
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib

flags=(-g -Wall -Wextra -Werror -pedantic -pthread)
read -ra shared < <(pkg-config --cflags --libs tensorwire)
read -ra static < <(pkg-config --cflags --libs --static tensorwire | sed 's/-ltensorwire_c/-l:libtensorwire_c.a/')
for source in tests/api.c examples/sum.c; do
    program=$prefix/$(basename "$source" .c)
    cc -std=c99 "${flags[@]}" "$source" "${shared[@]}" -o "$program"
    c++ -std=c++17 "${flags[@]}" -fsanitize=address,undefined -x c++ "$source" "${static[@]}" -o "$program++"
done

cd ../../testdata
# check PROGRAM [ARGUMENT...]
check() {
    valgrind --quiet --error-exitcode=3 --leak-check=full "$prefix/$1" "${@:2}" >"$prefix/output"
    "$prefix/$1++" "${@:2}" | diff "$prefix/output" -
}
check api
grep -F "tensorwire $(pkg-config --modversion tensorwire):" "$prefix/output"
check sum checkpoints/dtypes
# The generator logs a quarter of the step.
check sum records/events.out.tfevents.1
grep -Fx $'train/loss/10\t2.5' "$prefix/output"
