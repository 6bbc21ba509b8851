"""The plan as a loop last accepted it, and the changes that only a person may make to that."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ralph_hooks import plans
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Event, Loop
from ralph_hooks.core.step import Step
from ralph_hooks.core.tasks import Task
from ralph_hooks.engine.control import update
from ralph_hooks.store import Store, notes
from ralph_hooks.system.files import write_atomic


class Amendment(NamedTuple):
    plan: plans.Plan
    new_checks: list[str]  # these need approval


def load(store: Store, loop: Loop) -> plans.Plan:
    return without(plans.restore(notes.PLAN.read(store, loop.id)), loop.plan.dropped)


def save(store: Store, loop_id: str, plan: plans.Plan) -> None:
    notes.PLAN.write(store, loop_id, plans.dump(plan))


def known_tasks(store: Store, loop: Loop) -> Sequence[Task]:
    if not loop.settings.plan or not notes.PLAN.read(store, loop.id):
        return ()
    return load(store, loop).tasks


def without(plan: plans.Plan, dropped: Sequence[str]) -> plans.Plan:
    """Take out the tasks that a person has dropped."""
    for task_id in dropped:
        if any(task.id == task_id for task in plan.tasks):
            with suppress(UsageError):
                plan = plans.drop(plan, task_id)
    return plan


def amendment(store: Store, loop: Loop) -> Amendment | None:
    """Take in the checks that a person has changed while the loop was stopped."""
    if loop.role != "plain":
        return None
    edited = _edited_file(store, loop)
    if not edited:
        return None
    plans.refuse_mistakes(edited)  # or a mistyped check would count as one that was taken away
    known = load(store, loop)
    as_written = plans.reread(known, known.data)
    checks_before = {task.id: task.check for task in as_written.tasks}
    changed = {task.id: task.check for task in edited.tasks if task.check != checks_before.get(task.id, "")}

    # New ticks are left for the judge.
    plan = plans.follow(known, edited.data).plan
    accepted = {task.id for task in known.tasks if task.done}
    plan = plans.mark(plan, [task.id for task in plan.tasks if task.done and task.id not in accepted], False)
    tasks = tuple(task._replace(check=changed.get(task.id, task.check)) for task in plan.tasks)
    return Amendment(plan._replace(tasks=tasks), [check for check in changed.values() if check])


def accept_rollback(store: Store, loop: Loop) -> None:
    """A rollback is a person's doing, so the tasks that it removed are not to be put back."""
    if loop.role != "plain" and not loop.origin:
        return  # a parallel run's commits stay, and with them its ticks
    edited = _edited_file(store, loop)
    if not edited:
        return
    approved = {task.id: task.check for task in load(store, loop).tasks}
    tasks = tuple(task._replace(check=approved.get(task.id, "")) for task in edited.tasks)
    save(store, loop.id, edited._replace(tasks=tasks))


def _edited_file(store: Store, loop: Loop) -> plans.Plan | None:
    """Read the plan's file, if it is sound and differs from what the loop knows."""
    if not loop.settings.plan:
        return None
    known = load(store, loop)
    try:
        saved = plans.reread(known, plans.contents(Path(loop.project, loop.settings.plan)))
    except UsageError:
        return None
    return None if saved.data == known.data else saved


def drop_task(store: Store, project: Path, file: Path, task_id: str, optional_sections: Sequence[str]) -> None:
    """Remove a task from a plan, and tell the loops that work on it."""

    def note_the_drop(loop: Loop) -> Step:
        plan = loop.plan._replace(dropped=(*loop.plan.dropped, task_id))
        return Step(loop._replace(plan=plan), (Event("task", f"Dropped with `ralph tasks drop`: {task_id}"),))

    rest = plans.drop(plans.load(file, optional_sections), task_id)
    for loop in store.loops(project):  # first, or a running loop would put the task back
        uses_the_file = bool(loop.settings.plan) and Path(loop.project, loop.settings.plan).resolve() == file.resolve()
        if uses_the_file and loop.state != "done":
            update(store, loop.id, note_the_drop)
    write_atomic(file, rest.data)
