"""OpenCode and Copilot CLI, chosen task by task in a parallel run."""

import pytest

from tests.rig.box import write
from tests.rig.model import Run, Say, tokens_of
from tests.rig.scripted import DONE

pytestmark = pytest.mark.hosts

PLAN = """\
- [ ] front
  - agent: opencode
  - model: rig/unpriced
- [ ] back
  - agent: copilot
  - model: other-model
"""
TASKS = {"unpriced": "front", "other-model": "back"}


def script(turn):
    """Claim too early, and do the work only when sent back in the same conversation."""
    if turn.after_tool:
        return Say(DONE)
    return Run(f"touch {TASKS[turn.model]}.txt") if "Too early." in turn.text else Say(f"Too early.\n{DONE}")


def test_each_works_in_its_worktree_and_is_sent_back_in_its_conversation(box):
    box.model.script = script
    box.env["PWD"] = str(box.project)  # as a shell leaves it; OpenCode prefers it to the real folder
    write(box.project / "plan.md", PLAN)
    box.run("sh", "-c", "git init && git add -A && git commit -m Start")
    options = "--plan plan.md --parallel 2 --agent opencode --max-iterations 2 --verify true"
    done = box.run("ralph", "run", *options.split(), "--allowed-tools", "Bash(touch *)", timeout=280)
    assert done.returncode == 0, done.stdout + done.stderr
    assert box.run("git", "ls-files").stdout.split() == ["back.txt", "front.txt", "plan.md"]
    [run] = box.loops()
    assert run["tokens"] == tokens_of(box.model.turns)
