"""A harness in Python: readledger's tools over MCP, and a `write` tool of its own that readledger guards.

The model is a script, so this needs no key. Run it in an empty folder, with `readledger` on the PATH.
"""

import json
import subprocess
from pathlib import Path
from typing import Any


class Ledger:
    """One MCP server for all agents. Each call names its agent, and the id by which it can be forgotten."""

    def __init__(self) -> None:
        pipe = subprocess.PIPE
        self.server = subprocess.Popen(["readledger", "mcp"], stdin=pipe, stdout=pipe, encoding="utf-8")
        client = {"name": "example", "version": "1"}
        self.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)

    def request(self, method: str, **params: Any) -> Any:
        assert self.server.stdin and self.server.stdout
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(message), file=self.server.stdin, flush=True)
        return json.loads(self.server.stdout.readline())["result"]

    def call(self, agent: str, call: str, tool: str, **arguments: Any) -> str:
        """Runs one of the tools that `tools/list` offers, and returns the text for the model."""
        meta = {"readledger/agent": agent, "readledger/call": call}
        return str(self.request("tools/call", name=tool, arguments=arguments, _meta=meta)["content"][0]["text"])


def report(agent: str, *words: str, text: str = "") -> Any:
    """Runs a command for an agent, and returns its JSON. A refusal is an answer, and any other failure raises."""
    command = ["readledger", "--json", "--agent", agent, *words]
    ran = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=False)
    answer = json.loads(ran.stdout or "{}")
    if ran.returncode != 0 and "refusal" not in answer:
        raise RuntimeError(ran.stderr)
    return answer


def own_write(agent: str, path: str, content: str) -> str:
    """The harness's own tool: ask first, then write, then say so."""
    verdict = report(agent, "vet", path, "--content-file", "-", text=content)
    if not verdict["ok"]:
        return str(verdict["text"])
    Path(path).write_text(content, encoding="utf-8")
    report(agent, "wrote", path, "--text-file", "-", text=content)
    return f"Wrote {path}."


def main() -> None:
    ledger = Ledger()
    print(own_write("ann", "app.toml", "limit = 10\nretries = 3\n"))
    print(ledger.call("bob", "call-1", "read", path="app.toml"))
    print(ledger.call("bob", "call-2", "edit", path="app.toml", old_string="retries = 3", new_string="retries = 5"))

    # Ann has not seen Bob's change, so her first try is refused with it.
    print(own_write("ann", "app.toml", "limit = 20\nretries = 3\n"))
    print(own_write("ann", "app.toml", "limit = 20\nretries = 5\n"))
    print(ledger.call("bob", "call-3", "changes"))

    # A compaction drops results from Bob's context, and a resumed conversation gets what its transcript still shows.
    report("bob", "forget", "--call", "call-1", "--call", "call-2", "--call", "call-3")
    print("bob's copy is", report("bob", "check", "app.toml")["state"])
    shown = ledger.call("bob", "call-4", "read", path="app.toml")
    report("bob-resumed", "restore", text=json.dumps([{"call": "call-4", "text": shown}]))
    print("the resumed copy is", report("bob-resumed", "check", "app.toml")["state"])
    ledger.server.communicate()


if __name__ == "__main__":
    main()
