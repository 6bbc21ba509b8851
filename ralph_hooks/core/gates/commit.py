"""Did the commit go through? Only --commit makes one, after each iteration."""

from __future__ import annotations

from ralph_hooks.core import check_text, metric_text
from ralph_hooks.core.evidence import Commit, Finding, Need, Proof, Verdict
from ralph_hooks.core.model import Loop

NAME = "commit"


def examine(loop: Loop, proof: Proof, verdict: Verdict) -> list[Finding]:
    if not loop.settings.commit or proof.occasion != "turn":
        return [Finding(NAME, "waived", proof.tree, "no commit is asked for")]
    commit: Commit = proof.require(Need("commit", checks=verdict.checks, gain=_gain(verdict)))
    refusal = commit.refusal
    if commit.rewrote_files and not verdict.reverted:
        if not proof.started_over:
            proof.require(Need("start over"))  # every finding so far is about files that are gone
        refusal = refusal or "A git hook changes the files at every commit, so they cannot be checked."
    if not refusal:
        return [Finding(NAME, "passed", proof.tree, "the work is committed")]
    feedback = f"The commit was refused; fix the cause.{check_text.fenced(refusal, check_text.OUTPUT_SHOWN // 2)}"
    return [Finding(NAME, "failed", proof.tree, "the commit was refused", feedback=feedback)]


def _gain(verdict: Verdict) -> str:
    measurement = verdict.measurement
    if not measurement or not measurement.attempt or not measurement.is_gain:
        return ""
    return metric_text.change(measurement.standing, measurement.attempt)
