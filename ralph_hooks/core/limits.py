"""Every limit: a loop's budgets, the hourly limits, and what the workers of a parallel run share.

A loop that comes out of `enforce`, `wake` or `admit` running may call the model. A budget is a limit on time, tokens
or cost. Budgets also hold inside a turn, and a worker spends those of its run: its "payer" is the run's lead.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from math import inf

from ralph_hooks.core import lifecycle
from ralph_hooks.core.model import Ending, Loop, Turn
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.text import duration, plural

HOUR = 3600


class Limit(NamedTuple):
    """A limit that has been reached, and how to raise it."""

    cause: str
    option: str
    higher: str  # a value to suggest

    @property
    def raised(self) -> str:
        return f"{self.option} {self.higher}"


class Hold(NamedTuple):
    """A reason not to call the agent before some moment."""

    until: float
    why: str


class Allowance(NamedTuple):
    """What may still be spent. Infinity stands for no budget."""

    seconds: float = inf
    tokens: float = inf
    cost_usd: float = inf


def allowance(loop: Loop, now: float) -> Allowance:
    """Work out what is left of a loop's budgets."""

    def left(budget: float, spent: float) -> float:
        return max(0, budget - spent) if budget else inf

    settings = loop.settings
    return Allowance(
        seconds=left(settings.max_time, lifecycle.add_time(loop, now).seconds),
        tokens=left(settings.max_tokens, loop.tokens),
        cost_usd=left(settings.max_cost, loop.cost_usd or 0),
    )


def reached(loop: Loop, now: float) -> Limit | None:
    """Find a limit that forbids another model call."""
    settings = loop.settings
    if settings.max_iterations and loop.finished >= settings.max_iterations:
        cause = f"The limit of {plural(settings.max_iterations, 'iteration')} is reached"
        return Limit(cause, "--max-iterations", str(loop.finished * 2))
    if budget := spent_budget(loop):
        return budget
    if loop.deadline and now >= loop.deadline:
        return Limit(f"It is past the --until time, {settings.until}", "--until", "HH:MM")
    return None


def spent_budget(loop: Loop) -> Limit | None:
    """Find a budget that is spent, and so ends even a turn that is under way."""
    settings = loop.settings
    cost = loop.cost_usd or 0
    if settings.max_time and loop.seconds >= settings.max_time:
        cause = f"The time budget of {duration(settings.max_time)} is spent"
        return Limit(cause, "--max-time", duration(max(loop.seconds * 2, 60)))
    if settings.max_tokens and loop.tokens >= settings.max_tokens:
        cause = f"The budget of {plural(settings.max_tokens, 'token')} is spent"
        return Limit(cause, "--max-tokens", str(loop.tokens * 2))
    if settings.max_cost and cost >= settings.max_cost:
        return Limit(f"The cost budget of ${settings.max_cost:g} is spent", "--max-cost", f"{cost * 2 + 0.01:.2f}")
    return None


def allows_another_turn(loop: Loop, turn: Turn, now: float) -> bool:
    """Whether any budget is left for a send-back, once this turn's spending is counted."""
    return not reached(lifecycle.add_spending(loop, turn, now), now)


def exhaust(loop: Loop, limit: Limit) -> Loop:
    ending = lifecycle.resumable(loop, f"{limit.cause} and the work is not done", limit.raised)
    return lifecycle.end(loop, "exhausted", ending)


def cut_short(loop: Loop, payer: Loop, now: float, cause: str) -> Loop:
    """End a loop whose agent or check was stopped: as exhausted if a budget is spent, and otherwise as cancelled."""
    if budget := spent_budget(lifecycle.add_time(payer, now)):
        return exhaust(loop, budget)
    return lifecycle.stop(loop, "cancelled", cause)


def enforce_budgets(loop: Loop, now: float) -> Loop:
    """End a loop that has reached a limit. This serves within an iteration, which a pause lets finish."""
    if limit := reached(loop, now):
        return exhaust(loop, limit)
    return loop


def enforce(loop: Loop, now: float) -> Loop:
    """End a loop that has reached a limit or is asked to pause. This serves between iterations."""
    loop = enforce_budgets(loop, now)
    if loop.pause_requested:
        return lifecycle.stop(loop, "paused", "Paused as asked")
    return loop


def wait(loop: Loop, hold: Hold) -> Loop:
    """Make the loop wait, unless a budget would run out first."""
    loop = refuse_late_wait(loop, loop, hold)
    loop = enforce(loop, loop.updated)
    if not loop.active:
        return loop
    return loop._replace(state="waiting", wake_at=hold.until, reason=hold.why)


def refuse_late_wait(loop: Loop, payer: Loop, hold: Hold) -> Loop:
    """End a loop whose wait would pass --max-time or --until."""
    afterwards = lifecycle.add_time(payer, max(hold.until, payer.updated))
    limit = reached(afterwards, hold.until)
    if not limit or reached(payer, payer.updated):
        return loop
    cause = f"{hold.why}, and the wait would pass the loop's {limit.option} limit"
    advice = f"carry on later with `{lifecycle.resume_command(loop, limit.raised)}`"
    return lifecycle.end(loop, "exhausted", Ending(cause, advice, limit.raised))


def wake(loop: Loop, now: float) -> Loop:
    """Make an active loop ready for its next turn, if its limits allow one."""
    loop = lifecycle.add_time(loop, now)
    if not loop.active:
        return loop
    loop = lifecycle.take_steering(loop)._replace(state="running", wake_at=0, reason="")
    return enforce(loop, now)


def admit(loop: Loop, now: float, hold: Hold | None, skip_wait: bool = False) -> Loop:
    """Let the loop call its agent, or make it wait. `skip_wait` cuts short the wait that it is in."""
    awake = wake(loop, now)
    if not awake.active:
        return awake
    if loop.state == "waiting" and now < loop.wake_at and not skip_wait:
        return loop
    return wait(awake, hold) if hold else awake


def hourly_hold(settings: Settings, calls: Sequence[tuple[float, int]], now: float) -> Hold | None:
    """Find how long the hourly limits forbid a call, given the time and tokens of the past hour's, oldest first.

    The hour slides, so that no sixty minutes ever hold more than the limit.
    """
    hold = None
    count = len(calls)
    tokens = sum(spent for _, spent in calls)
    for called_at, spent in calls:
        leaves_the_hour = min(called_at, now) + HOUR
        if settings.calls and count >= settings.calls:
            hold = Hold(leaves_the_hour, f"The hourly limit of {plural(settings.calls, 'call')} is reached")
        elif settings.hourly_tokens and tokens >= settings.hourly_tokens:
            hold = Hold(leaves_the_hour, f"The hourly limit of {plural(settings.hourly_tokens, 'token')} is reached")
        count -= 1
        tokens -= spent
    return hold


def enforce_shared(worker: Loop, lead: Loop | None, under_way: int, now: float) -> Loop:
    """End a worker whose run has reached a limit. The iterations that other workers have under way count as used."""
    if not lead or not lead.active:
        return lifecycle.stop(worker, "cancelled", "Its parallel run has stopped")
    lead = lifecycle.add_time(lead, now)._replace(finished=lead.finished + under_way)
    lead = enforce(lead, now)
    if lead.active:
        return worker
    return lifecycle.end(worker, lead.state, lead.ending)


def deadline(until: str, now: float) -> float:
    """Find the next time that the local clock reads HH:MM. Blank gives 0, which is no deadline."""
    if not until:
        return 0
    today = time.localtime(now)
    hour, minute = map(int, until.split(":"))
    # The day after tomorrow is for a night on which the clocks change.
    days = range(today.tm_mday, today.tm_mday + 3)
    moments = (time.mktime((today.tm_year, today.tm_mon, day, hour, minute, 0, 0, 0, -1)) for day in days)
    return next(moment for moment in moments if moment > now)
