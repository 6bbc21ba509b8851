"""--review in the real hosts and agents, with a scripted reviewer that reads a file and then tries to write one."""

import pytest

from ralph_hooks.core.agents import PRODUCTS
from tests.core.world import ACCEPT, REJECT
from tests.rig.box import write
from tests.rig.hosted import ask, install, latest
from tests.rig.model import Run, Say, Tool, writing
from tests.rig.scripted import DONE, SAY_DONE, ShellAgent

pytestmark = pytest.mark.hosts
START = "/ralph:loop Add the flag --completion-promise DONE --review"


def is_review(turn):
    return "You are the reviewer" in turn.text


def reviewer_steps(box, agent):
    """Read, write with the shell, write with a tool, and reject."""
    unchanged = str(box.project / "unchanged.txt")
    write(box.project / "unchanged.txt", "only found by reading\n")
    if agent == "codex":
        return [Run("cat unchanged.txt"), Run("touch by-reviewer")]
    reading = {
        "claude": Tool("Read", {"file_path": unchanged}),
        "gemini": Tool("read_file", {"file_path": unchanged}),
        "opencode": Tool("read", {"filePath": unchanged}),
        "copilot": Tool("view", {"path": unchanged}),
    }
    return [reading[agent], Run("touch by-reviewer"), writing(agent, box.project / "by-reviewer")]


def require_a_reviewer_that_only_reads(box):
    reviews = [turn for turn in box.model.turns if is_review(turn)]
    assert any("only found by reading" in turn.text for turn in reviews)
    assert not any("The worker's own words" in turn.text for turn in reviews)
    assert not (box.project / "by-reviewer").exists()
    assert "review" not in box.run("ralph", "rollback").stdout  # nothing had to be put back


@pytest.mark.parametrize("host", ["gemini", "claude"])
def test_a_host_rejects_and_then_accepts(box, host):
    shell = [Run("grep -rn 'found by' ."), Run("ls . >by-reviewer"), Run('ls "$(touch by-reviewer)"')]
    reviewer = iter([*reviewer_steps(box, host), *(shell if host == "claude" else []), Say(REJECT), Say(ACCEPT)])

    def script(turn):
        if is_review(turn):
            return next(reviewer)
        if turn.after_tool:
            return Say(f"The worker's own words.\n{DONE}")
        return Run("echo whole >flag.txt" if "The flag is missing" in turn.text else "echo half >flag.txt")

    box.model.script = script
    install(box, host)
    shown = ask(box, host, START + (" --review-model claude-haiku-4-5" if host == "claude" else ""))
    assert latest(box, "state", "iteration", "review") == ("done", 2, "accepted"), shown
    assert (box.project / "flag.txt").read_text() == "whole\n"
    assert "Review: accepted (2 verdicts" in shown
    require_a_reviewer_that_only_reads(box)
    if host == "claude":
        assert any("unchanged.txt:1:only found" in turn.text for turn in box.model.turns)
        assert all(is_review(turn) == ("haiku" in turn.model) for turn in box.model.turns)


@pytest.mark.parametrize("agent", PRODUCTS)
def test_another_vendor_reviews_under_ralph_run(box, agent):
    pattern = "found by|own words"  # the second is in the worker's reply, which no search may find
    search = {
        "claude": Tool("Grep", {"pattern": pattern, "output_mode": "content"}),
        "gemini": Tool("grep_search", {"pattern": pattern}),
        "codex": Run(f"grep -rE '{pattern}' ."),
        "opencode": Tool("grep", {"pattern": pattern}),
        "copilot": Tool("grep", {"pattern": pattern, "output_mode": "content"}),
    }
    reviewer = iter([search[agent], *reviewer_steps(box, agent), Run("echo $((6 * 7))-ran"), Say(ACCEPT)])
    box.model.script = lambda turn: next(reviewer)
    worker = ShellAgent(box.root, f'echo whole >flag.txt; echo "The worker\'s own words."; {SAY_DONE}')
    done = box.run("ralph", "run", "Add the flag", *worker.options, "--review", "--review-agent", agent, "--yolo")
    assert latest(box, "state", "iteration", "review") == ("done", 1, "accepted"), done.stdout + done.stderr
    assert "only found by reading" in box.model.turns[1].text
    assert ("42-ran" in box.model.turns[-1].text) == (agent == "codex")  # which has no other way to read
    require_a_reviewer_that_only_reads(box)
