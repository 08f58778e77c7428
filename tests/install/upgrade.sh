#!/usr/bin/env bash
# Has the binary $1, of release 0.2.0, hand over to the newer binary $2 and go on as its client.
# shellcheck source=tests/install/expect.sh
source "$(dirname "$0")/expect.sh"

old=$1
new=$2
top=$(mktemp -d)
export READLEDGER_HOME=$top/state
trap 'exec 7>&-; "$new" stop >/dev/null; rm -rf "$top"' EXIT
mkdir "$top/project"
cd "$top/project"
git init --quiet
git config user.name test
git config user.email test@invalid
seq 20 >work.txt
git add work.txt
git commit --quiet -m 'Count to twenty'

expect 'readledger 0.2.0' "$old" --version
version=$("$new" --version)
version=${version##* }
[[ $version != 0.2.0 ]] || fail "both binaries are of one release"

# mcp METHOD PARAMS: one request to the old MCP server, which stays connected throughout.
mcp() {
    echo "{\"jsonrpc\":\"2.0\",\"id\":$RANDOM,\"method\":\"$1\",\"params\":$2}" >&7
    timeout 20 head -n 1 <&8
}
tool() { mcp tools/call "{\"name\":\"$1\",\"arguments\":$2}"; }
id_of() { grep -oP "\b$1:[0-9a-z]+(?=\|)"; }

echo "the old daemon gets ledgers, writes, work, a loss and a claim"
printf 'one\ntwo\nthree\n' >a.txt
printf 'left\nright\n' >b.txt
third=$("$old" read --agent ann a.txt | id_of 3)
expect '|uno' "$old" edit --agent ann a.txt --old-string one --new-string $'zero\nuno'
expect a.txt "$old" claim --agent ann a.txt --note busy
expect '|two' "$old" edit --agent dan work.txt --old-string $'1\n2\n3' --new-string $'1\ntwo\n3'
expect '|nineteen' "$old" edit --agent eve work.txt --old-string 19 --new-string nineteen
sed -i s/nineteen/19/ work.txt
expect '[overwritten] work.txt' "$old" changes --agent eve
mkfifo "$top/requests" "$top/answers"
"$old" mcp --agent bob <"$top/requests" >"$top/answers" &
exec 7>"$top/requests" 8<"$top/answers"
expect 0.2.0 mcp initialize '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}'
second=$(tool read '{"path":"b.txt"}' | sed 's/\\n/ /g' | id_of 2)
expect '"version":"0.2.0"' "$old" status --json

echo "a new client replaces it, and loses none of them"
expect '[unchanged]' "$new" read --agent ann a.txt
expect "\"version\":\"$version\"" "$new" status --json
expect '[claimed] a.txt by ann: busy' "$new" read --agent cat a.txt
expect '|one' "$new" undo --agent ann
expect '|tres' "$new" edit --agent ann a.txt --start "$third" --new-string tres
expect $'one\ntwo\ntres' cat a.txt
expect +two "$new" diff --agent dan
expect work.txt "$new" reapply
expect +nineteen "$new" diff --agent eve

echo "the old MCP server goes on with the new daemon"
expect '|starboard' tool edit "{\"path\":\"b.txt\",\"start\":\"$second\",\"new_string\":\"starboard\"}"
expect '|port' "$new" edit --agent ann b.txt --old-string left --new-string port
expect '[changed] b.txt by ann' tool changes '{}'
printf 'port\nright\n' >b.txt
expect '[overwritten] b.txt' tool changes '{}'
expect '|starboard' tool undo '{"redo":true}'

echo "so does the old command line, also past what only the new release can say"
timeout 60 "$old" watch --json >"$top/events" 7>&- &
watcher=$!
eventually grep -q ready "$top/events"
expect work.txt "$old" commit --agent dan -m 'Spell two'
[[ $(git show --format= -U0 | grep '^[-+][^-+]' | xargs) == '-2 +two' ]] || fail "the commit is not dan's work: $(git show)"
expect +nineteen "$old" diff --agent eve
git add -A
git commit --quiet -m 'Add files'
expect '|starboard' "$old" search --agent ann starboard
expect c.txt "$old" write --agent ann c.txt --content new
expect c.txt "$old" patch --agent ann --patch $'*** Begin Patch\n*** Delete File: c.txt\n*** End Patch'
expect bob "$old" log
expect "$version" "$old" status
eventually grep -q c.txt "$top/events"
kill "$watcher"
echo ok
