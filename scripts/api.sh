#!/usr/bin/env bash
# Checks that today's library and command keep the promises of the released ones. Needs the history.
#
#   scripts/api.sh [STEP...]     Without arguments, every step:
#
#   types     the released command, tests, examples and benchmark compile against today's library
#   library   the released library's tests pass with today's library
#   command   the released command's tests pass with today's command
set -euo pipefail
cd "$(dirname "$0")/.."

release=ab18370

# The released tests that no longer pass, each with its reason.
corrected_in_library=(
    # TensorFlow writes and restores slices that leave a gap, so such a file is not malformed.
    malformed::checkpoint::slices_with_a_gap
)
corrected_in_command=(
    # A .meta file whose variables are elsewhere was called equal to itself, with none compared.
    diff::a_model_equals_itself
    # No wrong result: the line of text for a changed tensor now goes on with more measures.
    diff::each_kind_of_difference_is_reported
)

root=$PWD
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
released=$CARGO_TARGET_DIR/released

# Unpacks the release, with today's library in the place of its own.
unpack() {
    rm -rf "$released"
    mkdir -p "$released"
    git archive "$release" | tar --extract --directory "$released" --anchored --exclude=src
    # With today's versions, the dependencies need not be built again.
    cp Cargo.lock "$released"
    sed -i -e 's/^name = "tensorwire"$/name = "released"/' -e '/^\[lib\]$/,/^$/d' \
        -e "/^\[dependencies\]$/a tensorwire = { path = \"$root\" }" "$released/Cargo.toml"
    sed -i "s|^tensorwire = .*|tensorwire = { path = \"$root\" }|" \
        "$released"/{cli,tests/support}/Cargo.toml
}

# test_released PACKAGE [CORRECTED...]
test_released() {
    local package=$1
    shift
    (cd "$released" && cargo test --quiet --no-fail-fast --package "$package" --tests \
        -- --exact "${@/#/--skip=}")
}

(($#)) || set -- types library command
for step; do
    echo "== $step"
    unpack
    case $step in
    types) (cd "$released" && cargo check --quiet --workspace --all-targets) ;;
    library) test_released released "${corrected_in_library[@]}" ;;
    command)
        cargo build --quiet --locked
        rm -r "$released/cli/src"
        sed -i '/^\[\[bin\]\]$/,/^$/d' "$released/cli/Cargo.toml"
        CARGO_BIN_EXE_tensorwire=$CARGO_TARGET_DIR/debug/tensorwire \
            test_released tensorwire-cli "${corrected_in_command[@]}"
        ;;
    *) echo "no step is called $step" >&2; exit 2 ;;
    esac
done
