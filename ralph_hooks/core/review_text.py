"""The reviewer's verdicts in words, for a person or for the agent."""

from __future__ import annotations

from ralph_hooks.core import reviews
from ralph_hooks.core.model import Loop
from ralph_hooks.core.review_state import Review


def findings(loop: Loop) -> list[str]:
    """List the findings that are open, or else the remarks that came with an acceptance."""
    shown = reviews.open_rejections(loop)
    if not shown:
        shown = [review for review in loop.reviewing.reviews if review.verdict == "accepted"]
    lines: list[str] = []
    for review in shown:
        prefix = f"{review.subject}: " if review.tasks else ""
        lines += [prefix + finding for finding in review.findings]
    return lines


def round_of(loop: Loop, review: Review) -> str:
    if loop.settings.review_rounds:
        return f"round {review.round} of {loop.settings.review_rounds}"
    return f"round {review.round}"


def for_agent(loop: Loop) -> list[str]:
    """Give the paragraph on the open findings about the agent's present work, if there are any."""
    current = loop.plan.current
    rejections = reviews.rejections_of(loop, [current.id] if current else [])
    if not rejections or not loop.settings.review:
        return []
    lead = "A reviewer rejected this work. Fix what it found, since the same files would get the same verdict:"
    return ["\n".join([lead, *(f"- {finding}" for finding in rejections[-1].findings)])]
