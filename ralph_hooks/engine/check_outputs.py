"""The files that the checks create, such as a report or a lock file. One is work only if the agent edits it."""

from __future__ import annotations

from ralph_hooks.engine.checkout import Checkout

_MOST_UNCHECKED = 20  # iterations to look back over


def still_outputs(checkout: Checkout, before_checks: str, after_checks: str) -> tuple[str, ...]:
    """Return the loop's artefacts, less those in which the checks have left an edit of the agent's standing.

    An agent that runs the tests rewrites their report too, but the checks then write over that.
    """
    loop = checkout.loop
    if not loop.artefacts:
        return ()
    last_checked = _when_last_checked(checkout)
    changed = checkout.snapshots.differences(last_checked, before_checks)

    def lines(tree: str, path: str) -> set[bytes]:
        return set((checkout.snapshots.read(tree, path) or b"").splitlines())

    def is_edited(path: str) -> bool:
        if changed.get(path) != "M":
            return False
        added = lines(before_checks, path) - lines(last_checked, path)
        return added <= lines(after_checks, path)

    return tuple(path for path in loop.artefacts if not is_edited(path))


def _when_last_checked(checkout: Checkout) -> str:
    """Return a snapshot with the artefacts as the checks left them. An edit to one alone does not run the checks."""
    tree = checkout.loop.tree
    for iteration in reversed(
        checkout.store.iterations(checkout.loop.id, max(1, checkout.loop.finished - _MOST_UNCHECKED))
    ):
        if iteration.checked or iteration.after != tree:
            break
        tree = iteration.before
    return tree
