"""How far the evidence goes for finished work.

proved: a test or check fails on the old code and passes on the new, or a measured target is reached; and nothing
    that passed before fails.
unbroken: the checks pass, but none tells the new code from the old.
claimed: there is no check, or its runner ran no test, or no file changed.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ralph_hooks.core.evidence import Finding, Verdict
from ralph_hooks.core.gates import new_tests
from ralph_hooks.core.model import Grade, Loop
from ralph_hooks.core.text import listed, plural

LABELS: dict[Grade, str] = {"proved": "Proved", "unbroken": "Nothing broke", "claimed": "Only claimed"}  # best first
_OF_TASKS: dict[Grade, str] = {"proved": "proved", "unbroken": "with nothing broken", "claimed": "only claimed"}
MOST_PROOFS_KEPT = 20


class Graded(NamedTuple):
    grade: Grade
    why: str


def lowest(grades: list[Grade]) -> Grade:
    return max(grades, key=list(LABELS).index)


def record(loop: Loop, verdict: Verdict) -> Loop:
    """Remember the grade of each tick that stands, and what proves it."""
    stood = {task.id for task in verdict.ticks.stood} if verdict.ticks else set()
    grades = dict(loop.plan.grades)
    proved_by: list[str] = []
    for finding in verdict.findings:
        if finding.grade and finding.task_id in stood:
            grades[finding.task_id] = finding.grade
            proved_by += finding.tests
    return _with_proof(loop._replace(plan=loop.plan._replace(grades=grades)), tuple(proved_by))


def with_task(loop: Loop, task_id: str, grade: Grade, proved_by: tuple[str, ...]) -> Loop:
    loop = loop._replace(plan=loop.plan._replace(grades={**loop.plan.grades, task_id: grade}))
    return _with_proof(loop, proved_by)


def _with_proof(loop: Loop, proved_by: tuple[str, ...]) -> Loop:
    return loop._replace(proved_by=tuple(dict.fromkeys([*loop.proved_by, *proved_by]))[:MOST_PROOFS_KEPT])


def with_claim(loop: Loop, verdict: Verdict) -> Loop:
    """Remember what proves a claim that is no task's."""
    for finding in verdict.findings:
        if finding.grade and not finding.task_id:
            loop = _with_proof(loop, finding.tests)
    return loop


def of_finished(loop: Loop, verdict: Verdict) -> Graded:
    """Grade a loop whose claim holds. With a plan, that is the lowest grade of the tasks finished in it."""
    findings = [finding for finding in verdict.findings if finding.grade]
    if not findings or _tasks_decide(loop, findings[0]):
        return _of_tasks(loop)
    finding = findings[0]
    assert finding.grade
    if loop.settings.plan and not loop.finished:
        return Graded(finding.grade, f"{loop.settings.plan} has no open task, so no agent was called")
    if finding.grade == "claimed":
        return Graded("claimed", f"the agent says that it is done, but {finding.summary}")
    if finding.grade == "unbroken":
        return Graded("unbroken", f"{_checks_pass(verdict)}, but {finding.summary}")
    return Graded("proved", finding.summary)


def _tasks_decide(loop: Loop, finding: Finding) -> bool:
    """Whether the tasks' grades say more than this one finding. Work that is graded anew can only sink."""
    if finding.task_id:
        return len(loop.plan.grades) > 1
    assert finding.grade
    return lowest([finding.grade, *loop.plan.grades.values()]) != finding.grade


def _checks_pass(verdict: Verdict) -> str:
    if all(check.passed for check in verdict.checks):
        return "the checks pass"
    return "nothing that passed before fails"


def of_tasks_counted(loop: Loop) -> str:
    """Say how many of the tasks finished in a loop have each grade."""
    return counted(Counter[str](loop.plan.grades.values()))


def counted(counts: Mapping[str, int]) -> str:
    """Put counts of grades in words, such as "2 proved, 1 only claimed"."""
    return ", ".join(f"{counts[grade]:,} {words}" for grade, words in _OF_TASKS.items() if counts.get(grade))


def _of_tasks(loop: Loop) -> Graded:
    counts = Counter(loop.plan.grades.values())
    grade = lowest(list(counts))
    if grade == "proved" and loop.proved_by:  # a revert forgets those names
        return Graded(grade, f"{plural(counts[grade], 'task')}, as {new_tests.proved_summary(loop.proved_by)}")
    why = f"of {plural(len(loop.plan.grades), 'task')} finished, {of_tasks_counted(loop)}"
    if counts["proved"] and loop.proved_by:
        why += f" (the proof: {listed(loop.proved_by, 3)})"
    return Graded(grade, why)
