#!/usr/bin/env bash
# Builds the Python package for release, and tries each file outside the checkout.
#
#   scripts/wheels.sh OUT [STEP...]     Without steps, all three:
#
#   x86_64, aarch64   a manylinux2014 wheel, whose tests then run: for aarch64, under emulation
#   sdist             the source package, which is then installed and run
#
# It runs on x86-64 Linux, and needs micromamba, curl, minio and what `cross.sh aarch64` does.
# rustup installs the targets, unless TOOLCHAIN names a folder that has them.
set -euo pipefail
mkdir -p "${1:?name a folder for the packages}"
out=$(realpath "$1") root=$(realpath "$(dirname "$0")/..") work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
shift
export PATH=${TOOLCHAIN:+$TOOLCHAIN/bin:}$PATH PYTHONDONTWRITEBYTECODE=1
unset PYTHONPATH
manifest=$root/bindings/python/Cargo.toml
for_tests=(--constraint "$root/testdata/requirements.txt" pytest grpcio ml_dtypes numpy onnx onnxruntime)

# zig links against an old glibc, and compiles the C of the TLS library for either CPU.
python3 -m venv "$work/tools"
"$work/tools/bin/pip" install --quiet maturin==1.17.1 ziglang==0.17.1
maturin() { PATH=$work/tools/bin:$PATH command maturin "$@" --manifest-path "$manifest" --out "$out"; }

# The tests find `testdata/` and the manual by their own path, so they are copied with both.
(cd "$root" && cp -r --parents README.md docs testdata bindings/python/{tests,pyproject.toml} "$work")
cd "$work"

build_wheel() {
    [[ ${TOOLCHAIN:-} ]] || rustup target add "$1-unknown-linux-gnu"
    rm -f "$out"/tensorwire-*_"$1".whl
    maturin build --quiet --release --zig --compatibility manylinux2014 \
        --target "$1-unknown-linux-gnu" --target-dir "$root/target/wheels-build"
}

# Makes `aarch64/bin/python`, which starts qemu itself, so that its child processes are emulated too.
emulated_python() {
    local libc
    libc=$(dirname "$(aarch64-linux-gnu-gcc -print-file-name=libc.so.6)")
    CONDA_OVERRIDE_GLIBC=2.28 micromamba create --quiet --yes --prefix "$work/aarch64" \
        --platform linux-aarch64 --no-pyc --channel conda-forge python=3.11 pip libstdcxx
    # qemu looks for each file under this root first. onnxruntime crashes on the host's cpuinfo.
    mkdir -p root/proc
    ln -s "$libc" root/lib
    printf 'processor : %d\nFeatures : fp asimd\nCPU implementer : 0x41\nCPU architecture : 8\nCPU part : 0xd08\n\n' \
        $(seq 0 $(($(nproc --all) - 1))) >root/proc/cpuinfo
    rm aarch64/bin/python
    cat >aarch64/bin/python <<END
#!/bin/sh
exec qemu-aarch64 -L "$work/root" -0 "\$0" "$work/aarch64/bin/python3.11" "\$@"
END
    chmod +x aarch64/bin/python
    tools/bin/pip install --quiet --only-binary :all: --python-version 3.11 \
        --platform=manylinux{2014,_2_26,_2_27,_2_28}_aarch64 \
        --target aarch64/lib/python3.11/site-packages "${for_tests[@]}"
}

# try ENVIRONMENT [PYTEST'S ARGUMENTS]: the command, and the tests.
try() {
    "$1/bin/tensorwire" verify testdata/mlp testdata/mlp.onnx
    PYTHONDONTWRITEBYTECODE= "$1/bin/python" -m pytest --quiet bindings/python "${@:2}"
}

(($#)) || set -- x86_64 aarch64 sdist
for step; do
    echo "== $step"
    case $step in
    x86_64)
        build_wheel x86_64
        python3 -m venv x86_64
        x86_64/bin/pip install --quiet "$out"/tensorwire-*_x86_64.whl "${for_tests[@]}"
        try x86_64
        ;;
    aarch64)
        build_wheel aarch64
        emulated_python
        aarch64/bin/python -m pip install --quiet --no-deps --no-index "$out"/tensorwire-*_aarch64.whl
        # qemu aborts when the child of a fork starts a thread, in any program.
        try aarch64 -k "not fork"
        ;;
    sdist)
        rm -f "$out"/tensorwire-*.tar.gz
        maturin sdist
        python3 -m venv sdist
        # This build only has to show that the package is complete, so it is not optimized.
        MATURIN_PEP517_ARGS="--profile dev" \
            sdist/bin/pip install --quiet --no-cache-dir "$out"/tensorwire-*.tar.gz "${for_tests[@]}"
        try sdist
        ;;
    *) echo "no step is called $step" >&2; exit 2 ;;
    esac
done
ls -l "$out"
