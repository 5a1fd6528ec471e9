#!/usr/bin/env bash
# Tests a wheel beside torch, JAX, Grain and TensorFlow, which are too large for CI. It installs them
# under FOLDER, with micromamba and pip, and downloads all-MiniLM-L6-v2 from Hugging Face.
#
#   scripts/frameworks.sh WHEEL FOLDER
set -euo pipefail
wheel=$(realpath "$1") folder=$(realpath -m "$2")
cd "$(dirname "$0")/.."
export PYTHONDONTWRITEBYTECODE=1 MINILM=$folder/minilm

[[ -d $folder/torch ]] || micromamba create --quiet --yes --prefix "$folder/torch" \
    --channel conda-forge python=3.12 'pytorch=*=cpu_generic*' numpy pip
"$folder/torch/bin/pip" install --quiet pytest jax transformers safetensors onnx onnxruntime \
    onnxscript grain torchdata
[[ -d $folder/tensorflow ]] || python3 -m venv "$folder/tensorflow"
"$folder/tensorflow/bin/pip" install --quiet pytest --requirement testdata/requirements.txt

for file in config.json model.safetensors onnx/model.onnx; do
    [[ -f $MINILM/$file ]] || curl -fsSL --create-dirs --remove-on-error -o "$MINILM/$file" \
        "https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2/resolve/main/$file"
done

for name in torch tensorflow; do
    "$folder/$name/bin/pip" install --quiet --force-reinstall --no-deps "$wheel"
    "$folder/$name/bin/python" -m pytest -q -W ignore bindings/python/tests/frameworks/*_$name.py
done
