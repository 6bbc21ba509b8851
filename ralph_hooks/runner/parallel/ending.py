"""How a parallel run ends, and what it says then."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core import feedback, lifecycle, planning, rules
from ralph_hooks.core.evidence import Evidence, Guard, Ticks, proves_done
from ralph_hooks.core.model import Check, Loop, State, Turn
from ralph_hooks.core.signals import Signals
from ralph_hooks.core.tasks import Task, required

Halt = tuple[State, str]  # why no more tasks are handed out


def cause(reason: str) -> str:
    """An ending's reason, without the plain advice to resume."""
    return reason.removesuffix("; carry on with `ralph resume`.").rstrip(".")


def ended(run: Loop, tasks: Sequence[Task], checks: Sequence[Check], guard: Guard | None, halt: Halt | None) -> Loop:
    """`checks` are those of the tip, the finished tasks' own included."""
    if halt and halt[0] == "failed":
        return lifecycle.ended(run, *halt)
    if not required(tasks) and (failed := [check for check in checks if not check.passed]):
        why = f"Every task has landed, but {feedback.verdict(failed[0])}, so mend that and commit it"
        return lifecycle.stopped(run, "blocked", why, failed[0].output)
    if guard:
        return rules.for_review(run, guard)
    evidence = Evidence(Turn(), Signals(), run.updated, run.checks, ticks=Ticks(tasks))
    if run.active and proves_done(run, evidence):
        return rules.finish(run, evidence)
    run = planning.stuck(run._replace(plan=planning.positioned(run.plan, tasks)), tasks) or run
    run = lifecycle.enforce_limits(run, run.updated)
    return lifecycle.ended(run, *halt) if halt else lifecycle.stopped(run, "paused", "The run stopped")


def undelivered(run: Loop, branch: str, why: str) -> Loop:
    """Say in the same sentence how to take a result that the user's branch did not get."""
    if run.state == "done":
        lead = f"{run.reason.rpartition('; ')[0]}; {why}, so take the result"
    else:
        lead = f"{run.reason.rstrip('.')}, or, as {why}, take what has landed"
    return run._replace(reason=f"{lead} with `git merge {branch}`.")
