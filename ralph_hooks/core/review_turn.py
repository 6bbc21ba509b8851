"""The reviewer's turn: holding the agent's turn back for it, reading its answer, and the endings that it leads to."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ralph_hooks.core import lifecycle, limits, review_text, reviews, signals
from ralph_hooks.core.evidence import Finding, Verdict
from ralph_hooks.core.model import Ending, Event, Fault, Loop, Turn
from ralph_hooks.core.review_state import HeldTurn, Review, ReviewVerdict
from ralph_hooks.core.step import Step
from ralph_hooks.core.text import listed, one_line, shorten

MOST_TRIES = 2
_VERDICTS: dict[str, ReviewVerdict] = {"accept": "accepted", "reject": "rejected"}
_MOST_FINDINGS = 20
_LONGEST_FINDING = 800
_LONGEST_REPLY_HELD = 20_000
# Only the form of a citation is checked, since a requirement may stand in a file that the task names.
_QUOTATION = r"""["“„«「].+["”“»」]|(?<!\w)['‘].+['’](?!\w)"""
_FILE_AND_LINE = r"[^\W\d]`?(?::|#L)\d|(?i:\blines?) \d"


def hold(loop: Loop, turn: Turn, verdict: Verdict, left_tree: str, now: float) -> Step:
    """Keep the agent's turn for later, and give the next one to the reviewer."""
    request = verdict.review_request
    assert request
    held = request._replace(
        reply=shorten(turn.reply, _LONGEST_REPLY_HELD),
        signals=verdict.signals,
        denied=turn.denied,
        missing_tools=turn.missing_tools,
        fault=tuple(turn.fault or ()),
        left_tree=left_tree,
    )
    earlier = loop.reviewing.held_turn
    if earlier and earlier.question.key == held.question.key:
        held = held._replace(tries=earlier.tries, trouble=earlier.trouble)
    loop = reviews.with_held_turn(loop, held)
    if held.tries >= MOST_TRIES:
        cause = f"The reviewer gave no verdict in {MOST_TRIES} tries, the last time because {held.trouble}"
        return Step(_blocked(loop, cause, "ask it again"))
    return Step(limits.enforce_budgets(loop._replace(turn_role="review"), now))


def turn_of(held: HeldTurn) -> Turn:
    """Give the agent's turn back, without its spending, which has been counted."""
    fault = Fault(*held.fault) if held.fault else None
    return Turn(held.reply, fault=fault, denied=held.denied, missing_tools=held.missing_tools)


def take_answer(loop: Loop, turn: Turn, changed: Sequence[str], now: float) -> Step:
    """Store the reviewer's verdict, or why there is none. `changed` are the files that did not stay as they were."""
    loop = lifecycle.add_spending(loop, turn, now)._replace(turn_role="work")
    held = loop.reviewing.held_turn
    assert held
    review = read(turn.reply, held.question)
    set_aside = _uncited(review)
    review = review._replace(findings=tuple(text for text in review.findings if text not in set_aside))
    trouble = _trouble(turn, review, changed)
    loop = reviews.with_held_turn(loop, held._replace(tries=held.tries + 1, trouble=trouble))
    warnings = [f"A finding cites no requirement and no line, so it is set aside: {text}" for text in set_aside]
    if trouble:
        warnings.append(f"The review has no verdict, because {trouble}.")
    events = tuple(Event("warning", text, loop.iteration) for text in warnings)
    if trouble:
        return Step(loop, events)
    return Step(reviews.with_verdict(loop, review), (*_events(loop, review), *events))


def read(reply: str, question: Review) -> Review:
    """Read an answer. A verdict counts only where a promise would, and two that differ are none."""
    reply = reply.replace("\r\n", "\n")
    said = set(signals.standing_tags(reply, "verdict"))
    if len(said) != 1:
        return question
    verdict = _VERDICTS.get(said.pop())
    texts = (one_line(tag[1], _LONGEST_FINDING) for tag in signals.tags(reply, "finding"))
    findings = [text for text in dict.fromkeys(texts) if text][:_MOST_FINDINGS]
    return question._replace(verdict=verdict, findings=tuple(findings))


def _uncited(review: Review) -> list[str]:
    """List a rejection's findings that neither quote anything nor name a line, and so may be new requirements."""
    if review.verdict != "rejected":
        return []
    return [text for text in review.findings if not re.search(f"{_QUOTATION}|{_FILE_AND_LINE}", text)]


def _trouble(turn: Turn, review: Review, changed: Sequence[str]) -> str:
    if changed:
        return f"{listed(changed)} changed during the review"
    if turn.fault:
        return f"the reviewer failed ({one_line(turn.fault.text)})"
    if not review.verdict:
        return "the reply did not have one verdict on a line of its own"
    if review.verdict == "rejected" and not review.findings:
        return "the rejection had no finding that quotes a requirement or names a file and line"
    return ""


def _events(loop: Loop, review: Review) -> tuple[Event, ...]:
    kind = "task" if review.verdict == "accepted" else "refused"
    texts = [f"The reviewer {review.verdict} {review.subject} ({review_text.round_of(loop, review)})."]
    texts += [f"Finding: {finding}" for finding in review.findings]
    return tuple(Event(kind, text, loop.iteration) for text in texts)


def out_of_rounds(loop: Loop, finding: Finding) -> Loop:
    """End a loop whose claim the reviewer has rejected for the last time."""
    detail = "\n".join(f"- {text}" for text in review_text.findings(loop))
    return _blocked(loop, f"The work is not accepted, as {finding.summary}", "give the agent more rounds", detail)


def _blocked(loop: Loop, cause: str, to_do: str, detail: str = "") -> Loop:
    advice = (
        f"{to_do} with `{lifecycle.resume_command(loop)}`, "
        f"or do without a review with `{lifecycle.resume_command(loop, '--no-review')}`"
    )
    return lifecycle.end(loop, "blocked", Ending(cause, advice, detail_kind="note" if detail else ""), detail)


def on_resume(loop: Loop, tree: str, has_new_ticks: bool) -> HeldTurn | None:
    """Say which turn a resumed loop must have judged before its agent is called, if any. `tree` is the folder now."""
    held = loop.reviewing.held_turn
    if held and held.left_tree == tree:
        return held._replace(judged_tree="", tries=0, trouble="")  # the checks run again, as options may have changed
    if has_new_ticks and loop.settings.review and loop.role != "lead":
        return HeldTurn()  # an iteration was cut short, and its ticks must not stand without a review
    return None
