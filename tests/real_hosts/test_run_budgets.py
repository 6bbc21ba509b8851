"""Token and cost budgets under `ralph run`, with real agents whose turn would never end by itself."""

import time

import pytest

from tests.rig.box import write
from tests.rig.model import Run, Say
from tests.rig.scripted import DONE

pytestmark = pytest.mark.hosts
MOST_REQUESTS = 12  # the budgets below last for three or four


def endless(turn):
    time.sleep(0.3 + 0.1 * turn.text.count("git branch --list"))  # ever slower, so that a busy Ralph can keep up
    return Run(f"git branch --list {turn.at}")  # never the same twice, or Gemini CLI would call it a loop


@pytest.mark.parametrize(
    ("agent", "budget"),
    [
        ("claude", "--max-cost=0.15"),
        ("opencode", "--max-cost=0.06"),
        *((agent, "--max-tokens=35000") for agent in ("claude", "gemini", "codex", "copilot")),
    ],
)
def test_a_budget_ends_the_turn(box, agent, budget):
    box.model.script = endless
    stopped = box.run("ralph", "run", "Go", "--agent", agent, budget)
    assert stopped.returncode == 3
    assert "budget of" in stopped.stdout
    assert len(box.model.turns) <= MOST_REQUESTS
    if agent in ("claude", "codex"):  # a resume is a new call of any agent, and these two start quickly
        box.model.script = lambda turn: Say(DONE)
        assert box.run("ralph", "resume", f"{budget.partition('=')[0]}=9000000").returncode == 0


def test_workers_share_the_cost_budget_inside_their_turns(box):
    box.model.script = endless
    write(box.project / "plan.md", "- [ ] a\n- [ ] b\n- [ ] c\n")
    box.run("sh", "-c", "git init && git add -A && git commit -m Start")
    stopped = box.run("ralph", "run", "--plan", "plan.md", "--parallel", "3", "--agent", "claude", "--max-cost", "1")
    assert stopped.returncode == 3
    assert 1 <= box.loops()[0]["cost_usd"] < 2  # each worker by itself could spend the whole of it
    assert stopped.stdout.count("ANTHROPIC_API_KEY is set") == 1
