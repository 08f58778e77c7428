"""What the model's shell writes is its work, beside another agent's in the same files."""

from __future__ import annotations

import re

import programs
from rig import BINARY, Rig

LINES = "".join(f"line {n}\n" for n in range(1, 10))


class Shell(Rig):
    def git(self, *words: str) -> str:
        return self.run_to_end("git", *words)

    def bob_runs(self, script: str) -> None:
        self.run_to_end(BINARY, "open-command", "--agent", "bob", script)
        self.run_to_end("sh", "-c", script)
        self.run_to_end(BINARY, "close-command", "--agent", "bob", script)

    def last_commit(self) -> list[str]:
        return self.git("show", "--format=", "--name-status", "--no-renames").split()

    def setUp(self) -> None:
        super().setUp()
        for path, text in {"both.txt": LINES, "old.txt": "old\n", "make.sh": "echo made > made.txt\n"}.items():
            self.save(path, text)
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.com")
        self.git("add", "--all")
        self.git("commit", "--message", "Begin")

    def test_each_commit_holds_what_its_own_shell_wrote(self) -> None:
        self.start()
        self.assertNotIn("readledger", self.shell("cat > new.txt <<'EOF'\nnew\nEOF"))
        self.bob_runs("sed -i 's/line 8/bob/' both.txt; echo bob > bob.txt")
        self.assertNotIn("readledger", self.shell("sed -i 's/line 2/model/' both.txt"))
        self.assertNotIn("[offered]", self.shell("rm old.txt; false"))
        self.assertIn("bob: bob.txt", self.shell("rm bob.txt"))
        offer = self.shell("sh make.sh")
        self.assertIn("[offered] made.txt:", offer)
        self.finish()

        name = re.findall(r"readledger adopt --agent ([\w-]+)", offer)[0]
        self.run_to_end(BINARY, "adopt", "--agent", name)
        self.run_to_end(BINARY, "commit", "--agent", name, "-m", "By the model")
        self.assertEqual(self.last_commit(), ["M", "both.txt", "A", "made.txt", "A", "new.txt", "D", "old.txt"])
        self.assertEqual(self.git("show", "HEAD:both.txt"), LINES.replace("line 2", "model"))
        self.run_to_end(BINARY, "commit", "--agent", "bob", "-m", "By Bob")
        self.assertEqual(self.last_commit(), ["A", "bob.txt", "M", "both.txt"])
        self.assertEqual(self.git("status", "--porcelain", "*.txt"), "")


class Unconfined(Shell):
    """What holds where the shell can reach the daemon."""

    def test_shell_needs_no_name_to_commit(self) -> None:
        self.bob_runs("echo bob > bob.txt")
        self.start()
        self.assertIn("] By the model", self.shell(f"echo new > new.txt && {BINARY} commit -m 'By the model'"))
        self.finish()
        self.assertEqual(self.last_commit(), ["A", "new.txt"])


class TestCodex(Shell, programs.Codex):
    pass


class TestGemini(Unconfined, programs.Gemini):
    pass


class TestOpencode(Unconfined, programs.Opencode):
    pass


class TestOpencode2(Unconfined, programs.Opencode2):
    pass


class TestCopilot(Unconfined, programs.Copilot):
    pass


class TestPi(Unconfined, programs.Pi):
    pass
