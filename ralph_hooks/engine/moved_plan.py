"""Finding a plan that is no longer where it was. OpenSpec, for one, moves a finished plan into an archive."""

from __future__ import annotations

import posixpath
from pathlib import Path

from ralph_hooks import plans
from ralph_hooks.core.errors import UsageError
from ralph_hooks.engine.checkout import Checkout

_MOST_CANDIDATES = 50  # each has to be read


def find(checkout: Checkout, known: plans.Plan) -> str | None:
    """Return the plan's new path in the project, or None if it is simply gone."""
    for path in _candidates(checkout, known)[:_MOST_CANDIDATES]:
        if _holds(checkout.project / path, known):
            return path
    return None


def _candidates(checkout: Checkout, known: plans.Plan) -> list[str]:
    """List the new files of the plan's type, those with its name first."""
    loop = checkout.loop
    if not loop.base:
        return []
    name = posixpath.basename(loop.settings.plan)
    suffix = posixpath.splitext(name)[1]
    differences = checkout.snapshots.differences(loop.tree, checkout.take())
    added = [path for path, status in differences.items() if status == "A" and posixpath.splitext(path)[1] == suffix]
    added.sort(key=lambda path: posixpath.basename(path) != name)
    first_place = Path(known.name)
    if first_place.is_relative_to(checkout.project):  # a rollback may have undone an earlier move
        added.insert(0, first_place.relative_to(checkout.project).as_posix())
    return added


def _holds(file: Path, known: plans.Plan) -> bool:
    """Say whether a file is a version of the plan: more than half of its tasks are there."""
    try:
        titles = {task.title for task in plans.reread(known, plans.contents(file)).tasks}
    except UsageError:
        return False
    return 2 * sum(task.title in titles for task in known.tasks) > len(known.tasks)
