"""Tying tasks together, and refusing a plan whose dependencies can never be met."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import one_line
from ralph_hooks.plans.document import Document

# Sub-tasks inherit dependencies, so a small file could otherwise ask for hundreds of millions.
MOST_DEPENDENCIES = 1_000_000
MOST_ID_TEXT = 50_000_000  # characters, since each use of an id is stored in full


def linked(document: Document, tasks: Sequence[Task]) -> tuple[Task, ...]:
    """`tasks` are the document's own, perhaps with pinned fields."""
    needs: list[list[int]] = []
    total = 0
    for index, entry in enumerate(document.entries):
        own = [_found(document, index, reference) for reference in dict.fromkeys(document.references(index))]
        needs.append(own + needs[entry.parent] if entry.parent >= 0 else own)
        total += len(needs[-1])
        if total > MOST_DEPENDENCIES:
            raise UsageError(f"{document.name} has more than {MOST_DEPENDENCIES:,} dependencies. Split it up.")
    for index, entry in enumerate(document.entries):
        if entry.parent >= 0 and waits_for(tasks[entry.parent], tasks[index]):
            needs[entry.parent].append(index)
    sizes = [len(task.id) for task in tasks]
    if sum(len(task.parent) for task in tasks) + sum(sizes[n] for need in needs for n in need) > MOST_ID_TEXT:
        raise UsageError(f"{document.name} refers to very long ids too many times. Give those tasks short ids.")
    if cycle := _cycle(needs):
        names = [one_line(tasks[index].id, 60) for index in cycle]
        path = " -> ".join(names if len(names) <= 12 else [*names[:9], "…", *names[-2:]])
        raise document.error(document.where(cycle[0]), f"the dependencies form a cycle, {path}. Remove one of them.")
    return tuple(
        task._replace(depends=tuple(tasks[index].id for index in dict.fromkeys(need))) if need else task
        for task, need in zip(tasks, needs)
    )


def waits_for(parent: Task, part: Task) -> bool:
    return not part.cancelled and (parent.optional or not part.optional)


def _found(document: Document, index: int, reference: str) -> int:
    found = document.find(index, reference)
    if found is None:
        raise document.error(
            document.where(index),
            f"'{one_line(document.tasks[index].id, 60)}' has an unknown dependency, '{one_line(reference, 60)}'. "
            "Name one task of this plan, or remove it.",
        )
    return found


def _cycle(needs: Sequence[Sequence[int]]) -> list[int]:
    cleared: set[int] = set()
    for start, first in enumerate(needs):
        if start in cleared or not first:
            continue
        path, on_path, pending = [start], {start}, [iter(first)]
        while path:
            step = next(pending[-1], None)
            if step is None:
                pending.pop()
                on_path.remove(path[-1])
                cleared.add(path.pop())
            elif step in on_path:
                return [*path[path.index(step) :], step]
            elif step not in cleared:
                path.append(step)
                on_path.add(step)
                pending.append(iter(needs[step]))
    return []
