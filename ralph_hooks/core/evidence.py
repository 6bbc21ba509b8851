"""What the engine finds out about an iteration, and the questions that decide what else it must find out."""

from collections.abc import Sequence
from typing import NamedTuple, Optional

from ralph_hooks.core.model import Check, Loop, Turn
from ralph_hooks.core.signals import Signals
from ralph_hooks.core.tasks import Task, required

MOST_REPAIRS = 3


class Guard(NamedTuple):
    """Why the test guard does not accept a pass."""

    files: tuple[str, ...]
    failure: Optional[Check] = None  # with the files as they were at the start
    diff: str = ""
    obstacle: str = ""  # why the second run could not be made


class Ticks(NamedTuple):
    """The plan, once the ticks that do not hold have been taken back."""

    tasks: Sequence[Task] = ()
    stood: tuple[Task, ...] = ()
    refused: tuple[tuple[Task, str], ...] = ()  # with why


class Evidence(NamedTuple):
    turn: Turn
    signals: Signals
    now: float
    checks: tuple[Check, ...] = ()
    novel: bool = False  # the files are in a state not seen before in this loop
    ticks: Optional[Ticks] = None
    guard: Optional[Guard] = None
    reverted: tuple[Check, ...] = ()  # the broken checks for which --strict undid the iteration
    commit_refusal: str = ""
    notes: tuple[str, ...] = ()  # what Ralph did to the files, which the agent should know


def broken(loop: Loop, checks: Sequence[Check]) -> list[Check]:
    """The checks that passed before and fail now."""
    return [check for check in checks if not check.passed and check.command in loop.green]


def failing(loop: Loop, checks: Sequence[Check]) -> list[Check]:
    """The checks that stand in the way of done. A worker answers only for its own task and for what it broke."""
    return broken(loop, checks) if loop.plan.focus else [check for check in checks if not check.passed]


def needs_repair(loop: Loop, checks: Sequence[Check]) -> bool:
    return loop.settings.strict and bool(broken(loop, checks)) and loop.repairs < MOST_REPAIRS


def says_done(loop: Loop, signals: Signals) -> bool:
    """A status block needs evidence besides: the checks, the plan, or else saying it again."""
    settings = loop.settings
    seconded = bool(settings.verify or settings.plan) or loop.exit_signals + 1 >= settings.done_signals
    return signals.promised or (bool(signals.exit_signal) and seconded)


def claims(loop: Loop, evidence: Evidence) -> bool:
    signals, ticks = evidence.signals, evidence.ticks
    if signals.blocked or signals.failing or evidence.reverted:
        return False
    if ticks and not required(ticks.tasks):
        return signals.exit_signal is not False or loop.plan.grace_used or bool(loop.plan.focus)
    return says_done(loop, signals)


def proves_done(loop: Loop, evidence: Evidence) -> bool:
    """The first promise, in one place."""
    return (
        claims(loop, evidence)
        and [check.command for check in evidence.checks] == loop.settings.verify
        and not failing(loop, evidence.checks)
        and (evidence.ticks is not None) == bool(loop.settings.plan)
        and not (evidence.ticks and required(evidence.ticks.tasks))
        and evidence.guard is None
        and not evidence.commit_refusal
    )
