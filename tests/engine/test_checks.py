import threading

import pytest

from ralph_hooks import engine
from ralph_hooks.core.errors import UsageError
from ralph_hooks.store import Store
from tests.rig.box import until
from tests.rig.scripted import DONE, Hand, is_alive, put


def test_a_false_claim_is_refused_with_the_failure_and_a_true_one_is_verified(store, project):
    hand = Hand(store, project, verify=["true", "test -f ok || { seq 99999; echo it is missing; exit 1; }"])
    assert hand.turn(DONE).state == "running"
    assert all(text in hand.prompt for text in ("claim of done was refused", "99999\nit is missing"))
    assert len(hand.prompt) < 6000
    loop = hand.turn(DONE, {"ok": ""})
    assert loop.proof == "proved"
    assert loop.verified


def test_a_check_that_passed_all_along_proves_nothing(store, project):
    assert Hand(store, project, verify=["true"]).turn(DONE, {"work": ""}).proof == "unbroken"


def test_checks_run_at_the_start_and_after_a_change_or_a_claim(store, project):
    hand, runs = Hand(store, project, verify=["echo >>../runs; false"]), project.parent / "runs"
    counts = [len(runs.read_text())]
    for reply, files in (("Thinking.", {}), ("Edited.", {"a": "1"}), (DONE, {})):
        hand.turn(reply, files)
        counts.append(len(runs.read_text()))
    assert counts == [1, 1, 2, 3]


@pytest.mark.parametrize("command", ["no-such-program", "./not-executable"])
def test_a_check_that_cannot_start_starts_no_loop(store, project, command):
    put(project, {"not-executable": "true"})
    with pytest.raises(UsageError, match="cannot be started"):
        Hand(store, project, verify=[command])
    assert store.loops() == []


def test_a_hanging_check_is_ended_with_its_children_and_fails(store, project):
    hang = "test ! -f hang || { setsid sh -c 'echo $$ >../pid; trap \"\" TERM; sleep 99' & sleep 99; }"
    hand = Hand(store, project, verify=[hang], verify_timeout=1.0)
    assert hand.turn(DONE, {"hang": ""}).state == "running"
    assert "timed out after 1s" in hand.prompt
    assert not is_alive(project.parent / "pid")


def test_a_child_that_holds_the_output_does_not_hold_the_loop(store, project):
    assert Hand(store, project, verify=["sleep 999 &"]).turn(DONE, {"work": ""}).verified


def test_a_cancel_ends_a_running_check_and_wins(store, project):
    hand = Hand(store, project, verify=["test ! -f slow || { echo $$ >../pid; sleep 99; }"])

    def cancel(loop_id):
        until((project.parent / "pid").exists)
        with Store() as other:
            engine.cancel(other, loop_id)

    threading.Thread(target=cancel, args=[hand.loop.id]).start()
    loop = hand.turn(DONE, {"slow": ""}, tokens=7)
    assert (loop.state, loop.tokens, is_alive(project.parent / "pid")) == ("cancelled", 7, False)


def test_ralphrc_needs_approval_once_and_is_then_frozen(store, project):
    put(project, {".ralphrc": "VERIFY_COMMAND='touch ../ran; false'"})
    with pytest.raises(UsageError, match=r"(?s)touch \.\./ran.*--trust"):
        Hand(store, project)
    assert not (project.parent / "ran").exists()
    Hand(store, project, trust=True)
    hand = Hand(store, project)
    assert hand.turn(DONE, {".ralphrc": "VERIFY_COMMAND=true"}).state == "running"
    with pytest.raises(UsageError, match="--trust"):
        Hand(store, project)


def test_auto_detects_a_check_or_says_that_it_cannot(store, project):
    with pytest.raises(UsageError, match="found no"):
        Hand(store, project, verify=["auto"])
    put(project, {"Makefile": "test:\n\ttest -f ok\n"})
    assert Hand(store, project, verify=["auto"]).turn(DONE, {"ok": ""}).verified


def test_progress_is_a_tree_not_seen_before(store, project):
    put(project, {"a": "the user's old edit"})
    hand = Hand(store, project, verify=["date +%N >report.txt; false"], stall_after=0, progress=True)
    steps = [{}, {"a": "1"}, {"a": "2"}, {"a": "1"}, {"a": "2"}, {".ralph/progress.md": "notes"}, {"report.txt": "x"}]
    idle = [hand.turn(files=files).breaker.idle for files in steps]
    assert idle == [1, 0, 0, 1, 2, 3, 4]


def test_without_git_the_loop_runs_and_says_what_is_lost(store, project, monkeypatch):
    monkeypatch.setenv("PATH", str(project))
    hand = Hand(store, project, verify=["test -f ok"])
    assert "unprotected" in hand.events("warning")[0]
    assert hand.turn(DONE, {"ok": ""}).verified
    with pytest.raises(UsageError, match="--strict needs snapshots"):
        Hand(store, project, strict=True)
