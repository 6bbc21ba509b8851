"""Tying tasks together, and refusing a plan whose dependencies can never be met."""

from __future__ import annotations

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import one_line
from ralph_hooks.plans.document import Document

# Sub-tasks inherit dependencies, so a small file could otherwise ask for hundreds of millions.
MOST_DEPENDENCIES = 1_000_000
MOST_ID_TEXT = 50_000_000  # characters, since each use of an id is stored in full


def link(document: Document, tasks: Sequence[Task]) -> tuple[Task, ...]:
    """Fill in each task's dependencies. `tasks` are the document's own, perhaps with pinned fields."""
    needs = _own_and_inherited_needs(document)
    for index, entry in enumerate(document.entries):
        if entry.parent is not None and waits_for(tasks[entry.parent], tasks[index]):
            needs[entry.parent].append(index)
    _refuse_long_ids(document, tasks, needs)
    _refuse_cycle(document, needs)
    linked = list(tasks)
    for index, need in enumerate(needs):
        if need:
            linked[index] = tasks[index]._replace(depends=tuple(tasks[other].id for other in dict.fromkeys(need)))
    return tuple(linked)


def waits_for(parent: Task, part: Task) -> bool:
    """Say whether a task cannot be done before this sub-task is."""
    return not part.cancelled and (parent.optional or not part.optional)


def _own_and_inherited_needs(document: Document) -> list[list[int]]:
    needs: list[list[int]] = []
    total = 0
    for index, entry in enumerate(document.entries):
        need = _own_needs(document, index)
        if entry.parent is not None:
            need += needs[entry.parent]
        needs.append(need)
        total += len(need)
        if total > MOST_DEPENDENCIES:
            raise UsageError(f"{document.name} has more than {MOST_DEPENDENCIES:,} dependencies. Split it up.")
    return needs


def _own_needs(document: Document, index: int) -> list[int]:
    needs = []
    for reference in dict.fromkeys(document.references(index)):
        found = document.find(index, reference)
        if found is not None:
            needs.append(found)
        elif not document.may_dangle(index):
            raise document.error(
                document.where(index),
                f"'{one_line(document.tasks[index].id, 60)}' has an unknown dependency, '{one_line(reference, 60)}'. "
                "Name one task of this plan, or remove it.",
            )
    return needs


def _refuse_long_ids(document: Document, tasks: Sequence[Task], needs: Sequence[Sequence[int]]) -> None:
    as_parents = sum(len(task.parent) for task in tasks)
    as_dependencies = sum(len(tasks[index].id) for need in needs for index in need)
    if as_parents + as_dependencies > MOST_ID_TEXT:
        raise UsageError(f"{document.name} refers to very long ids too many times. Give those tasks short ids.")


def _refuse_cycle(document: Document, needs: Sequence[Sequence[int]]) -> None:
    try:
        TopologicalSorter({index: need for index, need in enumerate(needs) if need}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]  # graphlib lists each task before the one that needs it
        names = [one_line(document.tasks[index].id, 60) for index in cycle]
        if len(names) > 12:
            names[9:-2] = ["…"]
        problem = f"the dependencies form a cycle, {' -> '.join(names)}. Remove one of them."
        raise document.error(document.where(cycle[0]), problem) from None
