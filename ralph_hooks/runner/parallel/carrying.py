"""Ralph itself carries a parallel run's ticks into the plan, so that the file never conflicts."""

from __future__ import annotations

from collections.abc import Collection

from ralph_hooks import plans
from ralph_hooks.core.errors import UsageError


def _ticked(plan: plans.Plan, done: Collection[str]) -> plans.Plan:
    """The plan with these ticks and no others."""
    plan = plans.mark(plan, [task.id for task in plan.tasks if task.done and task.id not in done], False)
    return plans.mark(plan, [task.id for task in plan.tasks if not task.done and task.id in done], True)


def _done(plan: plans.Plan) -> set[str]:
    return {task.id for task in plan.tasks if task.done}


def _with_additions(plan: plans.Plan, edited: bytes | None) -> plans.Plan:
    """Take in the tasks that a copy has gained. Any other edit to it would change tasks that others are working on."""
    followed, ids = plans.follow(plan, edited), {task.id for task in plan.tasks}
    return followed.plan if not followed.renamed and ids < {task.id for task in followed.plan.tasks} else plan


def with_task_done(plan: plans.Plan, workers: plans.Plan, task_id: str) -> plans.Plan:
    return _ticked(_with_additions(plan, workers.data), {*_done(plan), task_id})


def recovered(plan: plans.Plan, committed: bytes | None, landed: Collection[str]) -> plans.Plan:
    """A crash may have come between a landing and our record of it."""
    return _ticked(_with_additions(plan, committed), {*_done(plan), *landed})


def ticked_copy(plan: plans.Plan, saved: bytes | None) -> bytes:
    """The user's own copy of a plan that git ignores, with our ticks and their edits."""
    try:
        theirs = plans.read(saved or b"", plan.name, plan.optional_sections)
    except UsageError:
        return saved or plan.data
    ours, ids = {task.id for task in plan.tasks}, {task.id for task in theirs.tasks}
    return plan.data if ids < ours else _ticked(theirs, _done(theirs) | _done(plan)).data
