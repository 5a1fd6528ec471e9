#!/usr/bin/env bash
# Runs the tests on a Ray cluster. Ray contacts outside addresses by default, so it gets switches
# against that, and a network of its own that has only loopback. Needs root, and Ray 2.61.
set -euo pipefail
cd "$(dirname "$0")"

HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
# With this file, it asks no cloud's metadata service.
echo '{}' >"$HOME/ray_bootstrap_config.yaml"
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=off://none RAY_TMPDIR=$HOME
# With this, it takes loopback for its own address.
export RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0
unshare --net --pid --fork --mount-proc --kill-child \
    sh -c 'ip link set lo up && timeout 600 pytest -W default "$@" two_nodes.py' - "$@"
