"""Following a plan that the agent edits: what is accepted, what is put back and what stays pinned."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import one_line
from ralph_hooks.plans import change_notes
from ralph_hooks.plans.change_notes import labels
from ralph_hooks.plans.matching import Matching
from ralph_hooks.plans.plan import NO_PINS, Plan, apply, assemble, document_of, pin, pins_of, redirect_references


class Followed(NamedTuple):
    plan: Plan  # its `data` is what the file should hold
    renamed: dict[str, str]  # old id: new id; a task that was replaced by its parts lives on in the last
    notes: tuple[str, ...]


def follow(known: Plan, data: bytes | None) -> Followed:
    """Take in a plan's changes. `known` is the plan as the loop last accepted it; `data` is the file now."""
    if data == known.data:
        return Followed(known, {}, ())
    if data is None:
        return Followed(known, {}, (f"{one_line(known.name)} was deleted, so it was put back.",))
    try:
        return _follow(known, data)
    except UsageError as error:
        return Followed(known, {}, (f"The plan was put back as it was: {one_line(str(error), 400)}",))


def _follow(known: Plan, data: bytes) -> Followed:
    old = document_of(known)
    new = document_of(known, data)
    if new.family != old.family:
        raise UsageError(f"{known.name} was changed to another format.")
    match = Matching(old, new)
    notes = []
    if reverts := new.edits_to_revert(old, match.new_index):
        notes.append(f"Only `passes` may change, so other changes were undone in: {labels(old, list(reverts))}.")
    if lost := _must_come_back(match):
        notes.append(f"Put back, since only `ralph tasks drop` removes a task: {labels(old, lost)}.")
    if reverts or lost:
        data = apply(data, new, [*reverts.values(), *new.edits_to_restore(old, lost, match.new_index)])
        match = Matching(old, document_of(known, data))
        if lost := _must_come_back(match):
            raise UsageError(f"it had lost {labels(old, lost)}.")

    data = redirect_references(data, match.new, partial(_redirect, match))
    final = document_of(known, data)
    pins = pins_of(known, old)
    tasks = [_hold(task, index, match, pins) for index, task in enumerate(final.tasks)]
    was_optional = {tasks[index].id for index, earlier in match.old_index.items() if pins[earlier].optional}
    plan = assemble(known._replace(data=data), final, tasks, may_lapse=was_optional)
    ids = {old.tasks[earlier].id: tasks[index].id for earlier, index in match.new_index.items()}
    renamed = {before: after for before, after in ids.items() if before != after}
    return Followed(plan, renamed, (*notes, *change_notes.accepted(match), *change_notes.not_obeyed(match, tasks)))


def _redirect(match: Matching, index: int, reference: str) -> list[str] | None:
    """Point a reference at what its task has become."""
    meant = _formerly_meant(match, index, reference)
    if meant is None or meant not in match.new_index:
        return None
    successors = match.parts.get(meant, [match.new_index[meant]])
    return [match.new.tasks[successor].id for successor in successors]


def _formerly_meant(match: Matching, index: int, reference: str) -> int | None:
    """Find the old task that a new task's reference meant, if it leads nowhere now."""
    if match.new.find(index, reference) is not None:
        return None
    return match.old.find(match.old_index.get(index, 0), reference)


def _must_come_back(match: Matching) -> list[int]:
    """Return the lost tasks that are open or have a check, and those that another task refers to or is part of."""
    old = match.old
    lost = set(match.lost())
    if not lost:
        return []
    pending: list[int | None] = [index for index in lost if not old.tasks[index].done or old.tasks[index].check]
    for index in range(len(match.new.tasks)):
        references = match.new.references(index)
        whole = ", ".join(references)  # a title with a comma is one reference only while its task is there
        pending += [_formerly_meant(match, index, reference) for reference in (*references, whole)]
    needed = set()
    while pending:
        earlier = pending.pop()
        if earlier is not None and earlier in lost and earlier not in needed:
            needed.add(earlier)
            pending += [old.find(earlier, reference) for reference in old.references(earlier)]
            pending.append(old.entries[earlier].parent)
    return sorted(needed)


def _hold(task: Task, index: int, match: Matching, pins: Sequence[Task]) -> Task:
    """Keep what an agent may not change about a task: its check, its agent and model, and that it is required."""
    if index not in match.old_index:
        return pin(task, NO_PINS)
    earlier = match.old_index[index]
    known = pins[earlier]
    if match.new_index[earlier] != index:
        known = known._replace(check="")  # a check is about the whole task, so its earlier parts could not pass it
    task = pin(task, known)
    if not (known.optional or known.cancelled):
        return task._replace(optional=False, cancelled=False)
    return task
