"""How each program is pointed at the scripted model, and how its own tools are called."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Sequence

from model import Answer, ChatCompletions, Dialect, GenerateContent, Json, Responses
from rig import DEADLINE_S, MODULES, Rig

CODEX = str(MODULES / ".bin/codex")
CODEX_CONFIG = """\
model = "{model}"
model_provider = "scripted"
model_context_window = 200000
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}

[features]
multi_agent_v2 = true
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
api_key_model_discovery = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}"
wire_api = "responses"
env_key = "DUMMY_KEY"
"""


def update(path: str, old: str, new: str) -> str:
    """A patch that replaces one line."""
    return f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"


class Codex(Rig):
    harness, dialect, tool_prefix = "codex", Responses(), "mcp__readledger."
    model_name = "gpt-5.5"

    def configure(self) -> None:
        self.env["DUMMY_KEY"] = "dummy"
        self.save(self.home / ".codex/config.toml", CODEX_CONFIG.format(url=self.model.url, model=self.model_name))

    def setUp(self) -> None:
        super().setUp()
        # What a person does in Codex's `/hooks` screen.
        with (self.home / ".codex/config.toml").open("a") as config:
            for hook in self.list_hooks():
                config.write(f'\n[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def list_hooks(self) -> list[Json]:
        messages = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [CODEX, "app-server"], cwd=self.project, env=self.env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        ) as server:
            assert server.stdin and server.stdout
            server.stdin.write("".join(json.dumps(message) + "\n" for message in messages).encode())
            server.stdin.flush()
            listing = next(answer for answer in map(json.loads, server.stdout) if answer.get("id") == 2)
        return list(listing["result"]["data"][0]["hooks"])

    def command(self, *, resume: bool) -> list[str]:
        approve = 'mcp_servers.readledger.default_tools_approval_mode="approve"'
        return [CODEX, "-c", approve, "exec", *(["resume", "--last"] if resume else []), "hi"]

    def shell(self, command: str, folder: str = ".") -> str:
        return self.builtin("exec_command", cmd=command, workdir=str(self.project / folder), login=False)

    def own_read(self, path: str) -> str:
        return self.shell(f"sed -n '1,200p' {path}")

    def own_edit(self, path: str, old: str, new: str) -> str:
        return self.apply_patch(update(path, old, new))

    def own_write(self, path: str, content: str) -> str:
        lines = "".join(f"+{line}\n" for line in content.splitlines())
        return self.apply_patch(f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n")

    def apply_patch(self, patch: str) -> str:
        return self.answer(Answer("apply_patch", patch))


class CodexWithScripts(Codex):
    """With a model that reaches the built-in tools only from JavaScript, as most of Codex's do."""

    model_name = "gpt-6.2-sol"

    def builtin(self, tool: str, **arguments: object) -> str:
        return self.answer(Answer("exec", f"text((await tools.{tool}({json.dumps(arguments)})).output);"))

    def apply_patch(self, patch: str) -> str:
        return self.answer(Answer("exec", f"text(await tools.apply_patch({json.dumps(patch)}));"))


class Gemini(Rig):
    harness, dialect, tool_prefix = "gemini", GenerateContent(), "mcp_readledger_"

    def configure(self) -> None:
        self.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": self.model.url}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "tools": {"useRipgrep": False},
        }
        self.save(self.home / ".gemini/settings.json", settings)
        self.save(self.home / ".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})

    def command(self, *, resume: bool) -> list[str]:
        return [str(MODULES / ".bin/gemini"), "--yolo", *(["--resume", "latest"] if resume else []), "-p", "hi"]

    def shell(self, command: str, folder: str = ".") -> str:
        return self.builtin("run_shell_command", command=command, dir_path=folder)

    def own_read(self, path: str) -> str:
        return self.builtin("read_file", file_path=path)

    def own_edit(self, path: str, old: str, new: str) -> str:
        return self.builtin("replace", file_path=path, old_string=old, new_string=new, instruction="Change it.")

    def own_write(self, path: str, content: str) -> str:
        return self.builtin("write_file", file_path=path, content=content)


class Opencode(Rig):
    harness, dialect, tool_prefix = "opencode", ChatCompletions(), "readledger_"
    flags: Sequence[str] = ()

    def configure(self) -> None:
        for feature in (
            "AUTOUPDATE",
            "MODELS_FETCH",
            "DEFAULT_PLUGINS",
            "LSP_DOWNLOAD",
            "CLAUDE_CODE",
            "EXTERNAL_SKILLS",
        ):
            self.env[f"OPENCODE_DISABLE_{feature}"] = "1"
        self.env["npm_config_offline"] = "true"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": self.model.url, "apiKey": "dummy"},
            "models": {"model": {"limit": {"context": 200_000, "output": 4000}}},
        }
        settings = {"autoupdate": False, "share": "disabled", "model": "scripted/model"}
        self.save(self.home / ".config/opencode/opencode.json", {**settings, "provider": {"scripted": provider}})

    def command(self, *, resume: bool) -> list[str]:
        program = str(MODULES / "opencode-linux-x64/bin/opencode")
        return [program, "run", *self.flags, *(["--continue"] if resume else []), "hi"]

    def shell(self, command: str, folder: str = ".") -> str:
        return self.builtin("bash", command=command, workdir=str(self.project / folder), description="Runs it")

    def own_read(self, path: str) -> str:
        return self.builtin("read", filePath=str(self.project / path))

    def own_edit(self, path: str, old: str, new: str) -> str:
        return self.builtin("edit", filePath=str(self.project / path), oldString=old, newString=new)

    def own_write(self, path: str, content: str) -> str:
        return self.builtin("write", filePath=str(self.project / path), content=content)


class Opencode2(Opencode):
    def configure(self) -> None:
        super().configure()
        self.save(".opencode/opencode.json", {"compaction": {"keep": {"tokens": 0}}})

    def command(self, *, resume: bool) -> list[str]:
        program = str(MODULES / "@opencode/cli-linux-x64/bin/opencode")
        return [program, "run", "--standalone", *self.flags, *(["--continue"] if resume else []), "hi"]

    def call(self, tool: str, **arguments: object) -> str:
        """It prompts without waiting for its MCP servers, and a model calls only what is on offer."""
        told, deadline = "", time.monotonic() + DEADLINE_S
        while self.tool_prefix + tool not in str(self.request.body["tools"]) and time.monotonic() < deadline:
            told += self.shell("true")
        return told + super().call(tool, **arguments)

    def shell(self, command: str, folder: str = ".") -> str:
        return self.builtin("shell", command=command, workdir=str(self.project / folder))

    def own_read(self, path: str) -> str:
        return self.builtin("read", path=path)

    def own_edit(self, path: str, old: str, new: str) -> str:
        return self.builtin("edit", path=path, oldString=old, newString=new)

    def own_write(self, path: str, content: str) -> str:
        return self.builtin("write", path=path, content=content)


class Copilot(Rig):
    harness, tool_prefix = "copilot", "readledger-"
    dialect: Dialect = ChatCompletions()
    model_name = "claude-sonnet-4.5"

    def configure(self) -> None:
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": self.model.url,
            "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "200000",
            "COPILOT_MODEL": self.model_name,
            # It unpacks itself there, which takes seconds.
            "XDG_CACHE_HOME": str(MODULES / ".cache"),
        }
        self.save(self.home / ".copilot/config.json", {"trustedFolders": [str(self.project)]})

    def command(self, *, resume: bool) -> list[str]:
        program = str(MODULES / "@github/copilot-linux-x64/copilot")
        return [program, "--allow-all", *(["--continue"] if resume else []), "-p", "hi"]

    def shell(self, command: str, folder: str = ".") -> str:
        return self.builtin("bash", command=f"cd {folder}; {command}", description="Runs it")

    def own_read(self, path: str) -> str:
        return self.builtin("view", path=str(self.project / path))

    def own_edit(self, path: str, old: str, new: str) -> str:
        return self.builtin("edit", path=str(self.project / path), old_str=old, new_str=new)

    def own_write(self, path: str, content: str) -> str:
        return self.builtin("create", path=str(self.project / path), file_text=content)


class CopilotWithPatches(Copilot):
    """With one of the models that it gives `apply_patch` in place of `edit`."""

    dialect, model_name = Responses(), "gpt-5.5"

    def configure(self) -> None:
        super().configure()
        self.env["COPILOT_PROVIDER_WIRE_API"] = "responses"

    def own_edit(self, path: str, old: str, new: str) -> str:
        return self.answer(Answer("apply_patch", update(path, old, new)))


class Pi(Rig):
    harness, dialect, tool_prefix = "pi", ChatCompletions(), "mcp__readledger__"

    def configure(self) -> None:
        self.env["PI_OFFLINE"] = "1"
        models = [{"id": "model", "contextWindow": 200_000}]
        provider = {"baseUrl": self.model.url, "api": "openai-completions", "apiKey": "dummy", "models": models}
        self.save(self.home / ".pi/agent/models.json", {"providers": {"scripted": provider}})
        self.save(self.home / ".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})

    def command(self, *, resume: bool) -> list[str]:
        flags = ["--approve", "--model", "scripted/model", *(["--continue"] if resume else [])]
        return [str(MODULES / ".bin/pi"), *flags, "-p", "hi"]

    def shell(self, command: str, folder: str = ".") -> str:
        return self.builtin("bash", command=f"cd {folder}; {command}")

    def own_read(self, path: str) -> str:
        return self.builtin("read", path=path)

    def own_edit(self, path: str, old: str, new: str) -> str:
        return self.builtin("edit", path=path, edits=[{"oldText": old, "newText": new}])

    def own_write(self, path: str, content: str) -> str:
        return self.builtin("write", path=path, content=content)
