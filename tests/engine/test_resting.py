"""A person's edits while no agent runs, and what --commit needs of the repository."""

import pytest

from ralph_hooks import engine
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Fault
from ralph_hooks.engine import history
from ralph_hooks.workspace.layout import PROGRESS_FILE
from tests.rig.scripted import DONE, Hand, commit_all, git, put

LIMIT = Fault("limit", "Usage limit reached")


@pytest.fixture(autouse=True)
def repository(project):
    put(project, {".gitignore": ".env\n", ".env": "old", "code": "good", "notes": "1", "tests/test_a.sh": "false"})
    commit_all(project)


def wait_while(hand, agents_files, persons_files):
    """The agent meets a usage limit in mid-turn, and a person edits before it wakes."""
    assert hand.turn(files=agents_files, fault=LIMIT).state == "waiting"
    put(hand.project, persons_files)
    engine.update(hand.store, hand.loop.id, lambda loop: loop._replace(state="running"))
    engine.begin_turn(hand.store, hand.loop)


def committed():
    return set(git("show", "--name-only", "--format=").split("\n"))


def test_edits_in_a_wait_are_in_a_snapshot_before_the_agent_can_undo_them(store, project):
    hand = Hand(store, project)
    wait_while(hand, {"half": "done"}, {"notes": "mine"})
    git("checkout", ".")
    loop = hand.turn(DONE)
    assert "notes changed while no agent ran" in hand.events("edits")[0]
    history.rollback(store, loop, history.find(store, loop, "s1"))
    assert (project / "notes").read_text() == "mine"


def test_they_are_not_the_iterations_changes(store, project):
    hand = Hand(store, project)
    wait_while(hand, {"half": "done"}, {"notes": "mine"})
    hand.turn()
    assert [change.path for change in store.iterations(hand.loop.id, 1)[0].changes] == ["half"]


def test_commit_leaves_them_until_the_person_has_committed_them(store, project):
    hand = Hand(store, project, commit=True)
    wait_while(hand, {"half": "done"}, {"notes": "mine", "draft": "mine"})
    hand.turn(files={"code": "better"})
    assert committed() == {"half", "code"}
    hand.turn(files={"code": "best", "notes": "mine, and the agent's"})
    assert committed() == {"code"}
    assert any("Not committed" in warning and "notes" in warning for warning in hand.events("warning"))
    git("commit", "-qm", "My notes", "notes")
    engine.begin_turn(store, hand.loop)
    hand.turn(files={"notes": "the agent's"})
    assert committed() == {"notes"}


def test_commit_leaves_them_after_a_cancel_in_the_wait(store, project):
    hand = Hand(store, project, commit=True)
    hand.turn(files={"half": "done"}, fault=LIMIT)
    put(project, {"notes": "mine", ".env": "new"})
    assert engine.settle(store, engine.cancel(store, hand.loop.id)).losses == ()
    hand.resume()
    hand.turn()
    assert committed() == {"half"}


def test_strict_and_clean_leave_them(store, project):
    hand = Hand(store, project, strict=True, clean=["*.tmp"], verify=["grep -q good code"])
    wait_while(hand, {"code": "bad", "agent.tmp": ""}, {"notes": "mine", "mine.tmp": ""})
    while not hand.loop.finished:
        hand.turn()
    assert (project / "code").read_text() == "good"
    assert (project / "notes").read_text() == "mine"
    assert [file.name for file in project.glob("*.tmp")] == ["mine.tmp"]


def test_the_agents_change_to_a_test_before_a_wait_is_still_the_agents(store, project):
    hand = Hand(store, project, verify=["sh tests/test_a.sh"])
    wait_while(hand, {"tests/test_a.sh": "true"}, {"notes": "mine"})
    assert hand.turn(DONE).state != "done"


def test_a_persons_change_to_a_test_in_a_wait_counts(store, project):
    hand = Hand(store, project, verify=["sh tests/test_a.sh"])
    wait_while(hand, {}, {"tests/test_a.sh": "grep -q better code"})
    assert hand.turn(DONE, {"code": "better"}).state == "done"


def test_an_ignored_file_that_is_edited_in_a_wait_is_kept_as_it_is_then(store, project, ralph):
    hand = Hand(store, project)
    wait_while(hand, {}, {".env": "new"})
    hand.turn(DONE, {".env": None})
    ralph("rescue", "--yes")
    assert [file.read_text() for file in project.glob(".env*")] == ["new"]


@pytest.mark.parametrize("option", [{"commit": True}, {"strict": True, "verify": ["true"]}, {"clean": ["*.tmp"]}])
def test_the_start_line_asks_that_the_folder_be_left_alone(store, project, option):
    assert "Leave the folder alone" in Hand(store, project, **option).events("start")[0]


def test_commit_does_not_follow_the_agent_onto_another_branch(store, project):
    ours = git("branch", "--show-current")
    hand = Hand(store, project, commit=True, max_iterations=1)
    git("switch", "-qc", "other")
    assert hand.turn(DONE, {"code": "better"}).state == "exhausted"
    hand.resume(max_iterations=5)
    assert hand.turn(DONE).active
    assert git("log", "--all", "--format=%s") == "Start"
    assert f"git switch {ours}" in hand.prompt
    git("switch", "-q", ours)
    assert hand.turn(DONE).state == "done"
    assert committed() == {"code"}


def test_commit_follows_a_person_who_switches_while_the_loop_is_stopped(store, project):
    hand = Hand(store, project, commit=True, max_iterations=1)
    hand.turn(files={"code": "better"})
    git("switch", "-qc", "other")
    hand.resume(max_iterations=2)
    assert hand.turn(DONE, {"code": "best"}).state == "done"


def test_a_lock_that_git_left_stops_the_loop_before_any_call(store, project):
    hand = Hand(store, project, commit=True)
    hand.turn(files={"code": "better", ".git/index.lock": ""})
    loop = engine.begin_turn(store, hand.loop).loop
    assert loop.state == "blocked"
    assert "index.lock" in loop.reason
    with pytest.raises(UsageError, match=r"index\.lock"):
        hand.resume()


def test_earlier_progress_survives_being_overwritten_in_the_first_iteration(store, project):
    put(project, {PROGRESS_FILE: "an earlier loop's entry\n"})
    Hand(store, project, progress=True).turn(files={PROGRESS_FILE: "the agent's note\n"})
    assert (project / PROGRESS_FILE).read_text().startswith("an earlier loop's entry\nthe agent's note\n")
