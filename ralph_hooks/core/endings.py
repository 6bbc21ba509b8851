"""The endings of work that is not finished, with their words."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core import breaker, lifecycle
from ralph_hooks.core.model import Ending, Fault, Loop
from ralph_hooks.core.tasks import Task, required
from ralph_hooks.core.text import listed, one_line, shorten

_LONGEST_QUOTE = 300
_LONGEST_DETAIL = 4000
_MOST_PARKED_NAMED = 3


def denied(loop: Loop, tools: Sequence[str], now: float) -> Loop:
    """End a loop for its denials. Where --allowed-tools would help, `denials.with_way_out` replaces the advice."""
    cause = f"The agent keeps being denied {listed(list(tools))}"
    advice = (
        "Ralph knows no entry of --allowed-tools for that, so look at the agent's own settings or point it another "
        f"way with `{lifecycle.command(loop, 'steer')}`, and carry on with `{lifecycle.resume_command(loop)}`"
    )
    loop = loop._replace(breaker=breaker.trip(loop.breaker, "Repeated denials", now))
    return lifecycle.end(loop, "blocked", Ending(cause, advice))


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
    ending = lifecycle.resumable(loop, cause, detail_kind="parked")
    if loop.pending:
        advice = f"review its changes to the tests with `{lifecycle.command(loop, 'approve')}`, or {ending.advice}"
        ending = ending._replace(advice=advice)
    return lifecycle.end(loop, "blocked", ending, shorten(detail, _LONGEST_DETAIL))


def with_known_failures(loop: Loop) -> Loop:
    """Where only tests that failed before a loop began keep it from being done, say so, and name the way out."""
    failing = [check for check in loop.checks if not check.passed]
    if not failing or loop.settings.allow_known_failures:
        return loop
    names = [test.name for check in failing for test in check.failed_tests]
    if not all(check.failed_tests for check in failing) or not set(names) <= set(loop.failing_at_start):
        return loop
    options = f"{loop.ending.options} --allow-known-failures".lstrip()
    count = sum(check.failed_count for check in failing)
    which = "What fails"
    if count > len(names):  # a check keeps only the first few names
        which = f"At least {len(names)} of the {count:,} tests that fail"
    cause = f"{loop.ending.cause}. {which} did so before the loop too: {listed(names)}"
    advice = f"if that may stay so, carry on with `{lifecycle.resume_command(loop, options)}`"
    return lifecycle.with_ending(loop, loop.ending._replace(cause=cause, advice=advice, options=options))
