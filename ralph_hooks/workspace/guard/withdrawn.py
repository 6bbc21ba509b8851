"""Noticing tests that were written during a loop and then removed, which the guard's old tests do not include."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core.model import Change
from ralph_hooks.workspace.guard import test_files
from ralph_hooks.workspace.snapshots import Snapshots

_MOST_FILES_SEARCHED = 10


def withdrawn_tests(snapshots: Snapshots, base: str, before: str, after: str, changes: Sequence[Change]) -> list[str]:
    """List the tests that were written during the loop, and that this iteration removed."""
    shrunk = [change.path for change in changes if change.removed and test_files.is_test(change.path)]
    lost = []
    for path in shrunk[:_MOST_FILES_SEARCHED]:
        at_start = snapshots.read(base, path)
        now = snapshots.read(after, path)
        if at_start is None and now is None:
            lost.append(path)
            continue
        written = test_files.test_names(snapshots.read(before, path)) - test_files.test_names(at_start)
        lost += [f"{name} in {path}" for name in sorted(written - test_files.test_names(now))]
    return lost
