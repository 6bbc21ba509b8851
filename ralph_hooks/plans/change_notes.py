"""Sentences that tell what changed between two versions of a plan."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import listed, plural
from ralph_hooks.plans.document import Document
from ralph_hooks.plans.matching import Matching

_MOST_NOTES = 5  # of each kind that names one task


def labels(document: Document, indexes: Sequence[int]) -> str:
    return listed([document.tasks[index].label for index in indexes])


def accepted(match: Matching) -> Iterator[str]:
    """Name the tasks that were reworded, split or added."""
    old = match.old
    new = match.new
    split = {earlier: list(parts) for earlier, parts in match.parts.items()}
    added = []
    had_parts = {entry.parent for entry in old.entries} | match.parts.keys()
    for index in match.added():
        parent = new.entries[index].parent
        whole = None if parent is None else match.old_index.get(parent)
        if whole is None or whole in had_parts:
            added.append(index)
        else:
            split.setdefault(whole, []).append(index)
    reworded = [
        (earlier, index)
        for earlier, index in sorted(match.new_index.items())
        if earlier not in match.parts and old.tasks[earlier].title != new.tasks[index].title
    ]

    for earlier, index in reworded[:_MOST_NOTES]:
        yield f"Reworded: '{labels(old, [earlier])}' is now '{labels(new, [index])}'."
    for earlier, parts in list(split.items())[:_MOST_NOTES]:
        yield f"Split: '{labels(old, [earlier])}' into {labels(new, parts)}."
    if more := max(len(reworded) - _MOST_NOTES, 0) + max(len(split) - _MOST_NOTES, 0):
        yield f"Also reworded or split: {plural(more, 'task')}."
    if added:
        yield f"Added: {labels(new, added)}."


def not_obeyed(match: Matching, held: Sequence[Task]) -> Iterator[str]:
    """Name what the file has begun to say that the loop does not obey. `held` are the tasks as the loop keeps them."""
    checks = []
    agents = []
    excused = []
    for index, (now, kept) in enumerate(zip(match.new.tasks, held)):
        earlier = match.old_index.get(index)
        before = Task("", "") if earlier is None else match.old.tasks[earlier]
        is_part_without_check = earlier in match.parts and not now.check
        if now.check not in (kept.check, before.check) and not is_part_without_check:
            checks.append(index)
        if _worker(now) not in (_worker(kept), _worker(before)):
            agents.append(index)
        if not now.done and _excuses(now) not in (_excuses(kept), _excuses(before)):
            excused.append(index)
    if checks:
        yield f"A check that appears or changes during the loop is not run: {labels(match.new, checks)}."
    if agents:
        yield f"An agent or model that appears or changes during the loop is not used: {labels(match.new, agents)}."
    if excused:
        yield f"Still required, whatever the plan now says: {labels(match.new, excused)}."


def _worker(task: Task) -> tuple[str, str]:
    return task.agent, task.model


def _excuses(task: Task) -> tuple[bool, bool]:
    return task.optional, task.cancelled
