# shellcheck shell=bash
# Assertions for the tests beside it.

set -euo pipefail

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# expect TEXT COMMAND...: the command succeeds and prints the text.
expect() {
    local output
    output=$("${@:2}" 2>&1) || fail "${*:2}: $output"
    [[ $output == *"$1"* ]] || fail "${*:2}: no '$1' in: $output"
}

# eventually COMMAND...: the command succeeds within 20 seconds.
eventually() {
    local deadline=$((SECONDS + 20))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || fail "never came true: $*"
        sleep 0.05
    done
}

# refused TEXT COMMAND...: the command fails and prints the text.
refused() {
    local output
    ! output=$("${@:2}" 2>&1) || fail "${*:2} succeeded: $output"
    [[ $output == *"$1"* ]] || fail "${*:2}: no '$1' in: $output"
}
