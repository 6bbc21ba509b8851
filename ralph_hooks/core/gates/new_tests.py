"""The proof: does a test or a check that passes now fail on the code as it was?

The answer is a grade, for each tick that stands or for the claim. Only --require-proof makes it a reason to refuse.
"""

from __future__ import annotations

from typing import NamedTuple

from ralph_hooks.core.evidence import Comparison, Finding, Proof, Verdict
from ralph_hooks.core.model import Grade, Loop
from ralph_hooks.core.runs import Run
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import listed, one_line

NAME = "new tests"


class _Graded(NamedTuple):
    grade: Grade
    summary: str
    proved_by: tuple[str, ...] = ()
    worth_asking: bool = False  # a test could raise the grade, or the agent should say why it did nothing
    flaky: tuple[str, ...] = ()


def examine(loop: Loop, proof: Proof, verdict: Verdict) -> list[Finding]:
    if proof.occasion == "landing":
        return []  # its worker has graded the task
    tasks = _tasks_to_grade(verdict)
    if tasks:
        return _of_tasks(loop, proof, verdict, tasks)
    if not verdict.claim_holds:
        return []
    if loop.plan.grades and not _proof_is_gone(loop, proof, verdict.runs()):
        return [Finding(NAME, "waived", proof.tree, "each task has its grade")]
    return [_finding(loop, proof, verdict.runs(), None, True)]


def _of_tasks(loop: Loop, proof: Proof, verdict: Verdict, tasks: list[Task]) -> list[Finding]:
    # There is a finding for each tick, and an agent may tick thousands at once.
    with_runs = verdict._replace(findings=tuple(finding for finding in verdict.findings if finding.run))
    return [
        _finding(loop, proof, with_runs.runs(task.id), task, _is_the_assignment(loop, task, tasks)) for task in tasks
    ]


def _proof_is_gone(loop: Loop, proof: Proof, runs: list[Run]) -> bool:
    """Whether what proved the tasks has been taken out since their ticks, so that the work must be graded anew."""
    if not loop.proved_by:
        return False
    if not proof.compare(loop.old_tree).anything:
        return True
    if not any(run.results.outcomes for run in runs):
        return False  # an exit code does not say which tests ran
    passing = {test for run in runs for test in run.tests("passed")}
    passing.update(_name_of(run) for run in runs if run.check.passed)
    return passing.isdisjoint(loop.proved_by)


def _name_of(run: Run) -> str:
    return f"`{one_line(run.check.command, 90)}`"


def _tasks_to_grade(verdict: Verdict) -> list[Task]:
    """A parent's work is that of its sub-tasks, so only a check of its own gives it a grade."""
    if not verdict.ticks or not verdict.ticks.stood:
        return []
    parents = {task.parent for task in verdict.ticks.tasks}
    return [task for task in verdict.ticks.stood if task.check or task.id not in parents]


def _finding(loop: Loop, proof: Proof, runs: list[Run], task: Task | None, is_assigned: bool) -> Finding:
    graded = _grade(loop, proof, runs, task, is_assigned)
    finding = Finding(
        NAME,
        "passed",
        proof.tree,
        graded.summary,
        task_id=task.id if task else "",
        grade=graded.grade,
        tests=graded.proved_by,
        flaky=graded.flaky,
    )
    if graded.grade == "proved":
        return finding
    if loop.settings.require_proof:
        summary = f"--require-proof is given, and {graded.summary}"
        request = f"{summary}. Add a test that fails on the old code and passes on yours."
        return finding._replace(status="failed", summary=summary, feedback=request, send_back="proof")
    if graded.worth_asking:
        return finding._replace(status="waived", feedback=_request(graded), send_back="proof")
    return finding._replace(status="waived")


def _request(graded: _Graded) -> str:
    return (
        f"Nothing shows yet that the work is done: {graded.summary}. Finish whatever is left, and add a test that "
        "fails on the old code and passes on yours. If no test applies, say why in a sentence. You are asked only once."
    )


def _grade(loop: Loop, proof: Proof, runs: list[Run], task: Task | None, is_assigned: bool) -> _Graded:
    if not runs:
        return _Graded("claimed", "there is no check")
    if not loop.base:
        return _without_proof(runs, "there are no snapshots of the old code")
    base = loop.task_tree if task else loop.old_tree
    changes = proof.compare(base)
    if not changes.anything:
        return _Graded("claimed", "no file has changed", worth_asking=True)
    if changes.shared_with:
        return _without_proof(runs, f"the old code cannot be tried while loop {changes.shared_with} shares the folder")
    if task and not is_assigned:
        # One test must not prove every box that was ticked with it.
        if not task.check:
            return _without_proof(runs, "it was ticked together with another task")
        runs = [run for run in runs if run.check.command == task.check]
    return _look_for_proof(loop, proof, runs, changes, base)


def _is_the_assignment(loop: Loop, task: Task, ticked: list[Task]) -> bool:
    return len(ticked) == 1 or (loop.plan.current is not None and loop.plan.current.id == task.id)


def _look_for_proof(loop: Loop, proof: Proof, runs: list[Run], changes: Comparison, base: str) -> _Graded:
    flaky: list[str] = []
    for run in runs:
        if not _may_prove(proof, run, changes, base):
            continue
        old = proof.run(run.check.command, "old code", base)
        if _proof_in(loop, run, old):
            old = proof.run_twice(run.check.command, "old code", base)
        flaky += old.flaky
        if proved_by := _new_if_any(_proof_in(loop, run, old), proof.record.find(base, run.check.command)):
            return _Graded("proved", proved_summary(proved_by), tuple(proved_by), flaky=tuple(flaky))
    graded = _without_proof(runs, "no test or check tells the new code from the old")
    return graded._replace(worth_asking=any(run.results.runners for run in runs), flaky=tuple(flaky))


def _may_prove(proof: Proof, run: Run, changes: Comparison, base: str) -> bool:
    """Spare a run on the old code where its result is known, or cannot matter."""
    if not changes.code or run.ran_no_test or not (run.check.passed or run.tests("passed")):
        return False
    before = proof.record.find(base, run.check.command)
    return changes.tests or before is None or not before.check.passed


def _proof_in(loop: Loop, now: Run, old: Run) -> list[str]:
    """Name what passes now and fails on the old code: tests, or else the whole check."""
    if old.skipped or old.check.code is None:
        return []
    unreliable = {*loop.flaky, *now.flaky, *old.flaky}
    passing = [test for test in now.tests("passed") if test not in unreliable]
    if tests := [test for test in passing if old.fails(test, now.results.files.get(test, ""))]:
        return tests
    # What fails there may be a test that is skipped or flaky here, and that proves nothing.
    is_about_tests = old.is_cut_short and bool(now.results.outcomes)
    if now.check.passed and not old.check.passed and not is_about_tests and not old.flaky:
        return [_name_of(now)]
    return []


def _new_if_any(tests: list[str], before: Run | None) -> list[str]:
    """Where a whole file cannot be loaded on the old code, its old tests fail too, but only the new ones tell why."""
    passed_before = set(before.tests("passed")) if before else set()
    return [test for test in tests if test not in passed_before] or tests


def _without_proof(runs: list[Run], why: str) -> _Graded:
    if all(run.ran_no_test for run in runs):
        return _Graded("claimed", "the checks ran no test")
    return _Graded("unbroken", why)


def proved_summary(names: list[str] | tuple[str, ...]) -> str:
    if len(names) == 1:
        return f"{listed(names)} fails on the old code and passes now"
    return f"{listed(names, 3)} fail on the old code and pass now"
