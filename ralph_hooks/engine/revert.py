"""Taking one task's changes out of a loop's work, and reopening the task."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ralph_hooks import plans
from ralph_hooks.core import lifecycle, planning
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Check, Event, Loop
from ralph_hooks.core.step import Step
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import listed, one_line
from ralph_hooks.engine import known_plan, test_record, work, workplace
from ralph_hooks.engine.checkout import Checkout, sandbox_of
from ralph_hooks.engine.control import update
from ralph_hooks.engine.recovery import end_survivors, recover
from ralph_hooks.engine.sharing import require_alone
from ralph_hooks.store import Store, notes
from ralph_hooks.store.records import pack, unpack
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.workspace import undoing
from ralph_hooks.workspace.restore import restore

_MOST_FILES_NAMED = 20
# The loop's records as they were before a revert, by the name of the snapshot that undoes it.
_BEFORE_REVERT: notes.Note[dict[str, Any] | None] = notes.Note("revert", lambda stored: stored)


class Conflict(UsageError):
    """Later changes are in the way of a revert. Nothing has been changed."""

    exit_code = 1


class Reverted(NamedTuple):
    changed: list[str]
    left: list[str]  # files that no snapshot holds, which therefore stay
    reopened: list[Task]
    dependents: list[Task]  # finished tasks that depend on those
    checks: tuple[Check, ...]  # afterwards
    undo: str  # the name of the snapshot that undoes it
    is_committed: bool


def require_revertible(store: Store, loop: Loop, task: Task) -> None:
    """Refuse a revert that cannot be done, before anybody is asked about it."""
    if loop.active:
        raise UsageError(f"Loop {loop.id} is still {loop.state}. Run `ralph pause` first, or wait for it to end.")
    if not workplace.is_on_branch(loop):
        require_alone(store, loop, "A revert")
    if sandbox := sandbox_of(loop):  # for the checks that follow
        sandbox.require_usable()
    _spans(store, loop, _with_sub_tasks(known_plan.known_tasks(store, loop), task))


def revert(store: Store, loop: Loop, task: Task) -> Reverted:
    """Revert a task wherever the loop's work is. A conflict raises Conflict."""
    require_revertible(store, loop, task)
    tasks = known_plan.known_tasks(store, loop)
    reverted = _with_sub_tasks(tasks, task)
    spans = _spans(store, loop, reverted)
    if loop.state == "paused":
        end_survivors(store, loop)

    with workplace.opened(store, loop, workplace.is_on_branch(loop)) as place:
        checkout = Checkout(store, place.loop)
        recover(store, checkout.project, timeout=10)
        reopened = [each for each in (*reverted, *_parents(tasks, task)) if each.done]
        with checkout.snapshots.exclusive(10):
            now = checkout.take()
            target = _without(checkout, now, spans, task)
            undo = checkout.save(now, f"before the revert of {one_line(task.label, 60)}")
            place.note_snapshot(store, undo)
            # The records first, so that a crash never leaves a loop that reads as done without the task's work.
            _reopen(store, loop, task, reopened, undo)
            _untick_in_file(checkout, reopened)
            restored = restore(checkout.snapshots, target, _already_saved, checkout.snapshots.differences(now, target))
            _record_files(checkout, loop, now, undo)
        place.commit(f'Revert "{one_line(task.label, 63)}"')

        still_done = [each for each in tasks if each.done and each not in reopened]
        own_checks = [each.check for each in still_done if each.check]
        checks = place.run_checks(list(dict.fromkeys([*loop.settings.verify, *own_checks])))
    update(store, loop.id, lambda now: _with_checks(now, checks))
    reopened_ids = {each.id for each in reopened}
    dependents = [each for each in still_done if reopened_ids.intersection(each.depends)]
    return Reverted(restored.changed, restored.left, reopened, dependents, checks, undo, place.branch is not None)


def _already_saved(tree: str) -> None:
    pass


def _with_sub_tasks(tasks: Sequence[Task], task: Task) -> list[Task]:
    found = [task]
    for parent in found:
        found += [each for each in tasks if each.parent == parent.id]
    return found


def _parents(tasks: Sequence[Task], task: Task) -> list[Task]:
    parent = next((each for each in tasks if each.id == task.parent), None)
    if not parent:
        return []
    return [parent, *_parents(tasks, parent)]


def _spans(store: Store, loop: Loop, tasks: Sequence[Task]) -> list[work.Span]:
    """Find the changes that were made for a task and its sub-tasks, or say why they cannot be reverted."""
    label = one_line(tasks[0].label, 80)
    if loop.role == "lead":
        ids = {task.id for task in tasks}
        landings = [landing for landing in work.LANDINGS.read(store, loop.id) if landing.task in ids]
        spans = [work.Span(Path(loop.project), landing.before, landing.after) for landing in landings]
    else:
        related = {task.label for task in (*tasks, *_parents(known_plan.known_tasks(store, loop), tasks[0]))}
        for iteration in work.iterations_of(store, loop, tasks):
            if others := [name for name in iteration.ticked if name not in related]:
                raise UsageError(
                    f"Iteration {iteration.number} finished both '{label}' and {listed(others)}, so their changes "
                    f"cannot be told apart. `ralph diff {iteration.number}` shows them, for you to take out by hand."
                )
        spans = work.of_tasks_in_series(store, loop, tasks)
    if not spans:
        raise UsageError(
            f"Loop {loop.id} has no work of '{label}' to revert. If an earlier loop did that task, name it with "
            "--loop; `ralph status` lists the loops."
        )
    return spans


def _without(checkout: Checkout, now: str, spans: Sequence[work.Span], task: Task) -> str:
    """Return the snapshot `now` without a task's changes. The plan and the checks' own output stay as they are."""
    leaving = {checkout.loop.settings.plan, *checkout.loop.artefacts}
    undone = undoing.undo(checkout.snapshots, now, [(span.before, span.after) for span in spans], leaving)
    if undone.conflicts:
        raise Conflict(
            f"'{one_line(task.label, 80)}' cannot be reverted, because later changes conflict with it in "
            f"{listed(undone.conflicts, _MOST_FILES_NAMED)}. Nothing was changed. "
            "Revert the later tasks first, or edit those files by hand."
        )
    return undone.tree


def _reopen(store: Store, loop: Loop, task: Task, reopened: Sequence[Task], undo: str) -> None:
    """Untick the tasks in the store, and make the loop one that can be resumed."""
    label = one_line(task.label, 80)

    def reopen(now: Loop) -> Step:
        if now.active:
            raise UsageError(f"Loop {now.id} has just been resumed. Run `ralph pause` first.")
        before = {"loop": pack(now), "plan": notes.PLAN.read(store, now.id)}
        _BEFORE_REVERT.of(undo).write(store, now.id, {**before, "result": work.of_loop(store, now).after})
        plan = plans.mark(known_plan.load(store, now), [each.id for each in reopened], False)
        known_plan.save(store, now.id, plan)
        test_record.forget_green(store, now.id)
        was_finished = now.state == "done" or now.pending is not None
        now = _without_grades(now._replace(plan=planning.positioned(now.plan, plan.tasks)), reopened)
        if was_finished:
            ending = lifecycle.resumable(now, f"'{label}' was reverted")
            now = lifecycle.with_ending(now, ending)._replace(state="paused", detail="")
        return Step(now, (Event("rollback", f"Reverted {label}; snapshot {undo} undoes that."),))

    update(store, loop.id, reopen)


def _without_grades(loop: Loop, reopened: Sequence[Task]) -> Loop:
    """Forget what was found about files that are now gone: the tasks' grades, the loop's, and what awaits approval."""
    ids = {task.id for task in reopened}
    grades = {task_id: grade for task_id, grade in loop.plan.grades.items() if task_id not in ids}
    return loop._replace(plan=loop.plan._replace(grades=grades), verified=False, proof=None, proved_by=(), pending=None)


def _untick_in_file(checkout: Checkout, reopened: Sequence[Task]) -> None:
    """Take the ticks out of the plan's file, and leave whatever else a person has written there."""
    file = checkout.project / checkout.loop.settings.plan
    if data := read_if_present(file):
        known = known_plan.load(checkout.store, checkout.loop)
        renamed = plans.follow(known, data).renamed
        ids = {renamed.get(task.id, task.id) for task in reopened}
        plan = plans.read(data, known.name, known.optional_sections)
        write_atomic(file, plans.mark(plan, [task.id for task in plan.tasks if task.id in ids], False).data)


def _record_files(checkout: Checkout, loop: Loop, before: str, undo: str) -> None:
    """Take the revert's changes, and none of a person's, into what counts as the loop's work."""
    store = checkout.store
    after = checkout.take()
    result = checkout.snapshots.grafted(work.of_loop(store, loop).after, before, after)
    checkout.snapshots.keep(loop.id, f"reverted-{undo}", result)
    _set_result(store, loop, result)
    if loop.task_base:  # or the next task would be blamed for the tests that went with this one
        task_base = checkout.snapshots.grafted(loop.task_base, before, after)
        checkout.snapshots.keep(loop.id, f"task-{undo}", task_base)
        update(store, loop.id, lambda now: now._replace(task_base=task_base))


def _set_result(store: Store, loop: Loop, result: str) -> None:
    if loop.role != "lead":
        update(store, loop.id, lambda now: now._replace(tree=result))
        return
    landings = work.LANDINGS.read(store, loop.id)
    work.LANDINGS.write(store, loop.id, [*landings, work.Landing("", landings[-1].after, result)])


def _with_checks(loop: Loop, checks: Sequence[Check]) -> Loop:
    """Record the checks' results. The next task is not to blame for one that the revert has broken."""
    failing = {check.command for check in checks if not check.passed}
    green = tuple(command for command in loop.green if command not in failing)
    return loop._replace(checks=tuple(checks[: len(loop.settings.verify)]), green=green)


def undo_records(store: Store, loop: Loop, snapshot: str) -> bool:
    """After a rollback to the snapshot that undoes a revert, put the loop's records back too, and say if it did.

    They stay if the loop has been resumed since.
    """
    with store.transaction():
        before = _BEFORE_REVERT.of(snapshot).read(store, loop.id)
        if not before or before["loop"]["epoch"] != loop.epoch:
            return False
        notes.PLAN.write(store, loop.id, before["plan"])
        update(store, loop.id, lambda now: unpack(Loop, before["loop"])._replace(queued_steering=now.queued_steering))
        _set_result(store, loop, before["result"])
    return True
