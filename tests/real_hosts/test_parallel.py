"""A parallel run with real agents, against the scripted model."""

import pytest

from tests.rig.box import write
from tests.rig.model import Run, Say
from tests.rig.scripted import DONE

pytestmark = pytest.mark.hosts

PLAN = """\
- [ ] front
  - agent: claude
  - model: claude-test-model
  - instructions: Paint it blue.
- [ ] back
  - agent: codex
  - instructions: Paint it red.
- [ ] last
  - depends: front, back
"""


def script(turn):
    task = turn.text.rpartition("when it is finished:\n")[2].split()[0]
    return Say(DONE) if turn.after_tool else Run(f"sh work.sh {task}")


@pytest.fixture
def planned(box):
    box.model.script = script
    write(box.project / "plan.md", PLAN)
    write(box.project / "work.sh", 'ls *.txt >"$1.seen" 2>/dev/null; mv "$1.seen" "$1.txt"\n')
    box.run("sh", "-c", "git init && git add -A && git commit -m Start")
    return lambda *options: box.run(
        "ralph", "run", "--plan", "plan.md", "--parallel", "2", "--agent", "gemini", "--allowed-tools", "Bash(sh *)",
        *options, timeout=280,
    )  # fmt: skip


def test_each_task_gets_its_own_agent_model_and_instructions(box, planned):
    done = planned()
    assert done.returncode == 0, done.stdout + done.stderr
    assert (box.project / "last.txt").read_text() == "back.txt\nfront.txt\n"
    first = [turn.text for turn in box.model.turns if not turn.after_tool]
    for task, marks in {"front": {"Claude", "claude-test-model", "blue."}, "back": {"Codex", "red."}}.items():
        [text] = [text for text in first if f"finished:\n{task}" in text]
        assert all(mark in text for mark in marks) and text.count("Paint it") == 1
    assert "Gemini CLI" in first[-1] and "Paint it" not in first[-1]
    [run] = box.loops()
    assert run["tokens"] == sum(worker["tokens"] for worker in run["workers"]) > 0


def test_the_token_budget_is_shared(box, planned):
    done = planned("--max-tokens", "100")
    assert done.returncode == 3 and "budget of 100 tokens" in done.stdout
    assert not any("finished:\nlast" in turn.text for turn in box.model.turns)
