#!/usr/bin/env bash
# Runs every command with a 96 MiB heap, on a TF2 checkpoint and an inline ONNX model
# of 1 GiB: as 205 tensors of 5 MiB, and as 2 of 512 MiB. Needs Linux and 1 GiB of disk.
#
# Prints a Markdown row for each run. Fails if a run does, or if ten rows take 16 MiB of reading.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --quiet --release --package tensorwire-cli --package tensorwire-testing
bin=${CARGO_TARGET_DIR:-target}/release
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
failed=0

# expect TEXT ARGUMENTS...: the command must succeed and print TEXT. Sets `mib` to what it read.
expect() {
    local text=$1 outcome=ok
    shift
    # A shell's count of bytes read includes those of the children that it has waited for.
    mib=$(
        ulimit -d 98304
        "$bin/tensorwire" "$@" >"$folder/said" 2>&1 || echo "status $?" >"$folder/said"
        awk '$1 == "rchar:" { printf "%d", $2 / 2 ^ 20 }' "/proc/$BASHPID/io" && true
    )
    grep -qF -- "$text" "$folder/said" || { outcome="FAILED: $(tail -1 "$folder/said")" && failed=1; }
    echo "| $tensors | \`${*//$folder\//}\` | $mib MiB | $outcome |"
    rm -f "$folder"/out.*
}

echo "| Tensors | Command | Read | Outcome |"
echo "| --- | --- | --- | --- |"
for size in "205 1280" "2 131072"; do
    read -r tensors rows <<<"$size"
    "$bin/large" "$folder" "$tensors" "$rows"
    digest=$({ head -c $((rows * 4096 - 4)) /dev/zero && printf '\0\0\0\100'; } | sha256sum)
    for model in "$folder/ckpt" "$folder/model.onnx"; do
        expect layer1 ls "$model"
        expect "${digest%% *}" ls "$model" --digest
        expect '"max":2.0' ls "$model" --stats --json
        expect float32 info "$model"
        expect "ok: " verify "$model"
        expect "ok: " audit "$model"
        expect "2.]]" show "$model" layer1
        expect "2.]]" show "$model" layer1 --slice -10:
        # Only a checksum makes it read the whole tensor.
        if [[ $mib -ge 16 && ($tensors -gt 2 || $model == *.onnx) ]]; then
            echo "| | | | FAILED: too much was read |" && failed=1
        fi
        expect "equal: " diff "$model" "$model"
        expect wrote convert "$model" "$folder/out.safetensors"
        expect wrote convert "$model" "$folder/out.npz" --dtype float16 --human-names
        expect wrote convert "$model" "$folder/out.safetensors" --weights
    done
    expect "equal: " diff "$folder/ckpt" "$folder/model.onnx" --include 'layer*'
    expect layer1 dump "$folder/model.onnx" --type onnx.ModelProto --elide
    expect "aligned $tensors" align "$folder/model.onnx" "$folder/out.onnx"
done
exit $failed
