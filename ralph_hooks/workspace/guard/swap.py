"""Swapping old files in for a while, with a journal so that the new ones come back even after a crash."""

from __future__ import annotations

import json
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ralph_hooks.system.digest import sha1
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.system.processes import end_tree
from ralph_hooks.workspace.bytecode import forget_bytecode
from ralph_hooks.workspace.restore import restore
from ralph_hooks.workspace.snapshots import Snapshots


class _Journal(NamedTuple):
    """It is written before the first file is touched, and removed once the last one is back."""

    loop: str
    mark: str  # of the commands that run meanwhile
    paths: list[str]
    base: str  # the snapshot with the old files
    tree: str  # the snapshot with the new ones
    written: list[str]  # digests of the contents that come from neither
    swapped: str = ""  # the snapshot with the old files in place; blank while files are being written

    def save(self, snapshots: Snapshots) -> None:
        write_atomic(snapshots.swap_journal, json.dumps(self._asdict()).encode())


class Recovered(NamedTuple):
    loop_id: str
    tree: str  # the snapshot from before the swap
    edited: list[str]  # the files that somebody has changed since the crash, and that stay as they are


@contextmanager
def swapped(
    snapshots: Snapshots, loop_id: str, mark: str, base: str, paths: Sequence[str], contents: Mapping[str, bytes]
) -> Iterator[str]:
    """Inside, `paths` are as `base` has them, and the files in `contents` hold that content. Gives that snapshot."""
    paths = [*paths, *_files_in_the_way(snapshots.project, [*paths, *contents])]
    digests = [_digest(content) for content in contents.values()]
    journal = _Journal(loop_id, mark, [*paths, *contents], base, tree="", written=digests)

    def save_the_way_back(tree: str) -> None:
        nonlocal journal
        snapshots.keep(loop_id, "guard", tree)
        journal = journal._replace(tree=tree)
        journal.save(snapshots)

    with snapshots.exclusive():
        try:
            restore(snapshots, base, save_the_way_back, set(paths))
            for path, content in contents.items():
                write_atomic(snapshots.project / path, content)
            forget_bytecode(snapshots.project, contents)
            in_place = snapshots.take()
            journal._replace(swapped=in_place).save(snapshots)
            yield in_place
        finally:
            if journal.tree:
                _swap_back(snapshots, journal)


def _files_in_the_way(project: Path, paths: Sequence[str]) -> set[str]:
    """Find the files and links that now stand where these paths had a folder. Git would write over them."""
    folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents}
    folders.difference_update(["."], paths)
    return {folder for folder in folders if os.path.islink(project / folder) or os.path.isfile(project / folder)}


def _put_back(snapshots: Snapshots, tree: str, save: Callable[[str], object], paths: set[str]) -> None:
    """Restore the new files. Where a run has written into an old folder of a file's name, that is moved away."""
    left = restore(snapshots, tree, save, paths).left
    blocked = {path for path in left if _is_folder(snapshots.project / path) and path in snapshots.paths(tree)}
    for path in blocked:
        shutil.move(snapshots.project / path, snapshots.folder / f"in-the-way-{time.time_ns()}")
    if blocked:
        restore(snapshots, tree, lambda tree: None, blocked)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _swap_back(snapshots: Snapshots, journal: _Journal) -> None:
    try:
        journal.save(snapshots)
    finally:
        _put_back(snapshots, journal.tree, lambda tree: None, set(journal.paths))
    snapshots.swap_journal.unlink()


def recover(snapshots: Snapshots) -> Recovered | None:
    """Undo a swap whose process died."""
    with snapshots.exclusive():
        content = read_if_present(snapshots.swap_journal)
        if content is None:
            return None
        stored = json.loads(content)
        journal = _Journal(**{name: stored[name] for name in _Journal._fields if name in stored})
        end_tree(0, journal.mark)

        edited = _edited(snapshots, journal, snapshots.take(journal.paths))
        to_restore = set(journal.paths) - edited
        # From here on, a second crash must not take our own half-done work for the user's.
        journal._replace(swapped="", paths=sorted(to_restore)).save(snapshots)
        name = f"rescued-{time.time_ns()}"
        _put_back(snapshots, journal.tree, lambda tree: snapshots.keep(journal.loop, name, tree), to_restore)
        snapshots.swap_journal.unlink()
        return Recovered(journal.loop, journal.tree, sorted(edited))


def _edited(snapshots: Snapshots, journal: _Journal, now: str) -> set[str]:
    """Find the swapped files that somebody else has changed since the crash."""
    unlike_the_new = snapshots.differences(journal.tree, now)
    unlike_the_old = snapshots.differences(journal.swapped or journal.base, now)
    changed = set(journal.paths).intersection(unlike_the_new, unlike_the_old)
    if journal.swapped:
        return changed
    return {path for path in changed if not _is_half_written(snapshots, journal, now, path)}


def _is_half_written(snapshots: Snapshots, journal: _Journal, now: str, path: str) -> bool:
    """The crash came while files were being written, so one of ours may be missing or cut short."""
    content = snapshots.read(now, path) or b""
    versions = [snapshots.read(tree, path) or b"" for tree in (journal.tree, journal.base)]
    return _digest(content) in journal.written or any(version.startswith(content) for version in versions)


def _digest(content: bytes) -> str:
    return sha1(content).hexdigest()
