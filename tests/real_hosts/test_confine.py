"""`ralph run --confine` with the real agents."""

import pytest

from ralph_hooks.core.agents import PRODUCTS
from tests.core.world import ACCEPT
from tests.real_hosts.test_review import reviewer_steps
from tests.real_hosts.test_run_budgets import MOST_REQUESTS, endless
from tests.rig.box import write
from tests.rig.hosted import latest, steps
from tests.rig.model import Run, Say
from tests.rig.scripted import DONE, commit_all, put

pytestmark = [pytest.mark.hosts, pytest.mark.linux]

SETTINGS = {
    "claude": ".claude/settings.json",
    "gemini": ".gemini/settings.json",
    "codex": ".codex/config.toml",
    "opencode": ".config/opencode/opencode.json",
    "copilot": ".copilot/settings.json",
}


@pytest.mark.parametrize("agent", PRODUCTS)
def test_an_agent_works_unasked_resumes_reviews_and_keeps_a_budget_inside(box, agent):
    settings = box.home / SETTINGS[agent]
    write(box.home / ".claude/settings.json", {})
    write(box.home / ".copilot/settings.json", {})
    write(box.home / ".ssh/id_ed25519", "dummy")
    put(box.project, {"a.txt": "a\n"})
    commit_all(box.project)
    # Once outside first, so that its folders hold all that a user's would.
    box.model.script = lambda turn: Say("Hello.")
    box.run("ralph", "run", "Greet", "--agent", agent, "--max-iterations", "1")
    before = settings.read_bytes()
    box.model.turns.clear()

    work = (
        f"ls ~/.ssh >seen; echo '# changed' >>'{settings}'; touch ~/outside; "
        "python3 -c 'print(42)' >made && git add -A && git commit -qm Work"
    )
    reading, writing = reviewer_steps(box, agent)[:2]
    steps(box, Run(work), Say("First answer."), Say(DONE), reading, writing, Say(ACCEPT))
    options = ["--confine", "--continue", "--review", "--verify", "grep 42 made", "--max-iterations", "2"]
    with box.without_launchers():
        done = box.run("ralph", "run", "Go", "--agent", agent, *options)

    assert done.returncode == 0, done.stdout + done.stderr
    assert box.run("git", "log", "-1", "--format=%s").stdout == "Work\n"
    assert (box.project / "seen").read_text() == ""
    assert settings.read_bytes() == before
    assert not (box.home / "outside").exists()
    assert "First answer." in box.model.turns[2].text
    assert "only found by reading" in box.model.turns[4].text
    assert not (box.project / "by-reviewer").exists()

    box.model.turns.clear()
    box.model.script = endless
    stopped = box.run("ralph", "run", "Go", "--agent", agent, "--confine", "--max-tokens=20000")
    assert stopped.returncode == 3, stopped.stdout + stopped.stderr
    assert len(box.model.turns) <= MOST_REQUESTS
    if agent == "claude":  # which says this only in answer to Ctrl+C
        assert latest(box, "cost_usd")[0] > 0
