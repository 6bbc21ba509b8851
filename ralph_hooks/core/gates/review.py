"""Does a reviewer with a fresh context accept the work? Only --review asks one.

The answer takes a turn of an agent, which the engine cannot simply run: in a host, only the host can. So:

1. Where the loop has no verdict on these files, this gate's finding carries a request, and the judge stops there.
2. The rules hold the agent's turn back, and the next turn has the role `review` (review_turn.py).
3. The verdict is stored in the loop, the held turn is judged again, and this time the gate finds the verdict.
"""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core import review_prompt, review_text, reviews
from ralph_hooks.core.evidence import REVIEW, Finding, Need, Proof, Verdict
from ralph_hooks.core.gates import old_tests
from ralph_hooks.core.model import Loop
from ralph_hooks.core.review_state import HeldTurn, Review
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import listed

NAME = REVIEW
_MOST_EXPECTATIONS = 200  # in one review; any others are left for a person to approve


def examine(loop: Loop, proof: Proof, verdict: Verdict) -> list[Finding]:
    if not loop.settings.review:
        return [Finding(NAME, "waived", proof.tree, "--review is not given")]
    if proof.occasion == "audit":
        return [_of_finished_plan(loop, proof, verdict)]
    if proof.occasion == "landing" or not _is_due(verdict):
        return []
    tasks = _tasks_to_review(loop, verdict)
    if loop.settings.plan and not tasks and not _has_changed_since_last_task(loop, proof):
        return [_of_finished_plan(loop, proof, verdict)]

    key = proof.require(Need("identify", task_ids=tuple(task.id for task in tasks)))
    review = reviews.find(loop, key)
    if not review:
        return _about(tasks, _request(loop, proof, verdict, tasks, key))
    if review.verdict == "accepted":
        return [Finding(NAME, "passed", proof.tree, "the reviewer accepted it")]
    return _about(tasks, _rejection(loop, proof, review))


def _is_due(verdict: Verdict) -> bool:
    """Whether a claim or a tick has passed every cheaper gate. A plan's last tick waits for its claim to do so."""
    if verdict.claimed and not verdict.open_tasks:
        return not verdict.failures
    return verdict.ticks is not None and bool(verdict.ticks.stood)


def _tasks_to_review(loop: Loop, verdict: Verdict) -> list[Task]:
    if not verdict.ticks:
        return []
    if loop.role == "worker":
        return list(verdict.ticks.tasks)
    tasks = list(verdict.ticks.stood)
    if verdict.claim_holds:
        new = {task.id for task in tasks}
        tasks += [task for task in _unreviewed(loop, verdict) if task.id not in new]
    return tasks


def _unreviewed(loop: Loop, verdict: Verdict) -> list[Task]:
    """List the tasks that were finished in this loop without a review, as before a resume added --review."""
    owed = reviews.unreviewed_tasks(loop)
    tasks = verdict.ticks.tasks if verdict.ticks else ()
    return [task for task in tasks if task.done and task.id in owed]


def _has_changed_since_last_task(loop: Loop, proof: Proof) -> bool:
    return proof.occasion == "turn" and proof.compare(loop.task_tree).anything


def _of_finished_plan(loop: Loop, proof: Proof, verdict: Verdict) -> Finding:
    caveat = ""
    if missed := [task.label for task in _unreviewed(loop, verdict)]:
        caveat = f"Not reviewed, as they were finished without --review: {listed(missed, 20)}."
    return Finding(NAME, "waived", proof.tree, "each task is reviewed when it is finished", caveat=caveat)


def _about(tasks: Sequence[Task], failure: Finding) -> list[Finding]:
    """Hold a failure against each of the tasks, or else against the claim."""
    if not tasks:
        return [failure]
    return [failure._replace(task_id=task.id, feedback=f"{failure.summary}.") for task in tasks]


def _request(loop: Loop, proof: Proof, verdict: Verdict, tasks: Sequence[Task], key: str) -> Finding:
    finding = Finding(NAME, "failed", proof.tree, "it has not been reviewed")
    if proof.occasion != "turn":
        return finding
    task_ids = tuple(task.id for task in tasks)
    earlier = reviews.rejections_of(loop, task_ids)
    changed = [test for each in verdict.findings_of(old_tests.NAME) for test in each.tests]
    question = Review(
        key,
        task_ids,
        subject=listed([task.label for task in tasks]) or "the work",
        base=_base(loop, proof, tasks, earlier),
        expectations=tuple(changed[:_MOST_EXPECTATIONS]),
        epoch=loop.epoch,
    )
    if earlier and earlier[-1].epoch == loop.epoch:
        question = question._replace(round=earlier[-1].round + 1)
    brief = review_prompt.brief(loop, verdict, tasks, question, proof.require(Need("diff", base=question.base)))
    request = HeldTurn(started_over=proof.started_over, judged_tree=proof.tree, question=question, brief=brief)
    return finding._replace(review_request=request)


def _base(loop: Loop, proof: Proof, tasks: Sequence[Task], earlier: Sequence[Review]) -> str:
    """Pick a snapshot from before any of the work that is to be reviewed."""
    ticked = {task.id for task in proof.ticked}
    if loop.role == "worker" or not loop.settings.plan or any(task.id not in ticked for task in tasks):
        return loop.old_tree
    if earlier:
        return earlier[0].base  # the task may have been parked since, which moves `task_tree` past its work
    return loop.task_tree


def _rejection(loop: Loop, proof: Proof, review: Review) -> Finding:
    summary = f"the reviewer rejected it in {review_text.round_of(loop, review)}"
    finding = Finding(NAME, "failed", proof.tree, summary)
    if reviews.is_last_round(loop, review):
        return finding._replace(obstacle=f"{summary}: {' '.join(review.findings)}")
    return finding
