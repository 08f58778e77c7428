#!/usr/bin/env bash
# Two agents commit and run in projects that use the real husky, lint-staged, pre-commit, uv and npm.
# Usage: repositories.sh FOLDER, with readledger, uv, pre-commit and ruff on the PATH.

# shellcheck source=tests/install/expect.sh
source "$(dirname "$0")/expect.sh"
work=$1

same() {
    [[ $1 == "$2" ]] || fail "line ${BASH_LINENO[0]}: expected '$2', found '$1'"
}

# change AGENT FILE OLD NEW
change() {
    readledger read --agent "$1" "$2" >/dev/null
    readledger edit --agent "$1" "$2" --old-string "$3" --new-string "$4" >/dev/null
}

first_commit() {
    git add -A
    git commit -qm first --no-verify
}

new_project() {
    git init -qb main "$work/$1"
    cd "$work/$1"
    git config user.name test
    git config user.email test@invalid
}

# The bytes and links of the checkout, ignored ones included.
fingerprint() {
    find . -name .git -prune -o -type l -printf '%p %l\n' -o -type f -exec sha256sum {} + | sort | sha256sum
}

# Runs a command for Ann and for Bob at once, each with $WHO set to its name.
both_run() {
    WHO=ann readledger run --agent ann -- "$@" >"$work/ann.log" 2>&1 &
    local ann=$!
    WHO=bob readledger run --agent bob -- "$@" >"$work/bob.log" 2>&1 || fail "$(<"$work/bob.log")"
    wait "$ann" || fail "$(<"$work/ann.log")"
}

npm_husky_and_lint_staged() {
    new_project web
    mkdir -p packages/names .husky
    echo node_modules/ >.gitignore
    echo lint-staged >.husky/pre-commit
    echo '{"name": "names", "version": "1.0.0"}' >packages/names/package.json
    printf 'exports.ann = false;\nexports.bob = false;\n' >packages/names/index.js
    cat >test.js <<'JS'
const names = require("names");
require("assert").deepEqual(Object.keys(names).filter((name) => names[name]), [process.env.WHO]);
JS
    cat >package.json <<'JSON'
{
  "workspaces": ["packages/*"],
  "scripts": {"prepare": "husky", "test": "node test.js"},
  "lint-staged": {"index.js": "prettier --write"},
  "devDependencies": {"husky": "9.1.7", "lint-staged": "15.5.2", "prettier": "3.10.3"}
}
JSON
    npm install --silent --no-audit
    first_commit
    change ann packages/names/index.js 'ann = false;' "ann   = 'yes'"
    change bob packages/names/index.js 'bob = false' 'bob = true'

    local before
    before=$(fingerprint)
    both_run sh -ec 'npm test; npm install --no-audit; npm test'
    readledger run --agent ann -- npm ci --silent --no-audit --prefer-offline
    same "$(fingerprint)" "$before"

    expect '[main ' readledger commit --agent ann -m ann
    same "$(git show HEAD:packages/names/index.js)" $'exports.ann = "yes";\nexports.bob = false;'
    same "$(cat packages/names/index.js)" $'exports.ann = "yes";\nexports.bob = true;'
    same "$(readledger diff --agent ann)" ''
    expect '[main ' readledger commit --agent bob -m bob
    same "$(git status --porcelain && git stash list)" ''
}

uv_and_pre_commit() {
    new_project library
    uv init --quiet --lib --name names --vcs none --no-pin-python
    uv add --quiet --dev 'pytest>=8,<10'
    printf '.venv/\n__pycache__/\n' >.gitignore
    printf 'ann = ""\nbob = ""\n' >src/names/__init__.py
    printf 'import os\n\nimport names\n\n\ndef test_own():\n    assert names.ann + names.bob == os.environ["WHO"]\n' >test_own.py
    cat >.pre-commit-config.yaml <<'YAML'
repos:
  - repo: local
    hooks:
      - {id: ruff, name: ruff, entry: ruff check --fix --no-cache --select F541, language: system, types: [python]}
YAML
    pre-commit install >/dev/null
    first_commit
    change ann src/names/__init__.py 'ann = ""' 'ann = f"ann"'
    change bob src/names/__init__.py 'bob = ""' 'bob = "bob"'

    local before
    before=$(fingerprint)
    both_run sh -ec '.venv/bin/pytest -q; uv run pytest -q'
    # shellcheck source=/dev/null
    (source .venv/bin/activate && both_run sh -ec 'pytest -q; uv run --active pytest -q')
    same "$(fingerprint)" "$before"

    # The framework fails a hook that has fixed something.
    refused 'in the checkout too' readledger commit --agent ann -m ann
    same "$(cat src/names/__init__.py)" $'ann = "ann"\nbob = "bob"'
    expect '[main ' readledger commit --agent ann -m ann
    same "$(git show HEAD:src/names/__init__.py)" $'ann = "ann"\nbob = ""'
    expect '[main ' readledger commit --agent bob -m bob
    same "$(git status --porcelain)" ''
}

trap 'readledger stop >/dev/null' EXIT
npm_husky_and_lint_staged
uv_and_pre_commit
echo "repositories: ok"
