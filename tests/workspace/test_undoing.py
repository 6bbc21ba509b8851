"""Taking earlier changes out of a snapshot."""

import pytest

from ralph_hooks.workspace import undoing
from ralph_hooks.workspace.snapshots import Snapshots
from tests.rig.scripted import put


@pytest.fixture
def snapshots(store, project):
    return Snapshots(store.home, project)


def undo(snapshots, start, change, later, leaving=()):
    trees = []
    for files in (start, change, later):
        put(snapshots.project, files)
        trees.append(snapshots.take())
    return undoing.undo(snapshots, trees[2], [(trees[0], trees[1])], leaving)


@pytest.mark.parametrize(
    ("start", "change", "later", "result"),
    [
        ({}, {"f": b"new"}, {"g": b"later"}, {"g": b"later"}),
        ({"f": b"old"}, {"f": None}, {}, {"f": b"old"}),
        ({"f": b"\0old"}, {"f": b"\0changed"}, {}, {"f": b"\0old"}),
        ({"f": b"old"}, {"f": b"changed"}, {"f": b"old"}, {"f": b"old"}),
        ({"f": b"file"}, {"f": None, "f/inside": b""}, {}, {"f": b"file"}),
        ({"f": b"1\r\n2\r\n\xe9"}, {"f": b"one\r\n2\r\n\xe9"}, {"f": b"one\r\n2\r\n\xe93"}, {"f": b"1\r\n2\r\n\xe93"}),
    ],
)
def test_the_change_goes_and_later_ones_stay(snapshots, start, change, later, result):
    tree = undo(snapshots, start, change, later).tree
    assert {path: snapshots.read(tree, path) for path in snapshots.paths(tree)} == result


@pytest.mark.parametrize(
    ("start", "change", "later"),
    [
        ({"f": "old\n"}, {"f": "changed\n"}, {"f": "later\n"}),
        ({}, {"f": "new\n"}, {"f": "new\nlater\n"}),
        ({"f": "old\n"}, {"f": "changed\n"}, {"f": None}),
        ({"f": "old\n"}, {"f": None}, {"f": "later\n"}),
        ({"f": "old\n"}, {"f": None}, {"f/inside": ""}),
        ({"f": b"\0a\n\n\nb"}, {"f": b"\0aa\n\n\nb"}, {"f": b"\0aa\n\n\nbb"}),
    ],
)
def test_a_conflict_is_named(snapshots, start, change, later):
    assert undo(snapshots, start, change, later).conflicts == ["f"]


def test_a_file_that_is_left_alone_never_conflicts(snapshots):
    undone = undo(snapshots, {"plan": "a"}, {"plan": "bb"}, {"plan": "ccc"}, leaving=["plan"])
    assert snapshots.read(undone.tree, "plan") == b"ccc"
    assert not undone.conflicts
