"""How much of a loop's budgets is left. Whether one is spent is for `lifecycle.limit_reached` to say."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from ralph_hooks.core import lifecycle
from ralph_hooks.core.model import Loop


class Allowance(NamedTuple):
    """What may still be spent. Infinity stands for no budget."""

    seconds: float = inf
    tokens: float = inf
    cost_usd: float = inf


def allowance(loop: Loop, now: float) -> Allowance:
    limits = loop.settings
    return Allowance(
        seconds=_left(limits.max_time, lifecycle.add_time(loop, now).seconds),
        tokens=_left(limits.max_tokens, loop.tokens),
        cost_usd=_left(limits.max_cost, loop.cost_usd or 0),
    )


def _left(budget: float, spent: float) -> float:
    return max(0, budget - spent) if budget else inf
