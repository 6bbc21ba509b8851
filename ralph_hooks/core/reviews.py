"""Reading and updating what a loop knows of its reviews. `gates/review.py` explains how a review comes about."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core.model import Loop
from ralph_hooks.core.review_state import HeldTurn, Review, Reviewing, ReviewVerdict

_MOST_REVIEWS_KEPT = 30
_MOST_NOTES_KEPT = 10
_WHOLE_WORK = ""  # stands in for a task's id
_ANOTHER_LOOPS_EPOCH = -1


def find(loop: Loop, key: str) -> Review | None:
    """Find the verdict on these very files and requirements."""
    return next((review for review in loop.reviewing.reviews if review.key == key), None)


def rejections_of(loop: Loop, task_ids: Sequence[str]) -> list[Review]:
    """List the rejections of these tasks, or else of the whole work, since they were last accepted."""
    wanted = set(task_ids or [_WHOLE_WORK])
    rejections: list[Review] = []
    for review in loop.reviewing.reviews:
        if wanted.isdisjoint(_subjects(review)):
            continue
        if review.verdict == "accepted":
            rejections = []
        else:
            rejections.append(review)
    return rejections


def open_rejections(loop: Loop) -> list[Review]:
    """List the rejections that no later review has replaced."""
    if loop.state == "done" and loop.settings.review:
        return []  # any that is left is of a task that a person has dropped
    latest = {subject: review for review in loop.reviewing.reviews for subject in _subjects(review)}
    return [review for review in dict.fromkeys(latest.values()) if review.verdict == "rejected"]


def _subjects(review: Review) -> tuple[str, ...]:
    return review.tasks or (_WHOLE_WORK,)


def verdict_of(loop: Loop) -> ReviewVerdict | None:
    """Sum up a loop's reviews. None until there has been one, or if only some finished tasks have had one."""
    if open_rejections(loop):
        return "rejected"
    if any(review.verdict == "accepted" for review in loop.reviewing.reviews) and not unreviewed_tasks(loop):
        return "accepted"
    return None


def unreviewed_tasks(loop: Loop) -> set[str]:
    """Give the ids of the tasks that were finished in this loop without a review, as while --review was off."""
    return loop.plan.grades.keys() - set(loop.reviewing.accepted_tasks)


def is_last_round(loop: Loop, review: Review) -> bool:
    limit = loop.settings.review_rounds
    return limit > 0 and review.epoch == loop.epoch and review.round >= limit


def user_notes(loop: Loop) -> tuple[str, ...]:
    """List the notes that the agent has been given. They may have changed what is required."""
    return tuple(dict.fromkeys([*loop.reviewing.user_notes, *loop.steering]))[-_MOST_NOTES_KEPT:]


def with_held_turn(loop: Loop, held: HeldTurn | None) -> Loop:
    return loop._replace(reviewing=loop.reviewing._replace(held_turn=held))


def after_iteration(loop: Loop) -> Loop:
    if not loop.settings.review:
        return with_held_turn(loop, None)
    return loop._replace(reviewing=loop.reviewing._replace(held_turn=None, user_notes=user_notes(loop)))


def with_verdict(loop: Loop, review: Review) -> Loop:
    known = loop.reviewing
    known = known._replace(reviews=_worth_keeping([*known.reviews, review]), verdicts=known.verdicts + 1)
    if review.verdict == "accepted":
        known = known._replace(
            accepted_tasks=tuple(dict.fromkeys([*known.accepted_tasks, *review.tasks])),
            accepted_tests=tuple(dict.fromkeys([*known.accepted_tests, *review.expectations])),
        )
    return loop._replace(reviewing=known)


def _worth_keeping(oldest_first: Sequence[Review]) -> tuple[Review, ...]:
    """Keep the latest reviews, and every rejection of work that has not been accepted since, however old."""
    kept: list[Review] = []
    accepted: set[str] = set()
    for review in reversed(oldest_first):
        if review.verdict == "accepted":
            accepted.update(_subjects(review))
        if len(kept) < _MOST_REVIEWS_KEPT or not accepted.issuperset(_subjects(review)):
            kept.append(review)
    return tuple(reversed(kept))


def with_spending(loop: Loop, seconds: float = 0, tokens: int = 0, cost_usd: float | None = None) -> Loop:
    """Count spending as the reviewer's. It must be in the loop's totals already."""
    known = loop.reviewing
    known = known._replace(seconds=known.seconds + seconds, tokens=known.tokens + tokens)
    if cost_usd is not None:
        known = known._replace(cost_usd=(known.cost_usd or 0) + cost_usd)
    return loop._replace(reviewing=known)


def with_reviews_of(run: Loop, before: Reviewing, after: Reviewing) -> Loop:
    """Add to a parallel run what one change to a worker has brought: spending, and perhaps a verdict."""
    if after.verdicts > before.verdicts:
        run = with_verdict(run, after.reviews[-1])
    cost = None
    if after.cost_usd is not None:
        cost = after.cost_usd - (before.cost_usd or 0)
    return with_spending(run, after.seconds - before.seconds, after.tokens - before.tokens, cost)


def for_worker(run: Loop, task_id: str) -> Reviewing:
    """Hand the reviews of a task's earlier attempts on to the next."""
    earlier = [review for review in run.reviewing.reviews if task_id in review.tasks]
    return Reviewing(tuple(review._replace(epoch=_ANOTHER_LOOPS_EPOCH) for review in earlier))
