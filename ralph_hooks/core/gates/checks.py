"""Do the loop's checks pass? Where a check gives each test's result, it is judged test by test."""

from __future__ import annotations

from collections.abc import Iterable

from ralph_hooks.core import check_text, claims
from ralph_hooks.core.evidence import CHECKS, Finding, Proof, Verdict
from ralph_hooks.core.model import Check, Loop
from ralph_hooks.core.runs import Run
from ralph_hooks.core.text import listed

NAME = CHECKS


def examine(loop: Loop, proof: Proof, verdict: Verdict) -> list[Finding]:
    if not loop.settings.verify:
        return [Finding(NAME, "waived", proof.tree, "there is no --verify check")]
    if not _must_run(loop, proof, verdict):
        return [_finding(loop, proof, Run(check)) for check in loop.checks]
    return [_finding(loop, proof, _run(loop, proof, verdict, command)) for command in loop.settings.verify]


def _must_run(loop: Loop, proof: Proof, verdict: Verdict) -> bool:
    """The last results serve only while nothing has changed, and nothing rests on them."""
    # A stored result does not say that only a flaky test failed, and --strict would take it for something broken.
    looks_broken = loop.settings.strict and any(not each.passed and each.command in loop.green for each in loop.checks)
    return proof.files_changed or looks_broken or _is_at_stake(loop, proof, verdict)


def _is_at_stake(loop: Loop, proof: Proof, verdict: Verdict) -> bool:
    """Whether a tick or a claim rests on the result."""
    plan_is_finished = verdict.ticks is not None and not verdict.open_tasks
    return bool(proof.ticked) or plan_is_finished or claims.says_done(loop, proof.signals)


def _run(loop: Loop, proof: Proof, verdict: Verdict, command: str) -> Run:
    """Run a check, and run it once more before a test's new failure is held against anybody."""
    run = proof.run(command)
    never_passed = set(loop.failing_at_start).difference(proof.record.green.get(command, ()))
    new_failures = set(run.tests("failed")) - never_passed
    if not _unreached(loop, proof, run):  # or else a flaky failure may have ended the run early
        new_failures -= set(loop.flaky)
    may_revert = loop.settings.strict or bool(loop.settings.measure)
    is_blamed = proof.occasion != "turn" or may_revert or _is_at_stake(loop, proof, verdict)
    if new_failures and is_blamed:
        return proof.run_twice(command)
    return run


def _finding(loop: Loop, proof: Proof, run: Run) -> Finding:
    summary = check_text.result(run.check)
    finding = Finding(NAME, "failed", proof.tree, summary, run)
    if run.check.passed:
        return finding._replace(status="passed")
    if fails_only_on_flaky_tests(loop, run):
        if (unreached := _unreached(loop, proof, run)) and not answers_for_one_task(loop, proof):
            return finding._replace(summary=f"{summary}, which is flaky, and {listed(unreached)} did not run")
        return finding._replace(status="waived", caveat=f"`{run.check.command}` fails, but only in flaky tests.")
    if run.check.command in loop.green or _breaks_tests(loop, proof, run):
        return finding._replace(breaks=True, feedback=f"the work broke a check. {summary}.")
    if answers_for_one_task(loop, proof):
        return finding._replace(status="waived", summary=f"{summary}, but has never passed")
    if loop.settings.allow_known_failures and _fails_as_before(loop, proof, run):
        still = listed([*run.results.load_errors, *run.tests("failed")], 20)
        return finding._replace(status="waived", caveat=f"These failed before the loop, and still do: {still}.")
    return finding


def fails_only_on_flaky_tests(loop: Loop, run: Run) -> bool:
    failed = run.tests("failed")
    if run.check.code is None or run.results.load_errors or not (failed or run.ended_flaky):
        return False
    return set(failed) <= set(loop.flaky)


def _breaks_tests(loop: Loop, proof: Proof, run: Run) -> bool:
    """Whether a test that has passed now fails, or can no longer be reached."""
    if any(run.results.outcomes.get(test) == "failed" for test in _reliably_green(loop, proof, run)):
        return True
    has_crashed = bool(run.results.load_errors) or (bool(run.results.runners) and not run.results.outcomes)
    return has_crashed and bool(_unreached(loop, proof, run))


def _reliably_green(loop: Loop, proof: Proof, run: Run) -> list[str]:
    flaky = set(loop.flaky)
    return [test for test in proof.record.green.get(run.check.command, ()) if test not in flaky]


def _unreached(loop: Loop, proof: Proof, run: Run) -> list[str]:
    """List the tests that have passed at some time, and have no result in this run."""
    return [test for test in _reliably_green(loop, proof, run) if test not in run.results.outcomes]


def _fails_as_before(loop: Loop, proof: Proof, run: Run) -> bool:
    if not run.is_cut_short or not loop.base:
        return False  # it names no test, so nothing shows that it is the same failure
    before = proof.run(run.check.command, "old", loop.old_tree) if proof.occasion != "start" or loop.epoch else run
    return (
        run.check.code == before.check.code
        and set(run.tests("failed")) <= {*before.tests("failed"), *loop.flaky}
        and set(run.results.load_errors) <= set(before.results.load_errors)
    )


def answers_for_one_task(loop: Loop, proof: Proof) -> bool:
    """The scope. One task of a parallel run must break nothing, but only the end must be all green."""
    return loop.role == "worker" or proof.occasion == "landing"


def with_green(loop: Loop, checks: Iterable[Check]) -> Loop:
    """Remember the checks that pass. From then on, a failure of theirs is something broken."""
    passing = [check.command for check in checks if check.passed]
    return loop._replace(green=tuple(dict.fromkeys([*loop.green, *passing])))
