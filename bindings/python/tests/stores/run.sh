#!/usr/bin/env bash
# Tests the installed package against MinIO and Azurite over TLS, and against an emulator of GCS.
#
#   bindings/python/tests/stores/run.sh FOLDER [PYTEST'S ARGUMENTS]
#
# It installs Azurite in FOLDER, and the emulator and Azure's client beside the package. It needs
# npm, openssl, curl and minio.
set -euo pipefail
folder=${1:?name a folder for Azurite}
[[ -x $folder/node_modules/.bin/azurite-blob ]] ||
    npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$folder" azurite@3.35.0
python3 -m pip install --quiet azure-storage-blob==12.31.1 gcp-storage-emulator==2026.7.19
PATH=$PATH:$folder/node_modules/.bin python3 -m pytest "$(dirname "$0")/real_stores.py" "${@:2}"
