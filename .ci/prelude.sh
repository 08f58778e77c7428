# shellcheck shell=bash
# Sourced by the scripts beside it. Moves to the top of the checkout and makes $scratch, which goes when they end.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
scratch=$(mktemp -d /tmp/readledger.XXXXXX)
trap 'rm -rf "$scratch"' EXIT

# Every cargo command takes these, so that they all share one build.
everything=(--locked --workspace --all-features)

# step COMMAND...: runs the command, and says how long it took.
step() {
    local began=$SECONDS
    echo "== $*"
    "$@"
    echo "== $((SECONDS - began)) s"
}

# need PROGRAM PACKAGE: installs the Debian package unless the program is there.
need() {
    command -v "$1" >/dev/null && return
    if ((EUID != 0)); then
        echo "$1 is missing: install the package $2" >&2
        exit 1
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$2" >/dev/null
}

# Puts the binary to test in $scratch/bin: $READLEDGER_BIN, or else a debug build.
stage_binary() {
    [[ -n ${READLEDGER_BIN:-} ]] || cargo test "${everything[@]}" --quiet --test e2e --no-run
    install -D "${READLEDGER_BIN:-${CARGO_TARGET_DIR:-target}/debug/readledger}" "$scratch/bin/readledger"
}
