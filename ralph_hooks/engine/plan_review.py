"""A loop's plan file: following the agent's edits, and judging its ticks."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_hooks.core import feedback, planning
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.evidence import Ticks, broken, failing, says_done
from ralph_hooks.core.model import Check, Event, Loop
from ralph_hooks.core.rules import Step
from ralph_hooks.core.signals import Signals
from ralph_hooks.core.tasks import Task, required
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.engine.control import update
from ralph_hooks.store import Store
from ralph_hooks.system.files import write_atomic

if TYPE_CHECKING:
    from ralph_hooks.plans import Plan

# `plans` is imported where it is used: every hook loads this module, and most loops have no plan.


def known_plan(store: Store, loop: Loop) -> Plan:
    """The plan as the loop last accepted it."""
    from ralph_hooks import plans

    return without(plans.restore(store.note(loop.id, "plan")), loop.plan.dropped)


def remember(store: Store, loop_id: str, plan: Plan) -> None:
    from ralph_hooks import plans

    store.set_note(loop_id, "plan", plans.dump(plan))


def without(plan: Plan, dropped: Sequence[str]) -> Plan:
    from ralph_hooks import plans

    for task_id in dropped:
        if any(task.id == task_id for task in plan.tasks):
            with suppress(UsageError):
                plan = plans.drop(plan, task_id)
    return plan


def known_tasks(store: Store, loop: Loop) -> Sequence[Task]:
    return known_plan(store, loop).tasks if loop.settings.plan and store.note(loop.id, "plan") else ()


def as_it_is_now(store: Store, loop: Loop) -> tuple[Plan, Plan] | None:
    """The plan as the loop knows it, and as its file now reads, where the two differ and the file is sound."""
    from ralph_hooks import plans

    if loop.settings.plan and not (loop.settings.parallel or loop.parent):
        known = known_plan(store, loop)
        with suppress(UsageError):
            saved = plans.load(Path(loop.project, loop.settings.plan), known.optional_sections)
            return (known, saved) if saved.data != known.data else None
    return None


def with_amended_checks(known: Plan, saved: Plan) -> tuple[Plan, list[str]]:
    """Take the checks that a person has changed while the loop was stopped. Returns those that need approval too."""
    from ralph_hooks import plans

    before = {task.id: task.check for task in plans.read(known.data, known.name, known.optional_sections).tasks}
    changed = {task.id: task.check for task in saved.tasks if task.check != before.get(task.id, "")}
    followed = plans.follow(known, saved.data).plan
    done = {task.id for task in known.tasks if task.done}
    followed = plans.mark(followed, [task.id for task in followed.tasks if task.done and task.id not in done], False)
    tasks = tuple(task._replace(check=changed.get(task.id, task.check)) for task in followed.tasks)
    return followed._replace(tasks=tasks), [check for check in changed.values() if check]


def rolled_back(store: Store, loop: Loop) -> None:
    """A rollback is a person's doing, so the tasks that it removed are not to be put back."""
    if found := as_it_is_now(store, loop):
        known, saved = found
        pins = {task.id: task.check for task in known.tasks}
        tasks = tuple(task._replace(check=pins.get(task.id, "")) for task in saved.tasks)
        remember(store, loop.id, saved._replace(tasks=tasks))


def drop_task(store: Store, project: Path, plan: Path, task_id: str, optional_sections: Sequence[str]) -> None:
    from ralph_hooks import plans

    def told(loop: Loop) -> Step:
        state = loop.plan._replace(dropped=(*loop.plan.dropped, task_id))
        return Step(loop._replace(plan=state), (Event("task", f"Dropped with `ralph tasks drop`: {task_id}"),))

    rest = plans.drop(plans.load(plan, optional_sections), task_id)
    for loop in store.loops(project):  # first, or a running loop would put the task back
        if loop.state != "done" and loop.settings.plan and (project / loop.settings.plan).resolve() == plan.resolve():
            update(store, loop.id, told)
    write_atomic(plan, rest.data)


class PlanReview:
    """One iteration's look at the plan."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout, self.file = checkout, checkout.project / checkout.loop.settings.plan
        self.plan = self.known = known_plan(checkout.store, checkout.loop)
        self.accepted = {task.id for task in self.plan.tasks if task.done}
        self.state, self.renamed, self.notes = checkout.loop.plan, dict[str, str](), list[str]()
        self.results: dict[str, Check] = {}

    def _saved(self) -> bytes | None:
        from ralph_hooks import plans

        return plans.contents(self.file) if self.file.is_file() else None

    def follow(self) -> None:
        """Take in the file's changes, and put back what may not go."""
        from ralph_hooks import plans

        data = self._saved()
        dropped = (self.checkout.store.find(self.checkout.loop.id) or self.checkout.loop).plan.dropped
        followed = plans.follow(without(self.plan, dropped) if data != self.plan.data else self.plan, data)
        self.plan, names = followed.plan, followed.renamed
        self.accepted = {names.get(name, name) for name in self.accepted}
        self.state, self.renamed = planning.renamed(self.state, names), {**self.renamed, **names}
        self.notes += followed.notes
        if data != self.plan.data:
            if data is not None:
                self.notes.append(f"The plan was mended; what it held is in {self._set_aside(data)}.")
            write_atomic(self.file, self.plan.data)

    def _set_aside(self, data: bytes) -> str:
        checkout = self.checkout
        if checkout.loop.base and checkout.loop.settings.plan in checkout.steering_files:
            return f"snapshot {checkout.save(checkout.take(), 'before the plan was mended')}"
        copy = checkout.snapshots.folder / f"plan-{checkout.loop.id}-{time.time_ns()}{self.file.suffix}"
        write_atomic(copy, data)
        return str(copy)

    def tasks(self) -> Sequence[Task]:
        """A worker sees only its own task."""
        if not (focus := self.state.focus):
            return self.plan.tasks
        task = next((task for task in self.plan.tasks if task.id == focus), Task(focus, focus))
        return [task._replace(depends=(), optional=False)]

    def new_ticks(self) -> list[Task]:
        return [task for task in self.tasks() if task.done and task.id not in self.accepted]

    def judge(self, checks: Sequence[Check], signals: Signals) -> Ticks:
        loop, tasks = self.checkout.loop, self.tasks()
        if self.state.focus and says_done(loop, signals):
            tasks = [tasks[0]._replace(done=True)]
        regressed, current = broken(loop, checks), self.state.current
        ticked, refused = [task for task in tasks if task.done and task.id not in self.accepted], {}
        for task in ticked:
            if signals.blocked and current and task.id == current.id:
                refused[task.id] = "the same reply says that it is blocked."
            elif regressed:
                refused[task.id] = f"it passed before, but now {feedback.verdict(regressed[0])}."
            elif why := self._own_failure(task):
                refused[task.id] = why
        if not (refused or required(tasks) or failing(loop, checks)):
            # The plan looks finished, but a later task may have undone an earlier one.
            refused = {task.id: why for task in tasks if task.done and (why := self._own_failure(task))}
        if refused:
            self._take_back(set(refused))
        return Ticks(
            [task._replace(done=False) if task.id in refused else task for task in tasks],
            () if self.state.focus else tuple(task for task in ticked if task.id not in refused),  # done once it lands
            tuple((task, refused[task.id]) for task in tasks if task.id in refused),
        )

    def _own_failure(self, task: Task) -> str:
        if not task.check:
            return ""
        if task.check not in self.results:
            self.results[task.check] = self.checkout.shell.run(task.check)
        result = self.results[task.check]
        return "" if result.passed else f"its check {feedback.failure(result)}"

    def _take_back(self, ids: set[str]) -> None:
        from ralph_hooks import plans

        def unmarked(plan: Plan) -> Plan:
            return plans.mark(plan, [task.id for task in plan.tasks if task.done and task.id in ids], False)

        # A person may have edited the file while the checks ran. That stays, for the next iteration to take in.
        data = self._saved()
        write_atomic(self.file, unmarked(self.plan if data == self.plan.data else self._as_saved(data)).data)
        self.plan = unmarked(self.plan)

    def _as_saved(self, data: bytes | None) -> Plan:
        from ralph_hooks import plans

        with suppress(UsageError):
            return plans.read(data or b"", self.plan.name, self.plan.optional_sections)
        return self.plan

    def forget(self) -> Ticks:
        """The iteration was reverted, and its edits to the plan with it."""
        self.plan, self.state, self.renamed, self.notes = self.known, self.checkout.loop.plan, {}, []
        write_atomic(self.file, self.plan.data)
        return Ticks(self.tasks())

    def record(self) -> None:
        if self.plan != self.known:
            remember(self.checkout.store, self.checkout.loop.id, self.plan)
