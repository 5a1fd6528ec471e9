#!/usr/bin/env bash
# Holds the clients and the service to programs that others wrote: a real Triton, its client, and
# TF Serving's generated stubs. It installs them under FOLDER. All of them stay on loopback.
#
#   grpc/tests/peers/run.sh WHEEL FOLDER [PYTEST ARGUMENT...]
set -euo pipefail
wheel=$(realpath "$1") folder=$(realpath -m "$2")
cd "$(dirname "$0")/../../.."
export PYTHONDONTWRITEBYTECODE=1 TRITON_PYTHON=$folder/triton/bin/python

# Triton needs NumPy 1, and TensorFlow NumPy 2.
for name in triton stubs; do
    [[ -d $folder/$name ]] || python3 -m venv "$folder/$name"
done
"$folder/triton/bin/pip" install --quiet nvidia-pytriton==0.7.0 "$wheel[grpc]"
"$folder/stubs/bin/pip" install --quiet --constraint testdata/requirements.txt \
    pytest python-rapidjson tensorflow-cpu "$wheel[grpc]"
"$folder/stubs/bin/pip" install --quiet --no-deps --constraint testdata/requirements.txt \
    tensorflow-serving-api tritonclient==2.76.0
for name in triton stubs; do
    "$folder/$name/bin/pip" install --quiet --force-reinstall --no-deps "$wheel"
done

cargo test --locked --quiet --package tensorwire-grpc --no-run
"$folder/stubs/bin/python" -m pytest -p no:cacheprovider grpc/tests/peers "${@:3}"
