"""The endings of finished work: done with its grade, or waiting for a person to approve its changes to the tests."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core import grades, lifecycle
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.evidence import Finding, Verdict
from ralph_hooks.core.gates import old_tests
from ralph_hooks.core.model import Breaker, Ending, Expectation, Grade, Loop, Pending, TestChanges
from ralph_hooks.core.text import listed, one_line, plural, shorten

_MOST_EXPECTATIONS_SHOWN = 20
_LONGEST_DIFF = 12_000  # characters, of several tasks' diffs together


def finish(loop: Loop, verdict: Verdict) -> Loop:
    """End a loop whose claim holds."""
    guard = verdict.findings_of(old_tests.NAME)[-1]
    loop = grades.with_claim(loop, verdict)
    if loop.role != "worker":  # a test that the loop itself wrote, and then changed, is nobody else's concern
        changed = set(guard.tests)
        loop = loop._replace(expectations=tuple(each for each in loop.expectations if each.test in changed))
    pending = _pending(loop, verdict, guard, finishes=True)
    if verdict.done:
        assert pending.grade
        return _done(loop, pending.grade, pending.cause, pending.notes)

    cause = f"The work is finished, and waiting for your approval of {plural(len(guard.tests), 'changed expectation')}"
    advice = f"if they are right, run `{lifecycle.command(loop, 'approve')}`"
    detail = "\n".join([*_expectation_lines(loop), "", guard.to_approve.diff]).rstrip()
    loop = loop._replace(pending=pending, feedback=(), breaker=Breaker())
    return lifecycle.end(loop, "blocked", Ending(cause, advice, detail_kind="diff"), detail)


def finish_after_all(loop: Loop, graded: grades.Graded, caveats: Sequence[str]) -> Loop:
    """Call a loop done that has just run out, since running out was all that it had left to do."""
    notes = "\n".join([*_expectation_lines(loop), *caveats])
    return _done(loop._replace(state="running"), graded.grade, graded.why, notes)


def refuse_test_changes(loop: Loop, verdict: Verdict, guard: Finding) -> Loop:
    """End a loop whose pass depends on tests that were deleted, skipped or weakened."""
    diff = guard.to_approve.diff
    if guard.obstacle:
        cause = f"The tests changed ({listed(guard.files)}) and cannot be checked while {guard.obstacle}"
        return lifecycle.stop(loop, "blocked", cause, diff, "diff")
    if guard.check:
        cause = f"The checks pass only with the agent's changes to {listed(guard.files)}"
    else:
        cause = f"The checks pass, but {guard.summary}"
    option = "--allow-test-changes"
    advice = (
        f"if that is right, run `{lifecycle.command(loop, 'approve')}`, "
        f"or lift the guard with `{lifecycle.resume_command(loop, option)}`"
    )
    loop = grades.with_claim(loop, verdict)
    loop = loop._replace(pending=_pending(loop, verdict, guard, verdict.done_if_approved))
    return lifecycle.end(loop, "blocked", Ending(cause, advice, option, "diff"), diff)


def _pending(loop: Loop, verdict: Verdict, guard: Finding, finishes: bool) -> Pending:
    if not finishes:
        return Pending(guard.to_approve)
    for finding in verdict.findings:
        if finding.measurement and finding.grade:
            return Pending(guard.to_approve, finding.grade, finding.summary, _notes(loop, verdict))
    graded = grades.of_finished(loop, verdict)
    cause = graded.why
    unnamed = [run.check.command for run in verdict.runs() if not run.results.runners or not run.results.named]
    if graded.grade != "claimed" and len(unnamed) == len(verdict.runs()):
        cause += " (by exit code only, as no single test's result was seen)"
    return Pending(guard.to_approve, graded.grade, cause, _notes(loop, verdict))


def _notes(loop: Loop, verdict: Verdict) -> str:
    """Say what a person should know besides the grade."""
    lines = _expectation_lines(loop)
    lines += dict.fromkeys(finding.caveat for finding in verdict.findings if finding.caveat)
    if loop.flaky:
        lines.append(f"Flaky tests, which count neither for nor against the work: {listed(loop.flaky, 20)}.")
    tasks = verdict.ticks.tasks if verdict.ticks else ()
    if left := [task.label for task in tasks if task.optional and not task.done]:
        lines.append(f"Optional tasks left undone: {listed(left, 20)}.")
    return "\n".join(lines)


def remarks(loop: Loop) -> str:
    """Give what a reviewer should know besides the grade. Changed expectations count in any state."""
    if loop.state == "done":
        return loop.detail
    if loop.pending and loop.pending.grade:
        return loop.pending.notes
    return "\n".join(_expectation_lines(loop))


def _expectation_lines(loop: Loop) -> list[str]:
    tests_by_reason: dict[str, list[str]] = {}
    for expectation in loop.expectations:
        tests_by_reason.setdefault(expectation.reason, []).append(expectation.test)
    lines = []
    for reason, tests in list(tests_by_reason.items())[:_MOST_EXPECTATIONS_SHOWN]:
        lines.append(f"Changed expectation: {listed(tests, _MOST_EXPECTATIONS_SHOWN)}")
        lines.append(f'  The agent\'s reason: "{reason}"' if reason else "  The agent gave no reason.")
    return lines


def _done(loop: Loop, grade: Grade, cause: str, notes: str) -> Loop:
    advice = f"review the work with `{lifecycle.command(loop, 'diff')}`"
    ending = Ending(cause, advice, detail_kind="note" if notes else "", label=grades.LABELS[grade])
    loop = loop._replace(proof=grade, verified=grade != "claimed", pending=None, feedback=(), breaker=Breaker())
    return lifecycle.end(loop, "done", ending, notes)


def record_expectations(loop: Loop, verdict: Verdict, reason: str) -> Loop:
    """Remember the changed expectations that are new, with what the agent said when it was asked about them."""
    known = {expectation.test for expectation in loop.expectations}
    # Beside a refusal the agent is not asked about them, so they stay new until it is.
    guards = [finding for finding in verdict.findings_of(old_tests.NAME) if not finding.failed]
    found = [test for guard in guards for test in guard.tests]
    new = [Expectation(test, one_line(reason, 500)) for test in dict.fromkeys(found) if test not in known]
    return loop._replace(expectations=(*loop.expectations, *new))


def with_later_changes(pending: Pending, verdict: Verdict) -> Pending:
    """Add a finished task's edits to the files that await approval, which would otherwise not hold for them."""
    guards = verdict.findings_of(old_tests.NAME)
    if not guards or not verdict.finished_a_task:
        return pending
    waiting = pending.test_changes
    later = guards[0].to_approve
    in_both = [path for path in later.files if path in waiting.files]
    edited = {path: later.files[path] for path in in_both if later.files[path] != waiting.files[path]}
    if not edited:
        return pending
    diff = shorten(f"{waiting.diff.rstrip()}\n{later.diff}", _LONGEST_DIFF)
    return pending._replace(test_changes=waiting._replace(files={**waiting.files, **edited}, diff=diff))


def require_pending(loop: Loop) -> Pending:
    if loop.state == "blocked" and loop.ending.detail_kind == "diff" and not loop.pending:
        raise UsageError(f"Loop {loop.id} has no record of changes that could be approved. {loop.reason}")
    if loop.active or loop.state == "done" or not loop.pending:
        raise UsageError(f"Loop {loop.id} is {loop.state}, and has no changes to tests that wait for approval.")
    return loop.pending


def approve(loop: Loop, files_are_as_judged: bool) -> Loop:
    """Accept the changes that the ending showed. If they were all that stood in the way, the loop is done."""
    pending = require_pending(loop)
    earlier = loop.approved
    approved = TestChanges(
        {**earlier.files, **pending.test_changes.files}, (*earlier.tests, *pending.test_changes.tests)
    )
    loop = loop._replace(approved=approved, pending=None, feedback=(), state="running")
    if pending.grade and files_are_as_judged:
        return _done(loop, pending.grade, pending.cause, "\n".join(filter(None, [pending.notes, _approved(pending)])))
    if pending.grade:
        return lifecycle.stop(loop, "paused", "The changes are approved, but files have changed since the checks ran")
    if loop.settings.review:
        return lifecycle.stop(loop, "paused", "The changes are approved, but no reviewer has accepted the work yet")
    return lifecycle.stop(loop, "paused", "The changes are approved, and there is work left")


def _approved(pending: Pending) -> str:
    return f"You approved the changes to {listed(list(pending.test_changes.files) or pending.test_changes.tests, 20)}."
