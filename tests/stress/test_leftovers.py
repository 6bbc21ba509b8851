"""What the campaign only comes upon by chance, set up on purpose."""

import sqlite3
import sys
from contextlib import closing

import pytest

from ralph_hooks import engine
from ralph_hooks.core.errors import StoreError
from ralph_hooks.engine import history
from ralph_hooks.workspace.guard import swap
from ralph_hooks.workspace.snapshots import Snapshots
from tests.rig.scripted import Hand, put


def execute(store, sql, *args):
    with closing(sqlite3.connect(store.path, isolation_level=None)) as db:
        return db.execute(sql, args).fetchall()


@pytest.mark.parametrize("damage", [b'{"id": "cut', b"\xff", b"[]", b"null", b"{}", b'{"id": "x", "settings": 5}'])
def test_a_damaged_loop_can_be_rolled_back_and_pruned_but_not_resumed(store, project, damage):
    put(project, {"file": "mine"})
    hand, other = Hand(store, project), Hand(store, project)
    hand.turn(files={"file": "the agent's"})
    execute(store, "UPDATE loops SET data = CAST(? AS TEXT) WHERE id = ?", damage, hand.loop.id)
    assert [loop.state for loop in store.loops(project)] == ["running", "failed"]
    with pytest.raises(StoreError, match="is damaged"):
        hand.resume()
    engine.cancel(store, other.loop.id)
    damaged = store.find(hand.loop.id)
    history.rollback(store, damaged, history.find(store, damaged, "0"))
    assert (project / "file").read_text() == "mine"
    history.prune(store, [hand.loop])
    assert store.loops(project) == [other.loop]


def test_a_start_killed_right_after_its_snapshot_can_be_rolled_back_and_that_undone(store, project, monkeypatch):
    put(project, {"file": "mine"})
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("ralph_hooks.engine.survey.update", lambda *_: sys.exit())
        Hand(store, project)
    loop = engine.cancel(store, store.loops(project)[0].id)
    put(project, {"file": "later"})
    _, undo = history.rollback(store, loop, history.find(store, loop, "0"))
    assert (project / "file").read_text() == "mine"
    history.rollback(store, loop, history.find(store, loop, undo))
    assert (project / "file").read_text() == "later"


def test_a_damaged_note_stops_its_loop_but_not_its_project(store, project):
    loop = Hand(store, project).loop
    for scope in (loop.id, project):
        store.set_note(scope, "saves", [])
    execute(store, "UPDATE notes SET value = '['")
    assert store.note(project, "saves") is None
    with pytest.raises(StoreError, match="is damaged"):
        store.note(loop.id, "saves")


def test_calls_count_for_one_hour_after_the_clock_is_set_back(store, project):
    store.add_call(project, 1_000_000)
    assert [store.calls(project, now) for now in (5000, 8599, 8600)] == [[(5000, 0)], [(5000, 0)], []]


def test_an_edit_after_a_crash_in_the_middle_of_a_swap_is_told_from_our_own_writing(store, project):
    names = ["old", "cut", "gone", "edited"]
    snapshots = Snapshots(store.home, project)
    put(project, dict.fromkeys([*names, "spliced"], "as it was"))
    base = snapshots.take()
    put(project, dict.fromkeys([*names, "spliced"], "the agent's"))
    with swap.swapped(snapshots, "loop", "mark-of-no-process", base, names, {"spliced": b"of both"}):
        journal = snapshots.swap_journal.read_text()
    snapshots.swap_journal.write_text(journal.replace('"swapped"', '"not yet noted"'))
    put(project, {"old": "as it was", "cut": "as i", "gone": None, "edited": "the user's", "spliced": "of both"})

    assert swap.recover(snapshots)[2] == ["edited"]
    found = {path.name: path.read_text() for path in project.iterdir()}
    assert found == dict.fromkeys([*names, "spliced"], "the agent's") | {"edited": "the user's"}
