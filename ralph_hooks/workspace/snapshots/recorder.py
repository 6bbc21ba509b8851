"""Taking one snapshot: bring the private index up to date with the disk, and write it as a tree."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from ralph_hooks.workspace import ignoring
from ralph_hooks.workspace.git import git_folder, join, top_level
from ralph_hooks.workspace.ignoring import IgnoreRules
from ralph_hooks.workspace.scan import NESTED, Scan
from ralph_hooks.workspace.snapshots.archive import Archive
from ralph_hooks.workspace.snapshots.records import NOTES, Memory, Notes, stamp

# Git copies files in batches of about a second's work, so that a long snapshot can be watched and stopped.
BATCH_FILES = 5000
BATCH_BYTES = 30_000_000


class Watcher:
    """Is told how a snapshot is getting on. It may raise to stop it; what was copied is not copied again."""

    def tick(self) -> None:
        """Called a few times a second at least, so it must be quick."""

    def about_to_copy(self, sizes: Mapping[str, int]) -> None:
        """Called first, with the size of each new or changed file."""

    def copied(self, files: int, size: int) -> None:
        """Called between batches, with the totals so far."""


class Recorder:
    """Takes one snapshot. The caller holds the folder's lock."""

    def __init__(self, archive: Archive, rules: IgnoreRules, watcher: Watcher) -> None:
        self.archive = archive
        self.rules = rules
        self.watcher = watcher
        self.git = rules.git
        self.index = archive.repository / "index"
        self.memory_file = archive.repository / "memory.json"

    def record(self, forced: set[str]) -> Memory:
        """Take the snapshot, with the `forced` files even if they are ignored. The result names its tree."""
        last = Memory.load(self.memory_file)
        is_current = last.index == stamp(self.index)
        memory = self._with_tracked_files(last)
        forced = forced.union(memory.tracked)
        held = set(last.forced) if is_current else set()

        scan = Scan(self.rules, self.watcher.tick)
        scan.run(forced - held, self._count_entries(), last.fresh)
        scan.changed.pop(NOTES, None)
        scan.modes.pop(NOTES, None)
        gone = {path for path in scan.gone if path != NOTES}
        notes = self._notes(last, scan, gone)
        memory = memory._replace(modes=notes.modes, unprotected=notes.unprotected)
        if is_current and not scan.changed and not gone and memory == last:
            return last

        memory = memory._replace(fresh=scan.fresh)
        if memory.modes != last.modes:  # first: once the index has a file, no scan looks at it again
            memory._replace(index=None).save(self.memory_file)
        if gone:
            self.git.unstage(gone)
        self._copy(scan.changed, notes)
        tree = self.git.text("write-tree")
        held = (held | (forced & scan.changed.keys())) - gone
        memory = memory._replace(tree=tree, index=stamp(self.index), forced=sorted(held), count=self._count_entries())
        memory.save(self.memory_file)
        return memory

    def _with_tracked_files(self, memory: Memory) -> Memory:
        """List again the ignored files that the user's git tracks, if they may have changed."""
        top = top_level(self.archive.project)
        if not top:
            return memory
        user_index = stamp(git_folder(top) / "index") + stamp(top / ".gitignore")
        if user_index == memory.user_index:
            return memory
        return memory._replace(user_index=user_index, tracked=ignoring.tracked_yet_ignored(self.archive.project))

    def _notes(self, last: Memory, scan: Scan, gone: set[str]) -> Notes:
        modes = {path: mode for path, mode in last.modes.items() if path not in scan.changed and path not in gone}
        unprotected = dict(scan.unprotected)
        # A scan meets a nested repository only until the index has a file from it.
        for path in last.unprotected:
            if path.endswith("/.git") and os.path.lexists(self.archive.project / path):
                unprotected[path] = NESTED
        return Notes({**modes, **scan.modes}, unprotected)

    def _copy(self, sizes: Mapping[str, int], notes: Notes) -> None:
        """Put the changed files and the notes into the index."""
        self.watcher.about_to_copy(sizes)
        *earlier, final = _batches(sizes)
        files = 0
        size = 0
        for batch in earlier:
            self.git.stage(batch)
            files += len(batch)
            size += sum(sizes[path] for path in batch)
            self.watcher.copied(files, size)
        # One git does both, since most snapshots have only one batch.
        entry = f"100644,{self.archive.store(notes.dump())},{NOTES}"
        adding = ("update-index", "--add", "--remove", "--replace", "--cacheinfo", entry, "-z", "--stdin")
        self.git(*adding, stdin=join(final))

    def _count_entries(self) -> int:
        """Read the number of entries from the index's header."""
        try:
            with self.index.open("rb") as file:
                header = file.read(12)
        except FileNotFoundError:
            return 0
        return int.from_bytes(header[8:], "big") if header.startswith(b"DIRC") else 0


def _batches(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    """Divide the files into batches, of which there is at least one."""
    batch: list[str] = []
    size = 0
    for path in sorted(sizes):
        if len(batch) >= BATCH_FILES or size >= BATCH_BYTES:
            yield batch
            batch = []
            size = 0
        batch.append(path)
        size += sizes[path]
    yield batch
