#!/usr/bin/env bash
# Makes a certificate authority for one run of the tests, and a certificate for 127.0.0.1.
#
#   remote/tests/certificates.sh FOLDER     writes authority.crt, public.crt and private.key
set -euo pipefail
mkdir -p "$1"
cd "$1"
new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
"${new[@]}" -subj "/CN=Test authority" -keyout authority.key -out authority.crt 2>/dev/null
"${new[@]}" -subj /CN=127.0.0.1 -keyout private.key -out public.crt \
    -CA authority.crt -CAkey authority.key -addext basicConstraints=CA:FALSE \
    -addext subjectAltName=IP:127.0.0.1 -addext extendedKeyUsage=serverAuth 2>/dev/null
rm authority.key
