"""The test guard: do the checks still pass with the tests as they were before the agent touched them?"""

from __future__ import annotations

from ralph_hooks.core import check_text
from ralph_hooks.core.evidence import Comparison, Finding, Proof, Verdict
from ralph_hooks.core.model import Check, Loop
from ralph_hooks.core.text import listed

NAME = "old tests"


def examine(loop: Loop, proof: Proof, verdict: Verdict) -> list[Finding]:
    is_landing = proof.occasion == "landing" and bool(proof.ticked) and not verdict.failures
    if not (verdict.claim_holds or is_landing):
        return []
    return [_finding(loop, proof, [check.command for check in verdict.passed_checks()])]


def _finding(loop: Loop, proof: Proof, commands: list[str]) -> Finding:
    base = loop.guard_base or loop.base
    if not commands:
        return _waived(proof, "no check passes")
    if not base:
        return _waived(proof, "there are no snapshots")
    tests = proof.compare(base)
    if not tests.files:
        return Finding(NAME, "passed", proof.tree, "no test has changed")
    if loop.settings.allow_test_changes:
        return _waived(proof, "--allow-test-changes is given", _changed(tests, "as allowed"))
    if tests.shared_with:
        return _in_shared_folder(proof, tests)

    runs = []
    for command in commands:
        run = proof.run(command, "old tests", base)
        if not (run.skipped or run.check.passed or run.lacks_new_tests):
            return _refused(proof, tests, run.check)
        runs.append(run)
    if any(run.check.passed and not run.skipped for run in runs):
        notice = _changed(tests, "and the old tests pass too")
        return Finding(NAME, "passed", proof.tree, "the old tests pass too", notice=notice)
    why = "no check runs the old tests"
    return _waived(proof, why, _changed(tests, f"but {why}"))


def _waived(proof: Proof, why: str, notice: str = "") -> Finding:
    return Finding(NAME, "waived", proof.tree, why, notice=notice)


def _changed(tests: Comparison, remark: str) -> str:
    """Tell a person of changed tests. Added ones are no news."""
    if not tests.changed:
        return ""
    return f"The agent changed {listed(tests.changed, 20)}, {remark}."


def _in_shared_folder(proof: Proof, tests: Comparison) -> Finding:
    """Swapping files would disturb the other loop, so changed tests cannot be accepted."""
    if not tests.changed:
        notice = f"The checks were not run without the new {listed(tests.added)}, as the folder is shared."
        return _waived(proof, "the folder is shared", notice)
    return _failed(proof, tests, f"the changes to {listed(tests.files)} could not be checked")._replace(
        obstacle=f"loop {tests.shared_with} shares the folder, so run `ralph cancel {tests.shared_with}` or wait"
    )


def _refused(proof: Proof, tests: Comparison, failure: Check) -> Finding:
    feedback = (
        f"With those files as they were at the start, {check_text.failure(failure)}\nPut them back and fix the code. "
        "If they really must change, say why and claim done again, and a person will review it."
    )
    summary = f"the checks pass only with the changes to {listed(tests.files)}"
    return _failed(proof, tests, summary)._replace(check=failure, feedback=feedback)


def _failed(proof: Proof, tests: Comparison, summary: str) -> Finding:
    notice = f"The agent changed {listed(tests.files, 20)}."
    return Finding(NAME, "failed", proof.tree, summary, notice=notice, files=tests.files, diff=tests.diff)
