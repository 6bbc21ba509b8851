"""What a loop stores about its reviews. The rules for stored records are in model.py."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.signals import Signals

ReviewVerdict = Literal["accepted", "rejected"]


class Review(NamedTuple):
    """One question to the reviewer, and its answer."""

    key: str = ""  # a digest of the files and the requirements, so that the same question is never asked twice
    tasks: tuple[str, ...] = ()  # ids; none for a claim about the whole work
    subject: str = ""  # the same, for a person
    base: str = ""  # the snapshot that the diff began at
    expectations: tuple[str, ...] = ()  # the changed ones that the reviewer was shown
    epoch: int = 0  # rounds are counted afresh after a resume
    round: int = 1
    verdict: ReviewVerdict | None = None
    findings: tuple[str, ...] = ()


class HeldTurn(NamedTuple):
    """The agent's turn, which is judged again once the reviewer has answered."""

    reply: str = ""
    signals: Signals = Signals()
    denied: tuple[str, ...] = ()
    missing_tools: tuple[str, ...] = ()
    fault: tuple[Any, ...] = ()  # the fields of a Fault, if there was one
    started_over: bool = False  # a git hook has rewritten the files

    judged_tree: str = ""  # the snapshot that the checks ran on
    left_tree: str = ""  # the snapshot after them, which the reviewer must leave as it is
    question: Review = Review()
    brief: str = ""  # what the reviewer is shown
    tries: int = 0  # the reviewer's turns on this question
    trouble: str = ""  # why the last of them gave no verdict, as a clause


class Reviewing(NamedTuple):
    reviews: tuple[Review, ...] = ()  # the latest ones that have a verdict, oldest first
    held_turn: HeldTurn | None = None
    accepted_tasks: tuple[str, ...] = ()  # ids
    accepted_tests: tuple[str, ...] = ()  # changed expectations that need no approval
    first_wordings: Mapping[str, str] = {}  # task id: its text, where the agent has edited that since
    user_notes: tuple[str, ...] = ()  # from `ralph steer`, in earlier iterations

    # These are part of the loop's own totals too.
    verdicts: int = 0
    seconds: float = 0
    tokens: int = 0
    cost_usd: float | None = None
