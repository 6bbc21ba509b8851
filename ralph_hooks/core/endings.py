"""The endings that follow from a verdict, with their words."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core import breaker, lifecycle
from ralph_hooks.core.evidence import Finding, Verdict
from ralph_hooks.core.model import Breaker, Ending, Fault, Loop
from ralph_hooks.core.tasks import Task, required
from ralph_hooks.core.text import listed, one_line, plural, shorten

_LONGEST_QUOTE = 300
_LONGEST_DETAIL = 4000
_MOST_PARKED_NAMED = 3


def done(loop: Loop, verdict: Verdict) -> Loop:
    tasks = verdict.ticks.tasks if verdict.ticks else ()
    verified = bool(verdict.passed_checks()) and all(check.passed for check in verdict.checks)
    if verified:
        cause = f"Verified: every check passes{_reservation(loop, verdict, tasks)}"
    elif verdict.checks:
        cause = "The agent claims done, but it is not verified, as a check that failed before still fails"
    else:
        cause = "The agent claims done, but it is not verified, as there is no --verify check"

    ending = Ending(cause, "review the work with `ralph diff`")
    detail = ""
    if left := [task.label for task in tasks if task.optional and not task.done]:
        detail = f"Optional tasks left undone: {listed(left, 20)}."
        ending = ending._replace(detail_kind="note")
    return lifecycle.end(loop._replace(verified=verified, feedback=(), breaker=Breaker()), "done", ending, detail)


def _reservation(loop: Loop, verdict: Verdict, tasks: Sequence[Task]) -> str:
    checked = [task for task in tasks if task.done and task.check]
    unchecked = [task for task in tasks if task.done and not task.check]
    if loop.passed_before and not checked:
        return ", though they already passed before the loop"
    if loop.passed_before and unchecked:
        return ", though the --verify checks already passed before the loop"
    if unchecked and not verdict.checks:
        return f", though no check covers {plural(len(unchecked), 'task')}"
    return ""


def tests_changed(loop: Loop, guard: Finding) -> Loop:
    """End a loop whose pass depends on changed tests."""
    files = listed(guard.files)
    if guard.obstacle:
        cause = f"The tests changed ({files}) and cannot be checked while {guard.obstacle}"
        return lifecycle.stop(loop, "blocked", cause, guard.diff, "diff")
    option = "--allow-test-changes"
    cause = f"The checks pass only with the agent's changes to {files}"
    advice = f"review the diff, and if the changes are right, run `{lifecycle.resume_command(loop, option)}`"
    return lifecycle.end(loop, "blocked", Ending(cause, advice, option, "diff"), guard.diff)


def denied(loop: Loop, tools: Sequence[str], now: float) -> Loop:
    option = "--allowed-tools LIST"
    cause = f"The agent keeps being denied {listed(list(tools))}"
    advice = (
        f"allow it with `{lifecycle.resume_command(loop, option)}`, or with ALLOWED_TOOLS in .ralphrc for later runs"
    )
    loop = loop._replace(breaker=breaker.trip(loop.breaker, "Repeated denials", now))
    return lifecycle.end(loop, "blocked", Ending(cause, advice, option))


def agent_blocked(loop: Loop, why: str) -> Loop:
    cause = f'The agent needs a person: "{one_line(why, _LONGEST_QUOTE)}"'
    if len(why) > _LONGEST_QUOTE:
        return lifecycle.stop(loop, "blocked", cause, why[:_LONGEST_DETAIL], "note")
    return lifecycle.stop(loop, "blocked", cause)


def stalled(loop: Loop, fault: Fault | None) -> Loop:
    if fault:
        return lifecycle.stop(loop, "stalled", loop.breaker.reason, fault.text, "output")
    return lifecycle.stop(loop, "stalled", loop.breaker.reason)


def no_task_ready(loop: Loop, tasks: Sequence[Task]) -> Loop | None:
    """End a loop whose plan has required tasks, if none of them is ready."""
    left = required(tasks)
    parked = loop.plan.parked
    if loop.plan.current or not left:
        return None
    if not parked:
        waiting = listed([task.label for task in left])
        return lifecycle.stop(loop, "blocked", f"No task is ready: {waiting} must wait for a cancelled task")

    named = [f"{one_line(name, 60)} ({one_line(why, 120).rstrip('.')})" for name, why in parked.items()]
    cause = f"No task is ready, since a person must look at {', '.join(named[:_MOST_PARKED_NAMED])}"
    if len(named) > _MOST_PARKED_NAMED:
        cause += " and more"
    detail = "\n".join(f"Parked {name}: {why}" for name, why in parked.items())
    return lifecycle.stop(loop, "blocked", cause, shorten(detail, _LONGEST_DETAIL), "parked")
