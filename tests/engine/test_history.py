import shutil

import pytest

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.engine import history
from ralph_hooks.workspace.snapshots import Snapshots
from tests.rig.scripted import DONE, Hand, put


def test_retention_frees_old_iterations_but_never_a_first_snapshot(store, project, monkeypatch):
    monkeypatch.setattr(history, "KEPT_LOOPS", 2)
    put(project, {"a": "the only copy"})
    hand = Hand(store, project)
    lost = hand.turn(files={"a": "a passing state"}).tree
    oldest = hand.turn(DONE, {"a": "end"})
    for n in range(3):
        Hand(store, project).turn(DONE, {"a": str(n)})
    assert [snapshot.name for snapshot in history.snapshots_of(store, oldest)] == ["0"]
    with pytest.raises(RalphError, match="pruned"):
        Snapshots(store.home, project).diff(oldest.base, lost, 1000)
    history.rollback(store, oldest, history.find(store, oldest, "0"))
    assert (project / "a").read_text() == "the only copy"


def test_pruning_one_loop_leaves_anothers_snapshots_whole(store, project):
    put(project, {"shared": "same in both"})
    old = Hand(store, project).turn(DONE, {"a": "1"})
    new = Hand(store, project).turn(DONE, {"a": "2", "shared": None})
    history.prune(store, [old])
    history.rollback(store, new, history.find(store, new, "0"))
    assert ((project / "a").read_text(), (project / "shared").read_text()) == ("1", "same in both")


def test_no_rollback_while_a_loop_runs_in_the_folder(store, project):
    ended, running = Hand(store, project).turn(DONE), Hand(store, project).loop
    for loop, message in ((running, "still running"), (ended, "needs the folder to itself")):
        with pytest.raises(UsageError, match=message):
            history.rollback(store, loop, history.find(store, loop, "0"))


def test_a_deleted_project_can_be_brought_back(store, project):
    put(project, {"a": "1"})
    hand = Hand(store, project)
    shutil.rmtree(project)
    loop = hand.turn(DONE)
    assert (loop.state, "moved or deleted" in loop.reason) == ("failed", True)
    history.rollback(store, loop, history.find(store, loop, "0"))
    assert (project / "a").read_text() == "1"
