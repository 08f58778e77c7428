"""Runs a real agent program in an empty home folder, set up by `readledger setup`, against the scripted model."""

from __future__ import annotations

import json
import os
import queue
import shutil
import subprocess
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path

from model import Answer, Dialect, Json, Model, Request

BINARY = os.environ["READLEDGER_BIN"]
MODULES = Path(os.environ["HARNESS_MODULES"])
DEADLINE_S = 60


class Rig(unittest.TestCase):
    """The test plays the model: `call` answers the harness's request, and returns what the next one tells it."""

    harness: str
    dialect: Dialect
    tool_prefix: str

    def configure(self) -> None:
        """Point the harness at `self.model` and turn off all that would reach for the network."""
        raise NotImplementedError

    def command(self, *, resume: bool) -> list[str]:
        raise NotImplementedError

    def shell(self, command: str, folder: str = ".") -> str:
        raise NotImplementedError

    def own_read(self, path: str) -> str:
        raise NotImplementedError

    def own_edit(self, path: str, old: str, new: str) -> str:
        raise NotImplementedError

    def own_write(self, path: str, content: str) -> str:
        raise NotImplementedError

    def setUp(self) -> None:
        self.top = Path(tempfile.mkdtemp(prefix="rl-")).resolve()
        self.addCleanup(shutil.rmtree, self.top, ignore_errors=True)
        self.home, self.project = self.top / "home", self.top / "project"
        for folder in self.home, self.project, self.top / "bin", self.top / "run":
            folder.mkdir(mode=0o700)
        (self.top / "bin/node").symlink_to(os.environ["NODE_BIN"])
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.top}/bin:/usr/bin:/bin",
            "XDG_RUNTIME_DIR": str(self.top / "run"),
        }
        self.is_wanted: Callable[[Request], bool] = lambda _: True
        self.model = Model(self.dialect)
        self.addCleanup(self.model.server_close)
        self.addCleanup(self.model.shutdown)
        self.addCleanup(self.run_to_end, BINARY, "stop")
        self.run_to_end("git", "init", "--quiet")
        self.configure()
        self.run_to_end(BINARY, "setup", self.harness)

    def run_to_end(self, *command: str) -> str:
        done = subprocess.run(
            command, cwd=self.project, env=self.env, capture_output=True, text=True, timeout=DEADLINE_S, check=False
        )
        self.assertEqual(done.returncode, 0, f"{command}: {done.stdout}{done.stderr}")
        return done.stdout

    def save(self, path: Path | str, content: str | Json) -> None:
        """Write a file, relative to the project, as an outside process."""
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))

    def start(self, *, resume: bool = False) -> str:
        """Send a prompt, and return what the model is told with it."""
        with (self.top / "output").open("a") as output:
            self.process = subprocess.Popen(
                self.command(resume=resume),
                cwd=self.project,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.addCleanup(self.process.wait)
        self.addCleanup(self.process.kill)
        return self.receive()

    def receive(self) -> str:
        """Wait for the next request that is wanted. The others are never answered."""
        for _ in range(DEADLINE_S * 10):
            try:
                self.request = self.model.requests.get(timeout=0.1)
            except queue.Empty:
                if self.process.poll() is not None:
                    break
            else:
                if self.is_wanted(self.request):
                    return self.model.news(self.request)
        self.fail(f"no request came; the harness printed:\n{(self.top / 'output').read_text()}")

    def answer(self, answer: Answer) -> str:
        self.request.answer.put(answer)
        return self.receive()

    def builtin(self, tool: str, **arguments: object) -> str:
        """Call one of the harness's own tools."""
        return self.answer(Answer(tool, arguments))

    def call(self, tool: str, **arguments: object) -> str:
        """Call one of readledger's tools."""
        return self.answer(Answer(self.tool_prefix + tool, arguments))

    def finish(self) -> None:
        """End the turn, and with it the program."""
        self.request.answer.put(Answer())
        self.assertEqual(self.process.wait(DEADLINE_S), 0, (self.top / "output").read_text())
