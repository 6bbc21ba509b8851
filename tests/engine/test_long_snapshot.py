import time

import pytest

from ralph_hooks import engine
from ralph_hooks.core.model import RUNNER
from ralph_hooks.engine import checkout, history, long_snapshot
from ralph_hooks.workspace.snapshots import recorder
from tests.rig.scripted import Hand, commit_all, put


@pytest.fixture
def start(store, project, monkeypatch):
    """Start a loop whose snapshot counts as long, with three batches."""
    monkeypatch.setattr(recorder, "BATCH_FILES", 1)
    monkeypatch.setattr(long_snapshot, "MUCH_UNTRACKED", 1_000_000)
    monkeypatch.setattr(long_snapshot, "PROGRESS_SECONDS", 0)
    monkeypatch.setattr(long_snapshot, "_POLL_SECONDS", 0)
    put(project, {"a": "x" * 2_100_000, "data/1": "y" * 1_000_000, "data/2": "z" * 1_000_000})

    def start(shown, should_stop=lambda: False):
        owner = engine.Owner(RUNNER, "test", "", True, should_stop, show=lambda event: shown.append(event.text))
        return engine.start(store, engine.draft(project, "Do it", {}, RUNNER), owner).loop

    return start


def test_it_warns_first_and_then_shows_its_progress(start):
    shown = []
    start(shown)
    assert shown[0].startswith("The snapshot copies 4 MB that git does not track, such as a (2 MB), data/ (2 MB).")
    assert shown[1] == "Taking a snapshot: 1 of 3 files, 2 MB of 4 MB"
    assert shown[2] == "Taking a snapshot: 2 of 3 files, 3 MB of 4 MB"


def test_tracked_files_cause_no_warning(start, project):
    commit_all(project)
    shown = []
    start(shown)
    assert shown[0].startswith("Taking a snapshot")


def test_it_can_be_interrupted_and_resumed(start, store):
    shown = []
    loop = start(shown, should_stop=lambda: len(shown) == 2)
    assert loop.state == "cancelled"
    assert "snapshot" in loop.reason
    assert len(shown) == 2
    assert engine.resume(store, loop, {}, engine.Owner(RUNNER, "test", "", True)).loop.base


def test_max_time_ends_a_later_snapshot_and_a_rollback_still_saves_the_work(store, project, monkeypatch):
    hand = Hand(store, project, max_time=600)
    monkeypatch.setattr(checkout, "SNAPSHOT_GRACE", 0)
    engine.update(store, hand.loop.id, lambda loop: loop._replace(seconds=600, updated=time.time()))
    loop = hand.turn(files={"data/huge": "the agent's"})
    assert loop.state == "exhausted"
    assert "no time to snapshot" in loop.reason
    assert [snapshot.name for snapshot in history.snapshots_of(store, loop)] == ["0"]

    _, undo = history.rollback(store, loop, history.find(store, loop, "0"))
    history.rollback(store, loop, history.find(store, loop, undo))
    assert (project / "data/huge").read_text() == "the agent's"
