"""Taking some earlier changes out of a snapshot, and keeping those that came later, as `git revert` does."""

from __future__ import annotations

import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ralph_hooks.workspace.git import join, split
from ralph_hooks.workspace.snapshots import NOTES, Snapshots

_PLAIN_MODES = ("100644", "100755")


class _Entry(NamedTuple):
    mode: str
    blob: str


_ABSENT = _Entry("0", "0" * 40)  # as `git update-index` writes a removal


class Undone(NamedTuple):
    tree: str
    conflicts: list[str]  # where there are any, `tree` is of no use


def undo(snapshots: Snapshots, tree: str, changes: Iterable[tuple[str, str]], leaving: Collection[str]) -> Undone:
    """Return `tree` without the changes, each a snapshot before and one after, oldest first. No file is touched.

    The paths in `leaving` stay as `tree` has them.
    """
    files = _entries(snapshots, tree)
    undone: dict[str, _Entry] = {}
    conflicts = set()
    for before, after in reversed(list(changes)):
        old = _entries(snapshots, before)
        new = _entries(snapshots, after)
        for path in snapshots.differences(before, after).keys() - set(leaving):
            entry = _undo_one(snapshots, old.get(path, _ABSENT), new.get(path, _ABSENT), files.get(path, _ABSENT))
            if entry:
                files[path] = undone[path] = entry
            else:
                conflicts.add(path)
    conflicts.update(_in_the_way({path for path, entry in files.items() if entry != _ABSENT}))
    if conflicts:
        return Undone(tree, sorted(conflicts))
    return Undone(_with_entries(snapshots, tree, undone), [])


def _entries(snapshots: Snapshots, tree: str) -> dict[str, _Entry]:
    snapshots.notes(tree)  # explains it, if the snapshot has been pruned
    entries = {}
    for line in split(snapshots.reader("ls-tree", "-r", "-z", tree)):
        fields, _, path = line.partition("\t")
        mode, _kind, blob = fields.split()
        entries[path] = _Entry(mode, blob)
    del entries[NOTES]
    return entries


def _undo_one(snapshots: Snapshots, old: _Entry, new: _Entry, current: _Entry) -> _Entry | None:
    """Take the change from `old` to `new` out of a file. Returns None if a later change conflicts with that."""
    if current in (old, new):
        return old
    if any(entry.mode not in _PLAIN_MODES for entry in (old, new, current)):
        return None
    mode = old.mode if current.mode == new.mode else current.mode
    if current.blob == new.blob:
        return _Entry(mode, old.blob)
    if old.blob == new.blob:
        return _Entry(mode, current.blob)

    with tempfile.TemporaryDirectory(dir=snapshots.folder) as folder:
        names = []
        for name, entry in (("current", current), ("new", new), ("old", old)):
            file = Path(folder, name)
            file.write_bytes(snapshots.reader("cat-file", "blob", entry.blob))
            names.append(str(file))
        merged = snapshots.reader.run("merge-file", "--stdout", *names)
    if merged.code:  # the number of conflicts, or an error for a binary file
        return None
    return _Entry(mode, snapshots.store(merged.output))


def _in_the_way(paths: set[str]) -> set[str]:
    """Return the paths that would have to be both a file and a folder."""
    return paths & {str(folder) for path in paths for folder in PurePosixPath(path).parents}


def _with_entries(snapshots: Snapshots, tree: str, entries: Mapping[str, _Entry]) -> str:
    lines = join(f"{entry.mode} {entry.blob}\t{path}" for path, entry in entries.items())
    with snapshots.exclusive():
        snapshots.git("read-tree", tree, GIT_INDEX_FILE=snapshots.scratch_index)
        snapshots.git("update-index", "-z", "--index-info", stdin=lines, GIT_INDEX_FILE=snapshots.scratch_index)
        return snapshots.git("write-tree", GIT_INDEX_FILE=snapshots.scratch_index).decode().strip()
