"""The one way to a verdict: do what the judge needs in a checkout, until it needs nothing more."""

from __future__ import annotations

from ralph_hooks.core.evidence import Need, Proof, Verdict
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.proof import judge, next_need
from ralph_hooks.core.runs import Run
from ralph_hooks.engine import guard, housekeeping, measuring, plan_review, reviewing, test_record
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.engine.housekeeping import Work
from ralph_hooks.workspace.checks import Interrupted


class Proved(NamedTuple):
    proof: Proof
    verdict: Verdict

    @property
    def ran_checks(self) -> bool:
        return any(need.kind == "run" for need in self.proof.answers)


def prove(
    checkout: Checkout, proof: Proof, review: plan_review.PlanReview | None = None, work: Work | None = None
) -> Proved:
    """Judge the files in a checkout. Raises Interrupted if the loop is stopped meanwhile.

    A start and a turn pass the `review` of their plan, and a turn passes the `work` that it did.
    """
    if checkout.loop.settings.verify:
        proof = proof._replace(record=test_record.RECORD.read(checkout.store, checkout.loop.id))
    while need := next_need(checkout.loop, proof):
        if need.kind == "run":
            proof = proof.with_answer(need, _run(checkout, proof, need))
        elif need.kind == "compare":
            proof = proof.with_answer(need, guard.compare(checkout, proof, need.base))
        elif need.kind == "identify":
            proof = proof.with_answer(need, reviewing.identify(checkout, proof, need))
        elif need.kind == "diff":
            proof = proof.with_answer(need, reviewing.diff(checkout, proof, need.base))
        elif need.kind == "measure":
            proof = proof.with_answer(need, measuring.measure(checkout, proof, need))
        elif need.kind == "find ruler edits":
            proof = proof.with_answer(need, measuring.find_ruler_edits(checkout, proof, need))
        elif need.kind == "start over":
            proof = proof._replace(tree=checkout.take(), files_changed=True, started_over=True, answers={})
        else:
            proof = proof.with_answer(need, _change_files(checkout, proof, need, review, work or Work()))
    return Proved(proof, judge(checkout.loop, proof))


def _run(checkout: Checkout, proof: Proof, need: Need) -> Run:
    if need.files == "present":
        return guard.run(checkout, need.command)
    return guard.run_on_old_files(checkout, proof, need)


def _change_files(
    checkout: Checkout, proof: Proof, need: Need, review: plan_review.PlanReview | None, work: Work
) -> object:
    if checkout.is_stopped():
        raise Interrupted  # the folder may be the user's again
    if need.kind == "revert" and checkout.loop.settings.measure:
        return measuring.revert(checkout)
    if need.kind == "revert":
        housekeeping.revert(checkout)
        if review:
            review.forget()
    elif need.kind == "write plan":
        assert review
        review.write(take_back=need.task_ids)
    elif need.kind == "write progress":
        housekeeping.write_progress(checkout, work, need.checks, reverted=Need("revert") in proof.answers)
    else:
        return housekeeping.commit(checkout, work._replace(gain=need.gain), need.checks)
    return None
