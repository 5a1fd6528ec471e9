#!/usr/bin/env bash
# Measures the command on very large and on hostile models, under a 512 MiB heap. Needs GNU time.
#
#   scripts/stress.sh scaling [NAME...]   100,000 items against 1,000,000
#   scripts/stress.sh hostile [NAME...]   files of up to 100 MB
#
# Prints Markdown rows. Fails if the command dies, or takes more than a minute.
set -euo pipefail
cd "$(dirname "$0")/.."

kind=${1:?name a kind: scaling or hostile}
shift
cargo build --quiet --release --package tensorwire-cli --package tensorwire-testing
bin=${CARGO_TARGET_DIR:-target}/release
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

make_input() {
    rm -f "$folder"/*
    "$bin/stress" "$1" "$2" "$folder"
}

# Prints one cell: wall time, peak resident memory, and the outcome.
measure() {
    local status=0 seconds kib limit
    (
        ulimit -d $((512 * 1024))
        exec time -q -f '%e %M' -o "$folder/time" timeout 60 "$bin/tensorwire" "$@" "$folder/model"
    ) >/dev/null 2>"$folder/errors" || status=$?
    read -r seconds kib <"$folder/time"
    limit=$(grep -om1 -e '--max-[a-z]*' "$folder/errors" | head -1 || true)
    printf ' %s s, %s MiB' "$seconds" $((kib / 1024))
    case $status in
    0) printf ' |' ;;
    1 | 2) printf ', %s |' "${limit:-damaged}" ;;
    *) printf ', DIED with status %s |' "$status" && failed=1 ;;
    esac
}

failed=0
for name in ${*:-$("$bin/stress" "$kind")}; do
    printf '| %s |' "$name"
    if [[ $kind == scaling ]]; then
        for count in 100000 1000000; do
            make_input "$name" $count
            measure ls
            measure ls --digest
        done
    else
        make_input "$name" 99000000
        printf ' %s |' $(($(cat "$folder"/* | wc -c) / 1000000))
        measure ls
        measure ls --json
        measure ls --digest
        measure verify
    fi
    echo
done
exit $failed
