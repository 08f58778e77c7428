#!/usr/bin/env bash
# Has the installed binary $1 do the main job, with nothing of the checkout in reach.
# shellcheck source=tests/install/expect.sh
source "$(dirname "$0")/expect.sh"

binary=$1
top=$(mktemp -d)
export READLEDGER_HOME=$top/state
trap '"$binary" stop >/dev/null; rm -rf "$top"' EXIT
mkdir "$top/project"
cd "$top/project"

echo 'limit = 10' >app.toml
expect '|limit = 10' "$binary" read --agent ann app.toml
expect '|limit = 20' "$binary" edit --agent bob app.toml --old-string 'limit = 10' --new-string 'limit = 20'
expect '[changed] app.toml by bob' "$binary" changes --agent ann
expect readledger.js "$binary" setup opencode --dry-run
echo "ok: $binary"
