"""Taking over a plan of which release 0.1 has finished some tasks. It gave no grades, and never tried the old code."""

from __future__ import annotations

from ralph_hooks.core.model import Grade, Loop
from ralph_hooks.engine import known_plan
from ralph_hooks.store import Store


def with_its_tasks(store: Store, loop: Loop) -> Loop:
    """Grade those tasks, so that the loop is not called proved for the sake of the later ones alone."""
    if len(loop.plan.grades) >= loop.plan.done or loop.role == "worker":
        return loop
    labels = {label for iteration in store.iterations(loop.id) for label in iteration.ticked}
    ids = {worker.plan.focus for worker in store.workers(loop.id) if worker.state == "done"}
    grades: dict[str, Grade] = {}
    for task in known_plan.known_tasks(store, loop):
        if task.done and task.id not in loop.plan.grades and (task.label in labels or task.id in ids):
            grades[task.id] = "unbroken" if loop.settings.verify or task.check else "claimed"
    if not grades:
        return loop
    loop = loop._replace(plan=loop.plan._replace(grades={**loop.plan.grades, **grades}))
    if loop.role == "lead":
        return loop
    return loop._replace(task_base=loop.tree)  # or the finished tasks' tests would prove the next
