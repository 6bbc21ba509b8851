"""Does each ticked task pass its own check?"""

from __future__ import annotations

from ralph_hooks.core import check_text
from ralph_hooks.core.evidence import TASK_CHECKS, Finding, Proof, Verdict
from ralph_hooks.core.gates import checks
from ralph_hooks.core.model import Loop
from ralph_hooks.core.tasks import Task

NAME = TASK_CHECKS


def examine(loop: Loop, proof: Proof, verdict: Verdict) -> list[Finding]:
    if verdict.ticks is None:
        return [Finding(NAME, "waived", proof.tree, "there is no plan")]
    if verdict.breakages:
        return []  # that takes back every new tick already

    findings = [_of_new_tick(loop, proof, task) for task in proof.ticked]
    if any(finding.failed for finding in findings):
        return findings

    # A later task may have undone an earlier one.
    looks_finished = not verdict.open_tasks and not verdict.failures
    if looks_finished or proof.occasion == "landing":
        new = {task.id for task in proof.ticked}
        earlier = [task for task in verdict.ticks.tasks if task.done and task.check and task.id not in new]
        findings += [_of_earlier_task(loop, proof, task) for task in earlier]
    return findings or [Finding(NAME, "waived", proof.tree, "no finished task has a check")]


def _of_new_tick(loop: Loop, proof: Proof, task: Task) -> Finding:
    current = loop.plan.current
    if proof.signals.blocked and current and current.id == task.id:
        why = "the same reply says that it is blocked"
        return Finding(NAME, "failed", proof.tree, why, task_id=task.id, feedback=f"{why}.")
    if not task.check:
        return Finding(NAME, "waived", proof.tree, "it has no check", task_id=task.id)
    return _of_own_check(loop, proof, task)


def _of_earlier_task(loop: Loop, proof: Proof, task: Task) -> Finding:
    finding = _of_own_check(loop, proof, task)
    if finding.failed and proof.occasion == "landing" and task.check not in loop.green:
        return finding._replace(status="waived", summary=f"{finding.summary}, but has never passed")
    return finding


def _of_own_check(loop: Loop, proof: Proof, task: Task) -> Finding:
    run = proof.run(task.check)
    if set(run.tests("failed")) - set(loop.flaky):
        run = proof.run_twice(task.check)
    finding = Finding(NAME, "passed", proof.tree, check_text.result(run.check), run, task_id=task.id)
    if run.check.passed:
        return finding
    if checks.fails_only_on_flaky_tests(loop, run):
        return finding._replace(status="waived")
    return finding._replace(status="failed", feedback=f"its check {check_text.failure(run.check)}")
