"""The test guard: do the tests, as they were before the agent touched them, pass on the new code?

An old test that does not is either a changed expectation, which a person must approve, or a reason to refuse the
work. `test_changes.py` tells them apart. A check that gives no results for single tests is judged by its exit code.
"""

from __future__ import annotations

from collections.abc import Collection

from ralph_hooks.core import check_text, lifecycle, test_changes
from ralph_hooks.core.evidence import OLD_TESTS, Comparison, Finding, Proof, Status, Verdict
from ralph_hooks.core.model import Check, Loop, TestChanges
from ralph_hooks.core.runs import Run
from ralph_hooks.core.text import listed, plural

NAME = OLD_TESTS
_IF_THEY_MUST_CHANGE = "If they really must change, say why and claim done again, and a person will review it."


def examine(loop: Loop, proof: Proof, verdict: Verdict) -> list[Finding]:
    """Guard a tick against the task's start, so that tests of earlier tasks count, and a claim against the loop's."""
    recorded = {expectation.test for expectation in loop.expectations}
    # An agent may have weakened one of those since. A landing and an audit see only work that a turn has judged.
    known = recorded if proof.occasion in ("landing", "audit") else set()
    has_ticks = verdict.ticks is not None and bool(verdict.ticks.stood)
    if not verdict.claim_holds:
        if not has_ticks and not verdict.is_gain:
            return []
        finding = _Guard(loop, proof, verdict, loop.task_tree, known).finding()
        return [finding._replace(breaks=finding.failed, caveat="")]

    if loop.task_tree == loop.old_tree or loop.settings.allow_test_changes:
        return [_Guard(loop, proof, verdict, loop.old_tree, known).finding()]
    of_task = _Guard(loop, proof, verdict, loop.task_tree, known).finding()
    of_loop = _Guard(loop, proof, verdict, loop.old_tree, recorded.union(of_task.tests)).finding()
    if of_task.failed:
        return [_with_earlier_changes(of_task, of_loop)]
    return [of_task._replace(tests=(), notice="", caveat="", send_back=""), of_loop]


def _with_earlier_changes(of_task: Finding, of_loop: Finding) -> Finding:
    """An approval of the last task's changes ends the loop, so it must show those of the earlier tasks too."""
    last = of_task.to_approve
    whole = of_loop.to_approve
    diff = whole.diff
    if not set(last.files) <= set(whole.files):
        diff = f"{last.diff}\n{whole.diff}".strip()
    tests = tuple(dict.fromkeys([*last.tests, *whole.tests]))
    return of_task._replace(to_approve=TestChanges({**whole.files, **last.files}, tests, diff), caveat=of_loop.caveat)


def needs_approval(loop: Loop, verdict: Verdict) -> bool:
    """Whether there are changed expectations that a person must accept. A worker leaves that to the end of its run."""
    if loop.settings.flag_test_changes or loop.role == "worker":
        return False
    changed = {test for finding in verdict.findings_of(NAME) for test in finding.tests}
    if loop.settings.review:
        changed -= set(loop.reviewing.accepted_tests)
    return bool(changed)


class _Guard:
    """Compares the present files with one earlier snapshot."""

    def __init__(self, loop: Loop, proof: Proof, verdict: Verdict, base: str, known: Collection[str]) -> None:
        """`known` are the tests that an earlier run has shown to be changed expectations."""
        self.loop = loop
        self.proof = proof
        self.base = base
        self.known = known
        self.runs = [run for run in verdict.runs() if run.check.passed or run.results.outcomes]
        self.changes = Comparison()
        self.expectations: list[str] = []
        self.lost: list[str] = []
        self.failure: Check | None = None
        self.flaky: list[str] = []
        self.retired: list[str] = []  # the old tests that an approval would excuse
        self.old_tests_passed = False

    def finding(self) -> Finding:
        if not self.runs:
            return self._waived("no check passes")
        if not self.base:
            return self._waived("there are no snapshots")
        self.changes = self.proof.compare(self.base)
        if self.loop.settings.allow_test_changes:
            return self._allowed()
        if self.changes.shared_with and self.changes.changed:
            return self._in_shared_folder()
        for run in self.runs:
            self._examine(run)
        if self.lost or self.failure:
            return self._refused()
        if self.expectations:
            return self._with_expectations()
        return self._passed()

    def _examine(self, now: Run) -> None:
        command = now.check.command
        old = self._with_old_tests(now)
        before = self._before(command)
        if self.changes.changed and old is not now and old.is_cut_short and not old.lacks_new_tests:
            before = self.proof.run(command, "old", self.base)  # a task's own check needs it too, to tell why
        if old.skipped:
            self.failure = self.failure or old.lint_failure
            return
        if self._fates(before, now, old) != ([], []) and old.tests("failed") and old is not now:
            old = self.proof.run_twice(command, "old tests", self.base)
        self.flaky += old.flaky
        self.old_tests_passed |= old is not now and old.check.passed

        fates = self._fates(before, now, old)
        expectations = self._changed_expectations(fates.rewritten, before, now)
        self.expectations = list(dict.fromkeys([*self.expectations, *expectations]))  # two checks may share a test
        weakened = set(fates.rewritten).difference(expectations)
        self.lost = list(dict.fromkeys([*self.lost, *fates.lost, *sorted(weakened)]))
        self.retired += test_changes.gone(before, now)

        is_explained = old.lacks_new_tests or (old.is_cut_short and bool(before.results.runners)) or old.ended_flaky
        if now.check.passed and not old.check.passed and (self.lost or not is_explained):
            self.failure = self.failure or old.check
        self.failure = self.failure or old.lint_failure

    def _before(self, command: str) -> Run:
        """A task's own check was not run beforehand, and may name tests that did not exist."""
        if command not in self.loop.settings.verify:
            return Run()
        return self.proof.run(command, "old", self.base)

    def _with_old_tests(self, now: Run) -> Run:
        if not self.changes.files or self.changes.shared_with:
            return now
        if self.proof.occasion == "landing" and not self.changes.changed:
            return now  # its worker has run the checks without its new tests, and the audit will without all of them
        if self._has_no_old_test(now):
            return now
        return self.proof.run(now.check.command, "old tests", self.base)

    def _has_no_old_test(self, now: Run) -> bool:
        """Whether a task's own check asks for new test files and ran no others, so that it is nothing without them."""
        command = now.check.command
        if self.changes.changed or command in self.loop.settings.verify or command not in self.changes.checks_of_added:
            return False
        return all(now.results.files.get(test) in self.changes.added for test in now.results.outcomes)

    def _fates(self, before: Run, now: Run, old: Run) -> test_changes.Fates:
        excused = {*self.loop.flaky, *before.flaky, *now.flaky, *old.flaky}
        if self.changes.approval_holds:
            excused.update(self.loop.approved.tests)
        if old.lacks_new_tests and not old.results.outcomes:
            old = now  # it did not get as far as the old tests, and they are as they were
        return test_changes.fates(before, now, old, self.changes.changed, excused)

    def _changed_expectations(self, rewritten: list[str], before: Run, now: Run) -> list[str]:
        """Pick the rewritten tests that expect something else. The others have only been weakened."""
        if all(test in self.known for test in rewritten):
            return rewritten
        on_old_code = self.proof.run(now.check.command, "old code", self.base)
        changed = test_changes.failing_on_old_code(rewritten, before, now, on_old_code)
        return [test for test in rewritten if test in self.known or test in changed]

    def _finding(self, status: Status, summary: str) -> Finding:
        tests = dict.fromkeys([*self.expectations, *self.lost, *self.retired])
        return Finding(
            NAME,
            status,
            self.proof.tree,
            summary,
            flaky=tuple(self.flaky),
            files=self.changes.files,
            to_approve=TestChanges(self.changes.digests, tuple(tests), self.changes.diff),
            caveat="\n".join(self.changes.remarks),
        )

    def _waived(self, why: str) -> Finding:
        return self._finding("waived", why)

    def _passed(self) -> Finding:
        changes = self.changes
        if not changes.files:
            return self._finding("passed", "no test has changed")
        if changes.shared_with:
            notice = f"The checks were not run without the new {listed(changes.added)}, as the folder is shared."
            return self._waived("the folder is shared")._replace(notice=notice)
        if self.old_tests_passed:
            return self._finding("passed", "the old tests pass too")._replace(notice=self._changed(old_ones_pass=True))
        return self._waived("no check passes with the old tests")._replace(notice=self._changed())

    def _changed(self, old_ones_pass: bool = False) -> str:
        """Tell a person of changed tests. Added ones are no news."""
        if not self.changes.changed:
            return ""
        files = listed(self.changes.changed, 20)
        if not old_ones_pass:
            return f"The agent changed {files}."
        # An earlier task, even a parked one, may have changed the user's versions.
        versions = "old versions" if self.base == self.loop.old_tree else "versions from before this task"
        return f"The agent changed {files}. The checks were run with the {versions} too, and they pass."

    def _allowed(self) -> Finding:
        finding = self._waived("--allow-test-changes is given")
        said = []
        if self.changes.deleted:
            said.append(f"Deleted: {listed(self.changes.deleted, 20)}.")
        for now in self.runs:
            before = self._before(now.check.command)
            if gone := test_changes.gone(before, now):
                said.append(f"No longer run: {listed(gone, 20)}.")
            if (gone or self.changes.changed) and before.results.outcomes:
                said.append(f"`{now.check.command}` ran {_count(before)} before, and runs {_count(now)} now.")
        if self.changes.changed:
            finding = finding._replace(notice=f"The agent changed {listed(self.changes.changed, 20)}, as allowed.")
        return finding._replace(caveat="\n".join([*said, *self.changes.remarks]))

    def _in_shared_folder(self) -> Finding:
        """Swapping files would disturb the other loop, so changed tests cannot be accepted."""
        other = self.changes.shared_with
        summary = f"the changes to {listed(self.changes.files)} could not be checked"
        cancel = lifecycle.command(self.loop, f"cancel {other}")
        return self._finding("failed", summary)._replace(
            obstacle=f"loop {other} shares the folder, so run `{cancel}` or wait",
            notice=self._changed(),
            feedback=f"{summary}.",
        )

    def _with_expectations(self) -> Finding:
        finding = self._finding("waived", f"what {listed(self.expectations)} expects has changed")
        finding = finding._replace(tests=tuple(self.expectations))
        recorded = {expectation.test for expectation in self.loop.expectations}
        new = [test for test in self.expectations if test not in recorded]
        if not new:
            return finding
        request = (
            f"You changed what these tests expect: {listed(new, 20)}. They passed before, and their old versions fail "
            "on your code. If the task calls for that, keep the change and say why in a sentence or two, which a "
            "person will read. If not, you have written a regression into the tests, so undo it and fix the code."
        )
        return finding._replace(feedback=request, send_back="expectations")

    def _refused(self) -> Finding:
        if not self.failure:
            summary = f"tests that ran before are not seen to pass: {listed(self.lost)}"
            feedback = f"These {summary}.\nThey must run and pass; leaving early or skipping them does not count."
            finding = self._finding("failed", summary)._replace(notice=self._changed())
            return finding._replace(feedback=f"{feedback} {_IF_THEY_MUST_CHANGE}", tests=tuple(self.expectations))
        files = self.changes.files
        feedback = (
            f"With {listed(files)} as before your changes, {check_text.failure(self.failure)}\n"
            f"A test that is deleted, skipped or weakened does not count, so fix the code. {_IF_THEY_MUST_CHANGE}"
        )
        return self._finding("failed", f"the checks pass only with the changes to {listed(files)}")._replace(
            run=Run(self.failure),
            files=(*self.changes.changed, *self.changes.added),  # the failed run lacked the new tests as well
            feedback=feedback,
            notice=f"The agent changed {listed(files, 20)}.",
            tests=tuple(self.expectations),
        )


def _count(run: Run) -> str:
    return plural(len(run.tests("passed")) + len(run.tests("failed")), "test")
