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

export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
git init --quiet
git config user.name test
git config user.email test@invalid
echo 'limit = 10' >app.toml
printf 'def area(r):\n    return r * r\n' >shape.py
git add -A
git commit --quiet -m 'Add files'

expect '|limit = 10' "$binary" read --agent ann app.toml
expect '|limit = 20' "$binary" edit --agent bob app.toml --old-string 'limit = 10' --new-string 'limit = 20'
expect '[changed] app.toml by bob' "$binary" changes --agent ann
expect 'def area' "$binary" read --agent ann shape.py --outline
expect '|    return 3 * r * r' "$binary" edit --agent ann shape.py --old-string 'r * r' --new-string '3 * r * r'
expect app.toml "$binary" commit --agent bob -m 'Raise the limit'
expect 'limit = 20' git show HEAD:app.toml
[[ $(git status --porcelain) == ' M shape.py' ]] || fail "the commit left: $(git status --porcelain)"
expect readledger.js "$binary" setup opencode --dry-run
echo "ok: $binary"
