"""Do the loop's checks pass?"""

from __future__ import annotations

from collections.abc import Iterable

from ralph_hooks.core import check_text, claims
from ralph_hooks.core.evidence import Finding, Proof, Verdict
from ralph_hooks.core.model import Check, Loop

NAME = "checks"


def examine(loop: Loop, proof: Proof, verdict: Verdict) -> list[Finding]:
    if not loop.settings.verify:
        return [Finding(NAME, "waived", proof.tree, "there is no --verify check")]
    if must_run(loop, proof, verdict):
        results = tuple(proof.run(command).check for command in loop.settings.verify)
    else:
        results = loop.checks
    return [_finding(loop, proof, check) for check in results]


def must_run(loop: Loop, proof: Proof, verdict: Verdict) -> bool:
    """The last results serve only while nothing has changed, and nothing rests on them."""
    plan_is_finished = verdict.ticks is not None and not verdict.open_tasks
    return proof.files_changed or bool(proof.ticked) or plan_is_finished or claims.says_done(loop, proof.signals)


def _finding(loop: Loop, proof: Proof, check: Check) -> Finding:
    summary = check_text.result(check)
    if check.passed:
        return Finding(NAME, "passed", proof.tree, summary, check)
    if check.command in loop.green:
        feedback = f"it passed before, but now {summary}."
        return Finding(NAME, "failed", proof.tree, summary, check, breaks=True, feedback=feedback)
    if answers_for_one_task(loop, proof):
        return Finding(NAME, "waived", proof.tree, f"{summary}, but has never passed", check)
    return Finding(NAME, "failed", proof.tree, summary, check)


def answers_for_one_task(loop: Loop, proof: Proof) -> bool:
    """The scope. One task of a parallel run must break nothing, but only the end must be all green."""
    return loop.role == "worker" or proof.occasion == "landing"


def with_green(loop: Loop, checks: Iterable[Check]) -> Loop:
    """Remember the checks that pass. From then on, a failure of theirs is something broken."""
    passing = [check.command for check in checks if check.passed]
    return loop._replace(green=tuple(dict.fromkeys([*loop.green, *passing])))
