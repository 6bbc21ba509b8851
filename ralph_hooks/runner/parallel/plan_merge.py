"""Carrying a parallel run's ticks into the plan. Ralph does it, and not git, so that the file never conflicts."""

from __future__ import annotations

from collections.abc import Collection

from ralph_hooks import plans
from ralph_hooks.core.errors import UsageError


def done_in(plan: plans.Plan) -> set[str]:
    """Return the ids of the ticked tasks."""
    return {task.id for task in plan.tasks if task.done}


def ticked(plan: plans.Plan, done: Collection[str]) -> plans.Plan:
    """Return the plan with these ticks and no others."""
    to_reopen = [task.id for task in plan.tasks if task.done and task.id not in done]
    plan = plans.mark(plan, to_reopen, False)
    to_tick = [task.id for task in plan.tasks if not task.done and task.id in done]
    return plans.mark(plan, to_tick, True)


def with_task_done(plan: plans.Plan, task_id: str, copy: plans.Plan | None, gained: int) -> plans.Plan | None:
    """Tick a task, and take in the `gained` tasks that its worker added to its own `copy` of the plan.

    Returns None if that would change tasks that others are doing.
    """
    if not copy or gained <= 0:
        return ticked(plan, done_in(plan) | {task_id})

    merged, renamed, _ = plans.follow(plan, copy.data)
    if len(merged.tasks) != len(plan.tasks) + gained:
        return None
    others = {task.id for task in plan.tasks if task.id != task_id}
    if not others.issubset(task.id for task in merged.tasks):
        return None
    return ticked(merged, done_in(plan) | {renamed.get(task_id, task_id)})


def readable(plan: plans.Plan, saved: bytes | None) -> plans.Plan | None:
    """Read a person's copy of the plan. Returns None if they are half way through an edit."""
    try:
        return plans.reread(plan, saved or b"")
    except UsageError:
        return None
