"""Watching the snapshot at a loop's start, which may take long: it shows its progress, and can be interrupted."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Mapping

from ralph_hooks.core.model import Event
from ralph_hooks.core.text import listed
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.workspace.checks import Interrupted
from ralph_hooks.workspace.git import Git, split
from ralph_hooks.workspace.snapshots import Watcher

MUCH_UNTRACKED = 100_000_000  # bytes
PROGRESS_SECONDS = 2
_POLL_SECONDS = 0.2


class SnapshotInterrupted(Interrupted):
    pass


class StartWatcher(Watcher):
    def __init__(self, checkout: Checkout, show: Callable[[Event], None] | None) -> None:
        """`show` tells the user at once. A host has no way to, and gets only the warning, afterwards."""
        self.checkout = checkout
        self.show = show
        self.total_files = 0
        self.total_size = 0
        self.polled_at = time.monotonic()
        self.shown_at = time.monotonic()

    def tick(self) -> None:
        if time.monotonic() - self.polled_at < _POLL_SECONDS:
            return
        self.polled_at = time.monotonic()
        if self.checkout.is_stopped():
            raise SnapshotInterrupted

    def about_to_copy(self, sizes: Mapping[str, int]) -> None:
        self.total_files = len(sizes)
        self.total_size = sum(sizes.values())
        if self.total_size >= MUCH_UNTRACKED:
            self._warn_of_untracked(sizes)

    def copied(self, files: int, size: int) -> None:
        self.tick()
        if not self.show or time.monotonic() - self.shown_at < PROGRESS_SECONDS:
            return
        self.shown_at = time.monotonic()
        counts = f"{files:,} of {self.total_files:,} files, {_megabytes(size)} of {_megabytes(self.total_size)}"
        self.show(Event("snapshot", f"Taking a snapshot: {counts}"))

    def _warn_of_untracked(self, sizes: Mapping[str, int]) -> None:
        tracked = set(split(Git(self.checkout.project).run("ls-files", "-z").output))
        by_place: Counter[str] = Counter()
        for path, size in sizes.items():
            if path not in tracked:
                first, slash, _ = path.partition("/")
                by_place[first + slash] += size
        total = sum(by_place.values())
        if total < MUCH_UNTRACKED:
            return
        largest = [f"{place} ({_megabytes(size)})" for place, size in by_place.most_common(3) if size >= total / 100]
        warning = f"The snapshot copies {_megabytes(total)} that git does not track"
        if largest:
            warning += f", such as {listed(largest)}"
        if self.show:
            self.show(Event("warning", f"{warning}. To leave that out, press Ctrl+C and add it to .gitignore."))
        else:
            self.checkout.tell("warning", f"{warning}. Snapshots leave out what is in .gitignore.")


def _megabytes(size: int) -> str:
    return f"{size / 1_000_000:,.0f} MB"
