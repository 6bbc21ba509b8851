"""The judge: the one place that says whether a tick stands and whether the work is done.

A start, a turn, a landing and the final audit of a parallel run all come here, through `engine.prove`.

A gate is one question about the work, such as "do the checks pass?". Each is a module in `gates/` with a function
`examine`, which reads the answers in a `Proof` and returns findings. A gate that asks for an answer which is not
there raises `Unanswered`, and `next_need` hands that to the engine. The engine runs the command, adds the answer and
asks again, until nothing is needed. Then `judge` gives the verdict.

So nothing here does I/O, the cheap gates go first, and a question that was never asked cannot pass. What changes the
user's files (a revert, a commit, taking back a tick) is a need too, and so happens only when it is decided here.
"""

from __future__ import annotations

from collections.abc import Sequence
from types import ModuleType

from ralph_hooks.core import claims, planning
from ralph_hooks.core.evidence import Finding, Need, Proof, Ticks, Unanswered, Verdict
from ralph_hooks.core.gates import checks, commit, metric, new_tests, old_tests, review, task_checks
from ralph_hooks.core.model import Loop

MOST_REPAIRS = 3
# Cheapest first. Two more gates follow them: the review, once the agent has been asked all that it is to be asked,
# and last of all the commit, which records the work whatever the others find.
GATES = (checks, task_checks, metric, new_tests, old_tests)


def next_need(loop: Loop, proof: Proof) -> Need | None:
    """Say what the engine must find out or do next, if anything."""
    try:
        judge(loop, proof)
    except Unanswered as unanswered:
        return unanswered.need
    return None


def judge(loop: Loop, proof: Proof) -> Verdict:
    """Give the verdict, or raise `Unanswered`."""
    verdict = _summed_up(loop, proof, [])
    if not (verdict.claimed or loop.settings.verify or loop.settings.plan or loop.settings.measure):
        return _record(loop, proof, verdict)  # no gate has anything to look at
    for gate in _gates(loop):
        verdict = _summed_up(loop, proof, [*verdict.findings, *gate.examine(loop, proof, verdict)])
        if gate is checks and _is_for_strict(loop, proof, verdict):
            return _repair_or_revert(loop, proof, verdict)
    if undone := metric.undone(loop, proof, verdict):
        return _record(loop, proof, undone)
    if questions := _questions_for_the_agent(loop, proof, verdict):
        return verdict._replace(send_back=questions)
    verdict = _summed_up(loop, proof, [*verdict.findings, *review.examine(loop, proof, verdict)])
    if verdict.review_request:
        return verdict
    verdict = _record(loop, proof, verdict)
    if undone := metric.undone(loop, proof, verdict):  # a gain whose commit was refused
        commit.examine(loop, proof, undone)  # which takes it out of git's index again
        return undone
    return _conclude(loop, proof, verdict)


def _gates(loop: Loop) -> list[ModuleType]:
    """List a loop's gates. A number gives the grade itself, so no new test is looked for."""
    return [gate for gate in GATES if not (gate is new_tests and loop.settings.measure)]


def _summed_up(loop: Loop, proof: Proof, findings: Sequence[Finding]) -> Verdict:
    ticks = planning.judge_ticks(loop, proof, findings)
    return Verdict(
        signals=proof.signals,
        findings=tuple(findings),
        checks=tuple(finding.check for finding in findings if finding.check and finding.gate == checks.NAME),
        ticks=ticks,
        claimed=_is_claimed(loop, proof, findings, ticks),
    )


def _is_claimed(loop: Loop, proof: Proof, findings: Sequence[Finding], ticks: Ticks | None) -> bool:
    if loop.settings.measure:
        return metric.is_claimed(findings)
    return claims.is_claimed(loop, proof, ticks)


def _is_for_strict(loop: Loop, proof: Proof, verdict: Verdict) -> bool:
    """Whether --strict deals with a broken check. An attempt that is past repair is reverted like any other."""
    if loop.settings.measure and loop.repairs >= MOST_REPAIRS:
        return False
    return bool(verdict.breakages) and loop.settings.strict and proof.occasion == "turn"


def _repair_or_revert(loop: Loop, proof: Proof, verdict: Verdict) -> Verdict:
    """Under --strict, an agent that breaks a check is sent back, and at last its iteration is undone."""
    if loop.repairs < MOST_REPAIRS:
        return verdict._replace(send_back=tuple(each._replace(send_back="repair") for each in verdict.breakages))
    proof.require(Need("revert"))
    ticks = None if proof.tasks is None else Ticks(proof.accepted)
    return _record(loop, proof, verdict._replace(reverted=True, claimed=False, checks=loop.checks, ticks=ticks))


def _questions_for_the_agent(loop: Loop, proof: Proof, verdict: Verdict) -> tuple[Finding, ...]:
    """Pick the findings that send the agent back. Each kind is asked once for a claim or a task."""
    if not proof.may_send_back or proof.started_over or verdict.failure_of(old_tests.NAME):
        return ()
    asking = [finding for finding in verdict.findings if finding.send_back and finding.send_back not in loop.sent_back]
    return tuple({finding.send_back: finding for finding in asking}.values())


def _record(loop: Loop, proof: Proof, verdict: Verdict) -> Verdict:
    """Bring the plan, the progress file and git into line with the verdict."""
    if verdict.ticks and proof.occasion in ("start", "turn"):  # a parallel run writes its plan when a task lands
        proof.require(Need("write plan", task_ids=tuple(refusal.task.id for refusal in verdict.ticks.refused)))
    if loop.settings.progress and proof.occasion == "turn" and not proof.started_over:
        proof.require(Need("write progress", checks=verdict.checks))
    return verdict._replace(findings=(*verdict.findings, *commit.examine(loop, proof, verdict)))


def _conclude(loop: Loop, proof: Proof, verdict: Verdict) -> Verdict:
    """Done needs a claim, and a finding about these very files from every gate, none of which failed."""
    heard_from = {finding.gate for finding in verdict.findings if finding.tree == proof.tree}
    if (
        not verdict.claimed
        or verdict.open_tasks
        or any(gate.NAME not in heard_from for gate in (*_gates(loop), review, commit))
    ):
        return verdict
    if verdict.failures:
        return verdict._replace(done_if_approved=all(each.gate == old_tests.NAME for each in verdict.failures))
    if old_tests.needs_approval(loop, verdict):
        return verdict._replace(awaits_approval=True)
    return verdict._replace(done=True)
