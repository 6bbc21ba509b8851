"""Following a plan that the agent edits: what is accepted, what is put back and what stays pinned."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import listed, one_line, plural
from ralph_hooks.plans.document import Document
from ralph_hooks.plans.graph import linked
from ralph_hooks.plans.matching import Matching
from ralph_hooks.plans.plan import Plan, edited, mended, pinned, pins_of, reopened

_MOST_NOTES = 5  # of each kind that names one task


class Followed(NamedTuple):
    plan: Plan  # its `data` is what the file should hold
    renamed: dict[str, str]  # old id: new id; a task that was replaced by its parts lives on in the last
    notes: tuple[str, ...]


def follow(known: Plan, data: bytes | None) -> Followed:
    """`known` is the plan as the loop last accepted it, and `data` is what the file holds now."""
    if data == known.data:
        return Followed(known, {}, ())
    if data is None:
        return Followed(known, {}, (f"{one_line(known.name)} was deleted, so it was put back.",))
    try:
        return _follow(known, data)
    except UsageError as error:
        return Followed(known, {}, (f"The plan was put back as it was: {one_line(str(error), 400)}",))


def _follow(known: Plan, data: bytes) -> Followed:
    old, new = reopened(known), reopened(known, data)
    if new.family != old.family:
        raise UsageError(f"{known.name} was changed to another format.")
    match, notes = _matched(old, new), []
    if reverts := new.reverting(old, match.now):
        notes.append(f"Only `passes` may change, so other changes were undone in: {_labels(old, list(reverts))}.")
    if lost := _needed(match):
        notes.append(f"Put back, since only `ralph tasks drop` removes a task: {_labels(old, lost)}.")
    if reverts or lost:
        data = edited(data, new, [*reverts.values(), *new.restoring(old, lost, match.now)])
        new = reopened(known, data)
        match = _matched(old, new)
        if lost := _needed(match):
            raise UsageError(f"it had lost {_labels(old, lost)}.")

    def change(place: int, reference: str) -> list[str] | None:
        meant = _dangling(match, place, reference)
        return [new.tasks[n].id for n in match.parts.get(meant, [match.now[meant]])] if meant in match.now else None

    data, final = mended(known, data, new, change)
    pins = pins_of(known, old)
    tasks = [_held(task, place, match, pins) for place, task in enumerate(final.tasks)]
    names = ((old.tasks[index].id, tasks[place].id) for index, place in match.now.items())
    return Followed(
        known._replace(data=data, format=final.format, tasks=linked(final, tasks)),
        {before: after for before, after in names if before != after},
        (*notes, *_changes(match), *_ignored(match, tasks)),
    )


def _matched(old: Document, new: Document) -> Matching:
    match = Matching(old, new)
    if old.format == "feature-list":  # whose entries cannot be split
        for index, places in match.parts.items():
            del match.now[index]
            for place in places:
                del match.was[place]
        match.parts.clear()
    return match


def _dangling(match: Matching, place: int, reference: str) -> int:
    """The old task that a reference meant, if it leads nowhere now; or else -1."""
    if match.new.find(place, reference) is not None:
        return -1
    meant = match.old.find(match.was.get(place, 0), reference)
    return -1 if meant is None else meant


def _needed(match: Matching) -> list[int]:
    """The lost tasks that must come back: open ones, those with a check, and those that another refers to or is in."""
    old, new, lost = match.old, match.new, set(match.lost())
    if not lost:
        return []
    pending = [index for index in lost if not old.tasks[index].done or old.tasks[index].check]
    for place in range(len(new.tasks)):
        # A title with a comma is one reference only while its task is there.
        written = new.references(place)
        pending += [_dangling(match, place, reference) for reference in (*written, ", ".join(written))]
    needed = set()
    while pending:
        index = pending.pop()
        if index in lost and index not in needed:
            needed.add(index)
            pending += [found for name in old.references(index) if (found := old.find(index, name)) is not None]
            pending.append(old.entries[index].parent)
    return sorted(needed)


def _held(task: Task, place: int, match: Matching, pins: list[Task]) -> Task:
    if place not in match.was:
        return pinned(task, Task("", ""))
    known = pins[match.was[place]]
    # A check is about the whole task, so earlier parts could not pass it.
    task = pinned(task, known if match.now[match.was[place]] == place else known._replace(check=""))
    if (task.optional or task.cancelled) and not (known.optional or known.cancelled):
        return task._replace(optional=False, cancelled=False)
    return task


def _changes(match: Matching) -> Iterator[str]:
    old, new, reworded, split, added = match.old, match.new, [], dict(match.parts), []
    parents = {entry.parent for entry in old.entries}
    for place in match.added():
        whole = match.was.get(new.entries[place].parent)
        if whole is None or whole in parents or whole in match.parts:
            added.append(place)
        else:
            split.setdefault(whole, []).append(place)
    for index, place in sorted(match.now.items()):
        if index not in match.parts and old.tasks[index].title != new.tasks[place].title:
            reworded.append((index, place))
    for index, place in reworded[:_MOST_NOTES]:
        yield f"Reworded: '{_labels(old, [index])}' is now '{_labels(new, [place])}'."
    for index, places in list(split.items())[:_MOST_NOTES]:
        yield f"Split: '{_labels(old, [index])}' into {_labels(new, places)}."
    if more := len(reworded[_MOST_NOTES:]) + max(len(split) - _MOST_NOTES, 0):
        yield f"Also reworded or split: {plural(more, 'task')}."
    if added:
        yield f"Added: {_labels(new, added)}."


def _ignored(match: Matching, tasks: list[Task]) -> Iterator[str]:
    """What the file has begun to say that the loop does not obey."""
    checks, agents, excused, blank = [], [], [], Task("", "")
    for place, (says, holds) in enumerate(zip(match.new.tasks, tasks)):
        said = match.old.tasks[match.was[place]] if place in match.was else blank
        if says.check not in (holds.check, said.check) and (says.check or match.was.get(place) not in match.parts):
            checks.append(place)
        if (says.agent, says.model) not in ((holds.agent, holds.model), (said.agent, said.model)):
            agents.append(place)
        if not says.done and (says.optional, says.cancelled) not in ((x.optional, x.cancelled) for x in (holds, said)):
            excused.append(place)
    if checks:
        yield f"A check that appears or changes during the loop is not run: {_labels(match.new, checks)}."
    if agents:
        yield f"An agent or model that appears or changes during the loop is not used: {_labels(match.new, agents)}."
    if excused:
        yield f"Still required, whatever the plan now says: {_labels(match.new, excused)}."


def _labels(document: Document, indexes: list[int]) -> str:
    return listed([document.tasks[index].label for index in indexes])
