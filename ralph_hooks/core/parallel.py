"""The rules that only the lead of a parallel run needs: what a stopped worker means, and how the run ends."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ralph_hooks.core import check_text, denials, endings, finishing, grades, lifecycle, limits, planning
from ralph_hooks.core.evidence import TASK_CHECKS, Finding, Verdict
from ralph_hooks.core.gates import checks, old_tests
from ralph_hooks.core.model import Ending, Loop, Pending, State
from ralph_hooks.core.tasks import Task


class Halt(NamedTuple):
    """Why no more tasks are handed out."""

    state: State
    ending: Ending


def reason_to_park(worker: Loop, agent_is_down: bool) -> str:
    """Say why an unfinished worker's task is parked. Blank if no other task would fare better, so the run halts."""
    if worker.state not in ("blocked", "stalled") or agent_is_down:
        return ""
    if worker.plan.parked:
        return next(iter(worker.plan.parked.values()))
    if worker.ending.options:  # a plain resume is not enough, so the advice matters
        return worker.ending.sentence
    return worker.ending.cause


def with_findings_of(run: Loop, worker: Loop) -> Loop:
    """Take in the changed expectations and the flaky tests that a worker has found."""
    known = {expectation.test for expectation in run.expectations}
    new = [expectation for expectation in worker.expectations if expectation.test not in known]
    return lifecycle.with_flaky(run._replace(expectations=(*run.expectations, *new)), worker.flaky)


def with_landed(run: Loop, task: Task, worker: Loop) -> Loop:
    """Take in the grade of a task that lands."""
    return grades.with_task(with_findings_of(run, worker), task.id, worker.proof or "claimed", worker.proved_by)


def with_parked(run: Loop, task: Task, worker: Loop, why: str) -> Loop:
    """Park a task. If it waits for changed tests to be approved, `ralph approve` on the run does that."""
    if worker.pending:
        run = run._replace(pending=Pending(worker.pending.test_changes))
    return denials.with_missing(run, worker.missing_tools)._replace(plan=planning.park(run.plan, task.id, why))


def with_tip_checks(run: Loop, verdict: Verdict) -> Loop:
    """Record how the checks stand at the tip. One that fails there is not green, as no later task broke it."""
    results = [each.check for each in verdict.runs()]
    failing = {check.command for check in results if not check.passed}
    green = tuple(command for command in run.green if command not in failing)
    return checks.with_green(run._replace(checks=verdict.checks, green=green), results)


def with_undone(run: Loop, task: Task, failure: Finding) -> Loop:
    """Count against a task that a later one has undone. Two that keep undoing each other end with one parked."""
    others = {task_id: grade for task_id, grade in run.plan.grades.items() if task_id != task.id}
    plan = planning.count_refusal(run.plan._replace(grades=others), task.id)
    if planning.is_refused_too_often(plan, task.id):
        plan = planning.park(plan, task.id, f"other tasks keep undoing it: {failure.summary}")
    green = tuple(command for command in run.green if command != task.check)
    return run._replace(plan=plan, green=green)


def checked_at_landing(tasks: Sequence[Task], task: Task, landed: Sequence[str]) -> list[Task]:
    """Return the plan with only the one task's check that a landing runs, so that the runs grow in step with it.

    That is the task's own or, if it has none, that of the last task to have `landed` with one. The audit runs them all.
    """
    have_checks = {each.id for each in tasks if each.check and each.done}
    chosen = next((task_id for task_id in (task.id, *reversed(landed)) if task_id in have_checks), "")
    return [each if each.id == chosen else each._replace(check="") for each in tasks]


def undone_tasks(run: Loop, audit: Verdict, landed: Collection[str]) -> list[Finding]:
    """Pick from the audit the tasks whose checks passed when they landed, and which a later task has undone."""
    failures = [failure for failure in audit.failures if failure.gate == TASK_CHECKS and failure.task_id in landed]
    return [failure for failure in failures if failure.check and failure.check.command in run.green]


def end_run(run: Loop, tasks: Sequence[Task], audit: Verdict | None, halt: Halt | None) -> Loop:
    """End a run that has nothing more to hand out. There is an `audit` only if every required task has landed."""
    if halt and halt.state == "failed":
        return lifecycle.end(run, halt.state, halt.ending)
    if audit and run.active:
        return _after_audit(run, audit)
    run = run._replace(plan=planning.positioned(run.plan, tasks))
    run = endings.no_task_ready(run, tasks) or run
    run = limits.enforce(run, run.updated)
    if halt:
        run = lifecycle.end(run, halt.state, halt.ending)
    return denials.with_way_out(lifecycle.stop(run, "paused", "The run stopped"), run.updated)


def _after_audit(run: Loop, audit: Verdict) -> Loop:
    run = finishing.record_expectations(run, audit, reason="")
    if audit.done or audit.awaits_approval:
        return finishing.finish(run, audit)
    failure = audit.failures[0]
    if failure.gate == old_tests.NAME:
        return finishing.refuse_test_changes(run, audit, failure)
    cause = f"Every task has landed, but {failure.summary}, so fix that and commit it"
    detail = ""
    if failure.check:
        detail = check_text.test_messages(failure.check) or failure.check.output
    run = lifecycle.stop(run._replace(checks=audit.checks), "blocked", cause, detail, "output")
    return endings.with_known_failures(run)


def undelivered(run: Loop, branch: str, why: str) -> Loop:
    """Add to a run's ending how to take a result that the user's branch did not get."""
    merge = f"with `git merge {branch}`"
    if run.state == "done":
        advice = f"{why}, so take the result {merge}"
    elif run.ending.advice:
        advice = f"{run.ending.advice}, or, as {why}, take what has landed {merge}"
    else:
        advice = f"as {why}, take what has landed {merge}"
    return lifecycle.with_ending(run, run.ending._replace(advice=advice))
