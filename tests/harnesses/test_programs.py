"""What the model receives, with each real program between it and readledger."""

from __future__ import annotations

import re

import programs
from model import Answer
from rig import BINARY, Rig

SOURCE = "fn main() {\n    let limit = 10;\n    run(limit);\n}\n"
LIMIT = "    let limit = 10;"
OUTSIDE = "[changed] main.rs by an outside process"


class Scenarios(Rig):
    """What holds for every harness."""

    def setUp(self) -> None:
        super().setUp()
        self.save("main.rs", SOURCE)

    def read(self) -> str:
        return self.call("read", path="main.rs")

    def assert_real_text(self, told: str) -> None:
        self.assertIn("1:92|fn main() {", told)
        self.assertNotIn("[unchanged]", told)

    def test_read_edit_and_notices(self) -> None:
        self.start()
        told = self.read()
        self.assert_real_text(told)

        line = re.findall(r"^2:\w+(?=\|)", told, re.MULTILINE)[0]
        self.assertIn(
            "|    let limit = 20;", self.call("edit", path="main.rs", start=line, new_string="    let limit = 20;")
        )
        self.assertEqual((self.project / "main.rs").read_text(), SOURCE.replace("10", "20"))

        # The hooks and the MCP server speak for one agent: each notice comes once, through whichever runs first.
        self.save("main.rs", SOURCE.replace("10", "30"))
        told = self.shell("true")
        self.assertIn(OUTSIDE, told)
        self.assertIn("|    let limit = 30;", told)
        self.assertNotIn("[changed]", self.call("changes"))

        self.save("main.rs", SOURCE.replace("10", "40"))
        told = self.call("edit", path="main.rs", old_string="limit = 30", new_string="limit = 31")
        self.assertIn("[stale_read]", told)
        self.assertIn("|    let limit = 40;", told)
        self.finish()

    def test_own_tools_feed_the_ledger(self) -> None:
        self.run_to_end(BINARY, "read", "--agent", "bob", "main.rs")
        self.start()
        self.assertIn(LIMIT, self.own_read("main.rs"))
        self.assertNotIn("[changed]", self.own_edit("main.rs", LIMIT, "    let limit = 20;"))
        self.assertIn(f"[changed] main.rs by {self.harness}-", self.run_to_end(BINARY, "changes", "--agent", "bob"))

        self.save("other.rs", "let a = 1;\n")
        self.own_read("other.rs")
        self.save("other.rs", "let a = 2;\n")
        self.assertIn("[changed] other.rs by an outside process", self.shell("true"))
        self.finish()

    def test_resume_brings_notices_and_real_text(self) -> None:
        self.start()
        self.read()
        self.finish()
        self.save("main.rs", SOURCE.replace("10", "20"))
        self.assertIn(OUTSIDE, self.start(resume=True))
        self.assert_real_text(self.read())
        self.finish()


class Signalling(Scenarios):
    """What holds where the harness signals compaction."""

    def test_repeated_read_is_short_until_compaction(self) -> None:
        self.start()
        self.read()
        self.assertIn("[unchanged]", self.read())
        self.answer(Answer(self.tool_prefix + "changes", {}, tokens=199_000))
        # Copilot CLI compacts in the background.
        for _ in range(50):
            if "1:92|" not in str(self.request.body):
                break
            self.call("changes")
        self.assertNotIn("1:92|", str(self.request.body), "the harness did not compact")
        self.assert_real_text(self.read())
        self.finish()


class Delegating(Signalling):
    """What holds where it also tells sub-agents apart."""

    def enter_sub_agent(self) -> None:
        raise NotImplementedError

    def test_real_text_in_sub_agent(self) -> None:
        self.start()
        self.read()
        self.enter_sub_agent()
        self.assert_real_text(self.read())
        self.assertIn("[unchanged]", self.read())
        self.assertRegex(self.run_to_end(BINARY, "status"), rf"{self.harness}-\w+/\w+")


class Cutting(Rig):
    """What holds although the harness cuts long results."""

    def test_longest_reply_arrives_whole(self) -> None:
        self.save("long.txt", "".join(f"line {n} of a file that fills a whole reply\n" for n in range(1, 2001)))
        self.start()
        numbers = [int(number) for number in re.findall(r"\|line (\d+) of", self.call("read", path="long.txt"))]
        self.assertGreater(len(numbers), 300)
        self.assertEqual(numbers, list(range(1, len(numbers) + 1)))
        self.finish()


class TestCodex(Delegating, programs.Codex):
    def enter_sub_agent(self) -> None:
        # The parent goes on at the same time, and is left waiting for its answer.
        self.is_wanted = lambda request: "x-openai-subagent" in request.body["client_metadata"]
        self.builtin("collaboration.spawn_agent", task_name="kid", message="Read main.rs.")

    def test_doctor_sees_that_the_hooks_are_trusted(self) -> None:
        self.assertRegex(self.run_to_end(BINARY, "doctor"), r"(?m)^ok +codex")


class TestCodexWithUnknownModel(Cutting, programs.Codex):
    model_name = "not-in-the-catalogue"


class TestGemini(Scenarios, programs.Gemini):
    def test_repeated_read_is_real_text(self) -> None:
        self.start()
        self.read()
        self.assert_real_text(self.read())
        self.finish()

    def test_notice_outlasts_a_failed_tool(self) -> None:
        self.start()
        self.read()
        self.save("main.rs", SOURCE.replace("10", "20"))
        self.assertIn(OUTSIDE, self.own_read("missing.rs") + self.shell("true"))
        self.finish()


class TestOpencode(Delegating, programs.Opencode):
    def enter_sub_agent(self) -> None:
        self.builtin("task", description="Read it", prompt="Read main.rs.", subagent_type="general")


class TestOpencode2(Delegating, Cutting, programs.Opencode2):
    def enter_sub_agent(self) -> None:
        self.builtin("subagent", description="Read it", prompt="Read main.rs.", agent="general")


class TestCopilot(Delegating, Cutting, programs.Copilot):
    def enter_sub_agent(self) -> None:
        self.builtin("task", description="Read it", prompt="Read main.rs.", agent_type="general-purpose", name="kid")


class TestPi(Signalling, Cutting, programs.Pi):
    pass
