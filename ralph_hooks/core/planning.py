"""The rules of a loop with a plan: which ticks stand, when a task is parked, and which task is next.

A tick is the mark that says a task is done. A parked task is set aside for a person, while the others go on.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from ralph_hooks.core import claims
from ralph_hooks.core.evidence import REVIEW, Finding, Proof, Refusal, Ticks, Verdict
from ralph_hooks.core.model import Breaker, Event, Loop, PlanState
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.tasks import Task, ready, required
from ralph_hooks.core.text import one_line, plural

MOST_REFUSALS = 3
_MOST_EVENTS = 50  # of one kind, since an agent may tick thousands of tasks at once


class Advanced(NamedTuple):
    loop: Loop
    events: tuple[Event, ...]


def positioned(plan: PlanState, tasks: Sequence[Task]) -> PlanState:
    """Count the tasks, and pick the next one."""
    still_open = {task.id for task in tasks if not task.done}
    parked = {name: why for name, why in plan.parked.items() if name in still_open}
    done = len(tasks) - len(still_open)
    current = next(iter(ready(tasks, parked)), None)
    return plan._replace(current=current, parked=parked, done=done, total=done + len(required(tasks)))


def renamed(plan: PlanState, new_ids: Mapping[str, str]) -> PlanState:
    """Carry what is known about tasks over to their new ids."""

    def new_id(old: str) -> str:
        return new_ids.get(old, old)

    if plan.current:
        plan = plan._replace(current=plan.current._replace(id=new_id(plan.current.id)))
    return plan._replace(
        focus=new_id(plan.focus),
        grades={new_id(name): grade for name, grade in plan.grades.items()},
        parked={new_id(name): why for name, why in plan.parked.items()},
        refusals={new_id(name): count for name, count in plan.refusals.items()},
    )


def own_tasks(plan: PlanState, tasks: Sequence[Task]) -> Sequence[Task]:
    """Pick the tasks that a loop answers for. A worker has only one, which waits for nothing."""
    if not plan.focus:
        return tasks
    task = next((task for task in tasks if task.id == plan.focus), Task(plan.focus, plan.focus))
    return [task._replace(depends=(), optional=False)]


def with_ticks(loop: Loop, proof: Proof, tasks: Sequence[Task], done_before: Collection[str]) -> Proof:
    """Add the plan to what is being judged. A worker's promise counts as the tick of its task."""
    tasks = own_tasks(loop.plan, tasks)
    if loop.plan.focus and claims.says_done(loop, proof.signals):
        tasks = [tasks[0]._replace(done=True)]
    ticked = tuple(task for task in tasks if task.done and task.id not in done_before)
    return proof._replace(tasks=tasks, ticked=ticked)


def judge_ticks(loop: Loop, proof: Proof, findings: Sequence[Finding]) -> Ticks | None:
    """Take back the ticks that a finding speaks against. Something broken speaks against every new one."""
    if proof.tasks is None:
        return None
    against: dict[str, Finding] = {}
    for finding in findings:
        if finding.failed and finding.task_id:
            against.setdefault(finding.task_id, finding)
        elif finding.failed and finding.breaks:
            for task in proof.ticked:
                against.setdefault(task.id, finding)

    tasks = [task._replace(done=False) if task.id in against else task for task in proof.tasks]
    refused = tuple(Refusal(task, against[task.id]) for task in proof.tasks if task.id in against)
    if loop.role == "worker":
        return Ticks(tasks, (), refused)  # its task is done only once it lands
    return Ticks(tasks, tuple(task for task in proof.ticked if task.id not in against), refused)


def count_refusal(plan: PlanState, task_id: str) -> PlanState:
    """Count a tick that was taken back, or a task that did not land."""
    return plan._replace(refusals={**plan.refusals, task_id: plan.refusals.get(task_id, 0) + 1})


def is_refused_too_often(plan: PlanState, task_id: str) -> bool:
    return plan.refusals.get(task_id, 0) >= MOST_REFUSALS


def park(plan: PlanState, task_id: str, why: str) -> PlanState:
    return plan._replace(parked={**plan.parked, task_id: why})


def advance(loop: Loop, verdict: Verdict, agent_failed: bool = False) -> Advanced:
    """Take in the judged ticks, park what cannot go on, and move to the next task."""
    ticks = verdict.ticks
    assert ticks
    plan = loop.plan
    for refusal in ticks.refused:
        if refusal.finding.gate != REVIEW:
            plan = count_refusal(plan, refusal.task.id)
    parking = _reasons_to_park(loop._replace(plan=plan), verdict, agent_failed)
    for task_id, why in parking.items():
        plan = park(plan, task_id, why)
    if plan.current and plan.current.id in parking:
        loop = loop._replace(breaker=Breaker(denials=loop.breaker.denials))  # the next task starts afresh
    if not verdict.open_tasks and verdict.signals.exit_signal is False:
        plan = plan._replace(grace_used=True)
    moved_on = positioned(plan, ticks.tasks)
    is_same_task = plan.current and moved_on.current and plan.current.id == moved_on.current.id
    if not is_same_task or ticks.stood or plan.current_since is None:
        moved_on = moved_on._replace(current_since=loop.finished)
    return Advanced(loop._replace(plan=moved_on), _events(ticks, parking))


def iterations_on_task(loop: Loop) -> int:
    """Count the iterations in a row that have had the current task and finished none."""
    if loop.plan.current is None or loop.plan.current_since is None:
        return 0
    return max(loop.finished - loop.plan.current_since, 0)


def _reasons_to_park(loop: Loop, verdict: Verdict, agent_failed: bool) -> dict[str, str]:
    assert verdict.ticks
    reasons = {
        refusal.task.id: f"its tick was refused {MOST_REFUSALS} times: {_why(refusal)}"
        for refusal in verdict.ticks.refused
        if is_refused_too_often(loop.plan, refusal.task.id)
    }
    for refusal in verdict.ticks.refused:
        if refusal.finding.gate == REVIEW and refusal.finding.obstacle:
            reasons[refusal.task.id] = one_line(refusal.finding.obstacle, 2000)
    current = loop.plan.current
    if current and verdict.signals.blocked:
        reasons[current.id] = f"the agent needs a person: {one_line(verdict.signals.blocked, 500)}"
    if current and loop.breaker.state == "open" and not agent_failed:
        reasons.setdefault(current.id, f"it stalled: {loop.breaker.reason}")
    limit = loop.settings.task_iterations
    is_overdue = limit > 0 and iterations_on_task(loop) >= limit
    if current and is_overdue and not verdict.ticks.stood and not agent_failed:
        reasons.setdefault(current.id, f"it was not marked done in {plural(limit, 'iteration')}")
    return reasons


def _why(refusal: Refusal) -> str:
    """The agent is shown the check's output too, on the lines that follow."""
    return one_line(refusal.finding.feedback.partition("\n")[0])


def _events(ticks: Ticks, parking: Mapping[str, str]) -> tuple[Event, ...]:
    events = [Event("task", f"Done: {one_line(task.label)}") for task in ticks.stood[:_MOST_EVENTS]]
    for refusal in ticks.refused[:_MOST_EVENTS]:
        events.append(Event("refused", f"Tick on {one_line(refusal.task.label)} taken back: {_why(refusal)}"))
    for task_id, why in list(parking.items())[:_MOST_EVENTS]:
        events.append(Event("parked", f"Parked {one_line(task_id)}: {why}"))
    return tuple(events)
