"""Which of a loop's files must stay out of its diffs, commits and backup branches."""

from __future__ import annotations

from collections.abc import Callable

from ralph_hooks.engine import safekeeping
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.snapshots import Snapshots


def recogniser(snapshots: Snapshots, loop_id: str) -> Callable[[str], bool]:
    """Return a function that says whether a file may hold a secret.

    Its name may say so. Or the user had it ignored, and a move or a new .gitignore has brought it into view.
    """
    ignored = safekeeping.ignored_at_start(snapshots, loop_id)

    def is_secret(path: str) -> bool:
        return layout.is_secret(path) or ignored.is_private(path)

    return is_secret
