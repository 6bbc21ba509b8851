"""Finding a loop's work, and each task's part of it, as pairs of snapshots."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Iteration, Loop
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import listed, one_line
from ralph_hooks.engine import known_plan, resting
from ralph_hooks.store import Store
from ralph_hooks.store.notes import Note
from ralph_hooks.store.records import pack, unpack


class Span(NamedTuple):
    """The changes from one snapshot to another, both of which `Snapshots(home, project)` has."""

    project: Path
    before: str
    after: str


class Landing(NamedTuple):
    """One change to a parallel run's result: a task that landed, or a person's revert or rollback."""

    task: str  # its id; blank for a person's change
    before: str  # snapshots
    after: str


def _parse_landings(stored: list[dict[str, Any]] | None) -> list[Landing]:
    return [unpack(Landing, landing) for landing in stored or ()]


# A parallel run's landings, oldest first. The user's folder cannot stand in for them: it may never get the work.
LANDINGS = Note("landings", _parse_landings, lambda landings: [pack(landing) for landing in landings])
# The commit that a parallel run has landed, until its branch has it too. A crash between the two leaves it set.
UNPUBLISHED: Note[str] = Note("unpublished", lambda stored: stored or "")


def of_loop(store: Store, loop: Loop) -> Span:
    """Return all that a loop has changed."""
    if loop.role == "lead":
        if landings := LANDINGS.read(store, loop.id):
            return Span(Path(loop.project), landings[0].before, landings[-1].after)
        if not loop.plan.done:
            return Span(Path(loop.project), loop.base, loop.base)
    return Span(Path(loop.project), loop.base, loop.tree)


def of_task(store: Store, loop: Loop, task: Task) -> list[Span]:
    """Return what a loop has changed for one task, oldest first."""
    if loop.role != "lead":
        return of_tasks_in_series(store, loop, [task])
    if landings := [landing for landing in LANDINGS.read(store, loop.id) if landing.task == task.id]:
        return [Span(Path(loop.project), landing.before, landing.after) for landing in landings]
    workers = [worker for worker in store.workers(loop.id) if worker.plan.focus == task.id and worker.base]
    return [of_loop(store, worker) for worker in workers]


def iterations_of(store: Store, loop: Loop, tasks: Sequence[Task]) -> list[Iteration]:
    """List the iterations that finished one of the tasks, or were given one and finished no other."""
    labels = {task.label for task in tasks}
    found = []
    for iteration in store.iterations(loop.id, 1):
        worked_on = iteration.ticked or (iteration.task,)
        if labels.intersection(worked_on) and iteration.before and iteration.after:
            found.append(iteration)
    return found


def of_tasks_in_series(store: Store, loop: Loop, tasks: Sequence[Task]) -> list[Span]:
    """Return what a loop that is no parallel run has changed for some tasks, oldest first."""
    project = Path(loop.project)
    labels = {task.label for task in tasks}
    by_iteration: dict[int, list[Span]] = {}
    for cut in resting.CUT_SHORT.read(store, loop.id):
        if cut.task in labels:
            by_iteration.setdefault(cut.iteration, []).append(Span(project, cut.before, cut.after))
    for iteration in iterations_of(store, loop, tasks):
        by_iteration.setdefault(iteration.number, []).append(Span(project, iteration.before, iteration.after))
    return _joined([span for number in sorted(by_iteration) for span in by_iteration[number]])


def _joined(spans: Sequence[Span]) -> list[Span]:
    """Make one span of each series in which one begins where the last ended."""
    joined: list[Span] = []
    for span in spans:
        if joined and joined[-1].after == span.before:
            joined[-1] = joined[-1]._replace(after=span.after)
        else:
            joined.append(span)
    return joined


def find_task(store: Store, loop: Loop, name: str) -> Task:
    """Find the task of a loop's plan that a person means."""
    if not loop.settings.plan:
        raise UsageError(f"Loop {loop.id} has no plan, and so no tasks. A diff or a rollback takes it whole.")
    return task_named(known_plan.known_tasks(store, loop), name, loop.settings.plan)


def task_named(tasks: Sequence[Task], name: str, plan_name: str) -> Task:
    """Find a task by its id, its title, its place in the plan (from 1) or the start of its title, in that order."""
    wanted = name.strip().casefold()
    readings = (
        [task for task in tasks if task.id == name],
        [task for task in tasks if wanted in (task.id.casefold(), task.title.casefold())],
        [task for place, task in enumerate(tasks, 1) if wanted == str(place)],
        [task for task in tasks if wanted and task.title.casefold().startswith(wanted)],
    )
    for found in readings:
        if len(found) == 1:
            return found[0]
        if found:
            raise UsageError(
                f"'{one_line(name, 60)}' could be {listed([task.id for task in found])}. Give one of these."
            )
    raise UsageError(f"{plan_name} has no task '{one_line(name, 60)}'. Give a title, or a number up to {len(tasks)}.")
