"""A number to improve, on real files. Its rules are tested in tests/core/gates/test_metric.py."""

import json
import shutil
import subprocess

import pytest

from ralph_hooks import engine
from ralph_hooks.core import limits, messages
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Fault, Turn
from ralph_hooks.engine import history
from ralph_hooks.reports import changes, lines
from tests.rig.box import RALPH, ROOT, until
from tests.rig.scripted import Hand, ShellAgent, commit_all, git, put

FAST = """
def group(words):
    groups = {}
    for word in words:
        groups.setdefault("".join(sorted(word.lower())), []).append(word)
    return list(groups.values())
"""


@pytest.fixture
def hand(store, project):
    def start(**flags):
        put(project, {"count": "45\n", "measure.sh": "cat count | tee last.out\n"})
        return Hand(store, project, minimize="sh measure.sh", **flags)

    return start


def count(project):
    return int((project / "count").read_text())


def roll_back(hand, name):
    history.rollback(hand.store, hand.loop, history.find(hand.store, hand.loop, name))


@pytest.mark.parametrize(("command", "why"), [("echo fine", "printed no number"), ("no-such", "could not be started")])
def test_no_number_at_the_start_starts_no_loop(store, project, command, why):
    with pytest.raises(UsageError, match=why):
        Hand(store, project, minimize=command)
    assert not store.loops()


def test_a_worse_attempt_is_reverted_and_stays_as_a_snapshot(hand, project):
    run = hand(max_iterations=2)
    run.turn(files={"count": "38\n"})
    loop = run.turn(files={"count": "55\n", "new.txt": "an idea"})
    assert loop.state == "done"
    assert count(project) == 38
    assert not (project / "new.txt").exists()
    shown = lines.plain(changes.show(run.store, loop, changes.Request(2), project, 10_000))
    assert shown.startswith("[Attempt 2 was reverted")
    assert "-38\n+55" in shown
    roll_back(run, loop.metric.attempts[-1].snapshot)
    assert count(project) == 55


@pytest.mark.parametrize(("flags", "allowed"), [({}, 10), ({"stall_after": 2}, 2)])
def test_more_fruitless_attempts_are_allowed_unless_a_limit_is_given(project, flags, allowed):
    assert engine.draft(project, "Go", {"minimize": "m", **flags}, "runner").loop.settings.stall_after == allowed


def test_the_script_is_guarded_until_a_resume_frees_it(hand):
    run = hand()
    assert "An attempt that edits measure.sh is reverted" in run.events("metric")[0]
    assert run.turn(files={"measure.sh": "echo 0"}).metric.best == 45
    run.resume(protect=["!measure.sh"])
    assert run.turn(files={"measure.sh": "echo 0"}).metric.best == 0


def test_new_suppressions_are_listed(hand):
    loop = hand(target=0).turn(files={"count": "0\n", "app.py": "import os  # noqa: F401\n"})
    assert messages.ending(loop).count("`# noqa: F401` in app.py") == 1


@pytest.mark.parametrize(("spent", "state"), [(0, "cancelled"), (100, "done")])
def test_an_attempt_that_is_cut_short_is_reverted(hand, store, project, spent, state):
    run = hand(max_tokens=100)
    run.turn(files={"count": "38\n"})
    engine.begin_turn(store, run.loop)
    put(project, {"count": "99\n"})
    loop = engine.settle(store, engine.cut_short(store, run.loop.id, "Interrupted", Turn(tokens=spent)))
    assert loop.state == state
    assert count(project) == 38
    assert "Snapshot s1 has the files as they were then" in messages.ending(loop)

    put(project, {"count": "7\n"})
    engine.settle(store, loop)
    assert count(project) == 7, "what a person writes afterwards stays"


def test_a_persons_edit_during_a_wait_outlasts_the_revert(hand, store, project):
    run = hand()
    run.turn(files={"count": "99\n"}, fault=Fault("limit", "No more"))
    put(project, {"mine.txt": "mine"})
    engine.settle(store, engine.cancel(store, run.loop.id))
    assert count(project) == 45
    assert (project / "mine.txt").exists()


def test_a_persons_edit_that_breaks_the_measure_blocks_the_loop_until_it_is_fixed(hand, store, project):
    run = hand()
    run.turn(fault=Fault("limit", "No more", 1))
    put(project, {"count": "oops\n"})
    engine.begin_turn(store, engine.update(store, run.loop.id, lambda loop: limits.wake(loop, loop.wake_at)).loop)
    assert run.turn(files={"count": "38\n"}).state == "blocked"
    assert (project / "count").read_text() == "oops\n"
    assert "printed no number" in run.resume().reason
    put(project, {"count": "42\n"})
    assert run.resume().metric.best == 42


@pytest.mark.parametrize("how", ["resume", "cancel"])
def test_after_a_crash_the_attempt_is_reverted_by(hand, store, project, how):
    run = hand()
    engine.begin_turn(store, run.loop)
    put(project, {"count": "99\n"})
    loop = engine.stop(store, run.loop.id, "paused", "The runner has gone")
    assert "never measured" in messages.status(loop)
    if how == "resume":
        run.resume()
    else:
        engine.cancel(store, loop.id)
    assert count(project) == 45


def test_a_revert_that_was_killed_before_it_set_the_permissions_is_finished(hand, store, project):
    run = hand()
    mode = (project / "count").stat().st_mode
    engine.begin_turn(store, run.loop)
    (project / "count").chmod(0o666)
    engine.cancel(store, engine.stop(store, run.loop.id, "paused", "The runner has gone").id)
    assert (project / "count").stat().st_mode == mode


def test_a_rollback_after_a_crash_stands_and_is_measured(hand, store, project):
    run = hand()
    run.turn(files={"count": "38\n"})
    engine.stop(store, run.loop.id, "paused", "The runner has gone")
    roll_back(run, "0")
    assert run.resume().metric.best == 45


@pytest.mark.parametrize("options", [["--commit"], ["--branch", "night"]])
def test_each_gain_is_one_commit_with_its_numbers(ralph, project, options):
    put(project, {"count": "45\n"})
    commit_all(project)
    scripts = [f"echo {value} >count; echo Tried the idea {value}." for value in (38, 55, 20, 60)]
    agent = ShellAgent(project.parent, *scripts)
    done = ralph(
        "run", "Cut it", "--minimize", "cat count", "--max-iterations", 4, "--progress", *options, *agent.options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    subjects = git("log", "--format=%s", "night" if "night" in options else "HEAD").split("\n")
    assert subjects == ["38 -> 20: Tried the idea 20", "45 -> 38: Tried the idea 38", "Start"]
    [status] = json.loads(ralph("status", "--json").stdout)["loops"]
    assert status["metric"] == {"baseline": 45, "best": 20, "target": None}


def test_a_crash_leaves_no_unmeasured_attempt_on_a_branch(ralph, project):
    put(project, {"count": "45\n"})
    commit_all(project)
    agent = ShellAgent(
        project.parent, "echo 38 >count", "echo 99 >count; git commit -qam wip; touch $prompt.ready; sleep 60"
    )
    command = [RALPH, "run", "Cut it", "--minimize", "cat count", "--branch", "night", *agent.options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as runner:
        try:
            until((agent.folder / "2/prompt.ready").exists, 60)
        finally:
            runner.kill()
    assert ralph("cancel").returncode == 0
    assert git("log", "--format=%s", "night").split("\n") == ["45 -> 38: Cut it", "Start"]
    assert git("show", "night:count") == "38"


def test_a_worse_attempt_that_the_agent_committed_is_taken_out_of_git(store, project):
    put(project, {"count": "45\n"})
    commit_all(project)
    run = Hand(store, project, minimize="cat count", commit=True)
    put(project, {"count": "55\n"})
    git("commit", "-qam", "wip")
    run.turn()
    assert git("show", "HEAD:count") == "45"


def test_the_example_keeps_a_real_gain_and_reverts_a_wrong_one(ralph, project):
    shutil.copytree(ROOT / "examples/anagrams", project, dirs_exist_ok=True)
    put(project.parent, {"fast.py": FAST, "wrong.py": FAST.replace(".lower()", "")})
    agent = ShellAgent(project.parent, "cp ../wrong.py anagrams.py", "cp ../fast.py anagrams.py")
    done = ralph("--trust", "--max-iterations", 2, *agent.options)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "test_case_does_not_matter" in agent.prompts[1]
    assert (project / "anagrams.py").read_text() == FAST
