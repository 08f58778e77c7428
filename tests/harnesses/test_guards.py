"""What the model receives when it keeps to its harness's own tools, with `setup`'s guards in place."""

from __future__ import annotations

import re

import programs
from model import Answer
from rig import BINARY, Rig

SOURCE = "fn main() {\n    let limit = 10;\n    run(limit);\n}\n"
LIMIT, RAISED = "    let limit = 10;", "    let limit = 20;"


class Checkout(Rig):
    """A repository with one commit."""

    def setUp(self) -> None:
        super().setUp()
        self.save("main.rs", SOURCE)
        self.save("sub/theirs.rs", "let a = 1;\n")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.com")
        self.git("add", "--all")
        self.git("commit", "--message", "Begin")

    def git(self, *words: str) -> str:
        return self.run_to_end("git", *words)

    def text(self) -> str:
        return (self.project / "main.rs").read_text()

    def bob_edits(self, path: str, old: str, new: str) -> None:
        self.run_to_end(BINARY, "edit", "--agent", "bob", path, "--old-string", old, "--new-string", new)


class Guards(Checkout):
    """What holds for every harness."""

    def test_git_stash_is_held_once(self) -> None:
        self.bob_edits("sub/theirs.rs", "1", "2")
        self.assertIn("bob: sub/theirs.rs", self.start())
        command = "git stash; echo $((6 * 7))-ran"
        told = self.shell(command)
        self.assertIn("bob: sub/theirs.rs", told)
        self.assertNotIn("42-ran", told)
        self.assertEqual(self.git("stash", "list"), "")
        self.assertIn("42-ran", self.shell(command))
        self.finish()

    def test_loss_is_told_before_the_turn_ends(self) -> None:
        self.start()
        self.own_read("main.rs")
        self.own_edit("main.rs", LIMIT, RAISED)
        self.git("checkout", "main.rs")
        self.assertIn("[overwritten]", self.answer(Answer()))
        self.finish()

    def test_own_edit_is_committed_as_the_agents(self) -> None:
        self.bob_edits("main.rs", "fn main", "pub fn main")
        name = re.findall(r"commit --agent (\S+)", self.start())[0]
        self.own_read("main.rs")
        self.own_edit("main.rs", LIMIT, RAISED)
        self.finish()
        self.run_to_end(BINARY, "commit", "--agent", name, "-m", "Raise the limit")
        self.assertEqual(self.git("show", "HEAD:main.rs"), SOURCE.replace(LIMIT, RAISED))
        self.assertEqual(self.text(), "pub " + SOURCE.replace(LIMIT, RAISED))

    def test_agent_that_has_ended_holds_up_no_commit(self) -> None:
        self.start()
        self.own_read("main.rs")
        self.own_edit("main.rs", LIMIT, RAISED)
        self.finish()
        self.assertNotIn("readledger commit", self.start())
        self.assertIn("42-ran", self.shell("git add -A; echo $((6 * 7))-ran"))
        self.finish()

    def test_shell_starts_in_its_own_folder(self) -> None:
        self.start()
        self.assertIn("let a = 1;", self.shell("cat theirs.rs", folder="sub"))
        self.save("sub/theirs.rs", "let a = 2;\n")
        self.assertIn("|let a = 2;", self.shell("true"))
        self.finish()


class Overwriting(Checkout):
    """What holds where the harness's own tools can replace a whole file."""

    def test_stale_write_is_denied_and_its_retry_lands(self) -> None:
        self.start()
        self.own_read("main.rs")
        self.bob_edits("main.rs", "run(limit)", "run(limit, 2)")
        theirs = self.text()
        told = self.own_write("main.rs", SOURCE.replace(LIMIT, RAISED))
        self.assertIn("[stale_read]", told)
        self.assertIn("by bob", told)
        self.assertIn("|    run(limit, 2);", told)
        self.assertEqual(self.text(), theirs)

        self.assertNotIn("readledger", self.own_write("main.rs", theirs.replace(LIMIT, RAISED)))
        self.assertEqual(self.text(), theirs.replace(LIMIT, RAISED))
        self.finish()


class Quoting(Checkout):
    """What holds where the harness's editor replaces any piece of text."""

    def test_stale_quote_is_denied_and_its_retry_lands(self) -> None:
        self.start()
        self.own_read("main.rs")
        self.save("main.rs", SOURCE.replace("10", "1000"))
        told = self.own_edit("main.rs", "limit = 10", "limit = 20")
        self.assertIn("[stale_read]", told)
        self.assertIn("|    let limit = 1000;", told)
        self.assertEqual(self.text(), SOURCE.replace("10", "1000"))
        self.own_edit("main.rs", "limit = 1000", "limit = 20")
        self.assertEqual(self.text(), SOURCE.replace(LIMIT, RAISED))
        self.finish()


class TestCodex(Guards, Overwriting, programs.Codex):
    def test_patch_in_a_shell_command_is_the_agents(self) -> None:
        self.run_to_end(BINARY, "read", "--agent", "bob", "main.rs")
        self.start()
        self.shell(f"apply_patch <<'EOF'\n{programs.update('main.rs', LIMIT, RAISED)}EOF\n")
        self.assertIn("[changed] main.rs by codex-", self.run_to_end(BINARY, "changes", "--agent", "bob"))
        self.finish()

    def test_command_in_the_sandbox_says_what_to_ask_for(self) -> None:
        self.start()
        self.assertIn("approve this command outside the sandbox", self.shell(f"{BINARY} run --agent bob -- true"))
        self.finish()


class TestCodexWithScripts(Guards, Overwriting, programs.CodexWithScripts):
    def test_notice_after_a_scripted_read_has_its_lines(self) -> None:
        self.start()
        self.own_read("main.rs")
        self.save("main.rs", SOURCE.replace(LIMIT, RAISED))
        self.assertIn("|" + RAISED, self.shell("true"))
        self.finish()


class TestGemini(Guards, Overwriting, Quoting, programs.Gemini):
    pass


class Planning(Checkout, programs.Opencode):
    def test_plan_mode_stops_our_writes(self) -> None:
        self.flags = ["--agent", "plan"]
        self.start()
        self.assertIn("[read_only]", self.call("edit", path="main.rs", old_string="10", new_string="20"))
        self.assertEqual(self.text(), SOURCE)
        self.finish()


class TestOpencode(Guards, Overwriting, Quoting, Planning):
    def test_edit_that_a_formatter_follows_is_the_agents(self) -> None:
        formatter = {"command": ["sed", "-i", "s/=20/= 20/", "$FILE"], "extensions": [".rs"]}
        self.save(".opencode/opencode.json", {"formatter": {"rustfmt": {"disabled": True}, "spacer": formatter}})
        self.run_to_end(BINARY, "read", "--agent", "bob", "main.rs")
        self.start()
        self.own_read("main.rs")
        self.own_edit("main.rs", LIMIT, "    let limit =20;")
        self.assertEqual(self.text(), SOURCE.replace(LIMIT, RAISED))
        self.assertRegex(self.run_to_end(BINARY, "blame", "main.rs"), r"opencode-\w+.*let limit = 20;")
        self.finish()


class TestOpencode2(Guards, Overwriting, Quoting, Planning, programs.Opencode2):
    pass


class TestPi(Guards, Overwriting, Quoting, programs.Pi):
    pass


class TestCopilot(Guards, Quoting, programs.Copilot):
    def test_settings_for_claude_code_neither_fail_nor_repeat(self) -> None:
        self.run_to_end(BINARY, "setup", "claude-code")
        settings = self.project / ".claude/settings.json"
        self.save(".claude/settings.local.json", settings.read_text().replace(BINARY, "/absent/readledger"))
        self.start()
        self.own_write("new.rs", "let b = 1;\n")
        self.assertIn("42-ran", self.shell("echo $((6 * 7))-ran"))
        self.finish()
        self.assertRegex(self.run_to_end(BINARY, "blame", "new.rs"), r"copilot-\w+.*let b")
        self.assertNotIn("claude-", self.run_to_end(BINARY, "status", "--json"))

    def test_settings_for_all_projects(self) -> None:
        self.run_to_end(BINARY, "setup", "copilot", "--remove")
        self.run_to_end(BINARY, "setup", "copilot", "--user")
        self.start()
        self.call("edit", path="main.rs", old_string="10", new_string="20")
        self.finish()
        self.assertRegex(self.run_to_end(BINARY, "blame", "main.rs"), r"copilot-\w+.*let limit")


class TestCopilotWithPatches(Checkout, programs.CopilotWithPatches):
    def test_patch_is_the_agents(self) -> None:
        self.start()
        self.own_edit("main.rs", LIMIT, RAISED)
        self.finish()
        self.assertRegex(self.run_to_end(BINARY, "blame", "main.rs"), r"copilot-\w+.*let limit = 20")
