#!/usr/bin/env bash
# Run by .ci/test-systemd, inside private mount and process namespaces.
# shellcheck source=tests/install/expect.sh
source "$(dirname "$0")/expect.sh"

units=$HOME/.config/systemd/user

# The manager needs to believe that systemd booted the machine and that it has a cgroup tree to write to.
start_manager() {
    mount -t tmpfs tmpfs /run
    mount -t tmpfs tmpfs /sys/fs/cgroup
    mkdir -p /run/systemd/system
    local own group
    own=$(sed -n 's/^[0-9]*:name=systemd://p' /proc/self/cgroup)
    [[ -n $own ]] || own=$(sed -n 's/^0:://p' /proc/self/cgroup)
    for group in . init.scope app.slice app.slice/readledger.{socket,service}; do
        mkdir -p "/sys/fs/cgroup/systemd$own/$group"
        ln -s /dev/null "/sys/fs/cgroup/systemd$own/$group/cgroup.procs"
    done
    /lib/systemd/systemd --user --unit=basic.target &
    eventually systemctl --user is-active basic.target
}

service() { systemctl --user show --value --property "$1" readledger.service; }
runs_other_than() { [[ $(service ActiveState) == active && $(service MainPID) != "$1" ]]; }
is_inactive() { [[ $(service ActiveState) == inactive ]]; }

# mcp METHOD PARAMS: one request to the MCP server, which stays connected throughout.
mcp() {
    echo "{\"jsonrpc\":\"2.0\",\"id\":$RANDOM,\"method\":\"$1\",\"params\":$2}" >&7
    head -n 1 <&8
}
edit() { mcp tools/call "{\"name\":\"edit\",\"arguments\":{\"path\":\"a.txt\",\"start\":\"$1\",\"new_string\":\"$2\"}}"; }
read_id() { mcp tools/call '{"name":"read","arguments":{"path":"a.txt","force":true}}' | grep -oP "$1:[0-9a-z]+(?=\|)" | tail -n 1; }

start_manager
mkdir "$HOME/project"
cd "$HOME/project"
printf 'one\ntwo\n' >a.txt

echo "install takes over from a daemon that a client started, and keeps its ledgers"
expect '|one' readledger read --agent ann a.txt
expect readledger.socket readledger service install
expect readledger.socket readledger service install
expect "ExecStart=$(command -v readledger) daemon" cat "$units/readledger.service"
systemd-analyze --user verify --recursive-errors=no --man=no "$units"/readledger.{socket,service}
expect enabled systemctl --user is-enabled readledger.socket
expect '700 600' stat --printf '%a ' "$XDG_RUNTIME_DIR"/readledger{,/socket}

echo "the first request activates the service"
is_inactive || fail "the service ran before any request"
printf 'one\n2\n' >a.txt
expect '[changed] a.txt' readledger changes --agent ann
runs_other_than 0 || fail "the service is $(service ActiveState)"
expect "\"pid\":$(service MainPID)," readledger status --json
expect 'Seccomp:	2' cat "/proc/$(service MainPID)/status"
readledger doctor | grep -Eq '^ok +units' || fail "$(readledger doctor)"

echo "the hardened service writes, and keeps a file's mode"
chmod 2750 a.txt
expect '|two' readledger edit --agent ann a.txt --old-string 2 --new-string two
expect 2750 stat --format %a a.txt

echo "a client in a container reaches the service through the socket's folder"
mkdir "$HOME/mounted"
mount --bind "$XDG_RUNTIME_DIR/readledger" "$HOME/mounted"
expect '|two' env -i READLEDGER_HOME="$HOME/mounted" unshare --pid --net --fork "$(command -v readledger)" read --agent box a.txt
expect box readledger status

mkfifo "$HOME/requests" "$HOME/answers"
readledger mcp --agent bob <"$HOME/requests" >"$HOME/answers" &
exec 7>"$HOME/requests" 8<"$HOME/answers"
expect readledger mcp initialize '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}'
readledger watch --json >"$HOME/events" &
eventually grep -q ready "$HOME/events"

echo "connected clients ride through a restart, and their line ids stay good"
id=$(read_id 1)
systemctl --user restart readledger.service
expect '|uno' edit "$id" uno
eventually grep -q resync "$HOME/events"

echo "the service comes back from kill -9"
pid=$(service MainPID)
kill -9 "$pid"
eventually runs_other_than "$pid"
expect '|dos' edit "$(read_id 2)" dos
expect $'uno\ndos' cat a.txt

echo "after stop, the next request activates it again"
kill $!
readledger stop
eventually is_inactive
expect '|uno' readledger read a.txt
runs_other_than 0 || fail "a client started a daemon of its own"

echo "a bad config is named to every client, and mending it is enough"
readledger stop
mkdir -p "$HOME/.config/readledger"
echo 'memory_mb = 3' >"$HOME/.config/readledger/config.toml"
for _ in {1..25}; do
    refused 'config.toml is not valid: line 1' readledger read a.txt
done
refused memory_mb readledger doctor
expect active systemctl --user is-active readledger.socket
rm "$HOME/.config/readledger/config.toml"
expect '|uno' readledger read a.txt

echo "after uninstall, clients start the daemon themselves"
readledger service uninstall
readledger service uninstall
[[ -z $(find "$units" -name 'readledger*') ]] || fail "units are left in $units"
expect '|eins' edit "$(read_id 1)" eins
is_inactive || fail "the service still runs"
echo ok
