"""Ralph itself carries a parallel run's ticks into the plan, so that the file never conflicts."""

from __future__ import annotations

from collections.abc import Collection

from ralph_hooks import plans
from ralph_hooks.core.errors import UsageError


def ticked(plan: plans.Plan, done: Collection[str]) -> plans.Plan:
    """The plan with these ticks and no others."""
    plan = plans.mark(plan, [task.id for task in plan.tasks if task.done and task.id not in done], False)
    return plans.mark(plan, [task.id for task in plan.tasks if not task.done and task.id in done], True)


def done_in(plan: plans.Plan) -> set[str]:
    return {task.id for task in plan.tasks if task.done}


def with_task_done(plan: plans.Plan, task_id: str, copy: plans.Plan | None, gained: int) -> plans.Plan | None:
    """Also takes in the tasks that a worker's copy gained. None if that would change tasks that others are doing."""
    if not copy or gained <= 0:
        return ticked(plan, {*done_in(plan), task_id})
    new, renamed, _ = plans.follow(plan, copy.data)
    others = {task.id for task in plan.tasks} - {task_id}
    if len(new.tasks) != len(plan.tasks) + gained or not others <= {task.id for task in new.tasks}:
        return None
    return ticked(new, {*done_in(plan), renamed.get(task_id, task_id)})


def readable(plan: plans.Plan, saved: bytes | None) -> plans.Plan | None:
    """A person's copy of the plan, unless they are half way through an edit."""
    try:
        return plans.read(saved or b"", plan.name, plan.optional_sections)
    except UsageError:
        return None
