"""`ralph approve` and `/ralph:approve`: accept the changes to tests that a loop's ending showed."""

from __future__ import annotations

from ralph_hooks.core import finishing, lifecycle
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Event, Loop
from ralph_hooks.core.step import Step
from ralph_hooks.core.text import listed, visible
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.engine.control import update
from ralph_hooks.store import Store


def describe(loop: Loop) -> str:
    """Show what would be approved. Raises UsageError if there is nothing."""
    changes = finishing.require_pending(loop).test_changes
    lines = []
    if changes.tests:
        lines.append(f"Old tests that no longer run, or no longer pass: {listed(changes.tests, 20)}.")
    if changes.files:
        lines += [f"Changed files: {listed(list(changes.files), 20)}.", changes.diff]
        diff = lifecycle.command(loop, "diff")
        lines.append(f"An approval covers the whole of each file. `{diff}` shows the changes in full.")
    return visible("\n".join(lines).rstrip())


def approve(store: Store, loop: Loop) -> Loop:
    """Accept exactly those changes. No agent is called, and the guard stays on for any others."""
    shown = finishing.require_pending(loop)
    checkout = Checkout(store, loop)
    files_are_as_judged = checkout.project.is_dir() and checkout.take() == loop.tree

    def approved(now: Loop) -> Step:
        if now.pending != shown:
            status = lifecycle.command(now, "status")
            raise UsageError(f"Loop {now.id} has moved on meanwhile. Look at it again with `{status}`.")
        what = listed(list(shown.test_changes.files) or shown.test_changes.tests, 20)
        return Step(finishing.approve(now, files_are_as_judged), (Event("task", f"Approved the changes to {what}."),))

    return update(store, loop.id, approved).loop
