"""The rules of a loop with a plan: which task is next, and when one is parked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ralph_hooks.core.evidence import Evidence
from ralph_hooks.core.lifecycle import stopped
from ralph_hooks.core.model import Breaker, Event, Loop, PlanState
from ralph_hooks.core.tasks import Task, ready, required
from ralph_hooks.core.text import listed, one_line, shorten

MOST_REFUSALS = 3


def positioned(plan: PlanState, tasks: Sequence[Task]) -> PlanState:
    still_open = {task.id for task in tasks if not task.done}
    parked = {name: why for name, why in plan.parked.items() if name in still_open}
    done = len(tasks) - len(still_open)
    current = next(iter(ready(tasks, parked)), None)
    return plan._replace(current=current, parked=parked, done=done, total=done + len(required(tasks)))


def renamed(plan: PlanState, names: Mapping[str, str]) -> PlanState:
    """Carry what is known about tasks over to their new ids."""
    current = plan.current and plan.current._replace(id=names.get(plan.current.id, plan.current.id))
    return plan._replace(
        current=current,
        focus=names.get(plan.focus, plan.focus),
        parked={names.get(name, name): why for name, why in plan.parked.items()},
        refusals={names.get(name, name): count for name, count in plan.refusals.items()},
    )


def advance(loop: Loop, evidence: Evidence, events: list[Event]) -> Loop:
    assert evidence.ticks
    ticks, current = evidence.ticks, loop.plan.current
    refusals, parking = dict(loop.plan.refusals), {}
    events += [Event("task", f"Done: {one_line(task.label)}") for task in ticks.stood[:50]]
    for task, why in ticks.refused:
        refusals[task.id] = refusals.get(task.id, 0) + 1
        if refusals[task.id] >= MOST_REFUSALS:
            parking[task.id] = f"its tick was refused {MOST_REFUSALS} times: {one_line(why.splitlines()[0])}"
    for task, why in ticks.refused[:50]:
        events.append(Event("refused", f"Tick on {one_line(task.label)} taken back: {one_line(why.splitlines()[0])}"))
    if current and evidence.signals.blocked:
        parking[current.id] = f"the agent needs a person: {one_line(evidence.signals.blocked, 500)}"
    # An agent that cannot run, or may not, is no fault of the task's.
    fault = evidence.turn.fault
    if current and loop.breaker.state == "open" and not (fault and fault.kind == "error"):
        parking.setdefault(current.id, f"it stalled: {loop.breaker.reason}")
    events += [Event("parked", f"Parked {one_line(name)}: {why}") for name, why in list(parking.items())[:50]]
    if current and current.id in parking:
        loop = loop._replace(breaker=Breaker(denials=loop.breaker.denials))

    grace = not required(ticks.tasks) and evidence.signals.exit_signal is False
    plan = loop.plan._replace(
        refusals=refusals, parked={**loop.plan.parked, **parking}, grace_used=loop.plan.grace_used or grace
    )
    return loop._replace(plan=positioned(plan, ticks.tasks))


def stuck(loop: Loop, tasks: Sequence[Task]) -> Loop | None:
    """The ending for a plan with required tasks of which none is ready."""
    left = required(tasks)
    if loop.plan.current or not left:
        return None
    parked = [f"{one_line(name, 60)} ({one_line(why, 120).rstrip('.')})" for name, why in loop.plan.parked.items()]
    cause = (
        f"No task is ready, since a person must look at {', '.join(parked[:3])}{' and more' if parked[3:] else ''}"
        if parked
        else f"No task is ready: {listed([task.label for task in left])} must wait for a cancelled task"
    )
    detail = "\n".join(f"Parked {name}: {why}" for name, why in loop.plan.parked.items())
    return stopped(loop, "blocked", cause, shorten(detail, 4000))
