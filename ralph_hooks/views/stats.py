"""Totals across loops."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel, Field

from ralph_hooks.core import grades
from ralph_hooks.core.lifecycle import add_time
from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import duration, plural


class Stats(BaseModel):
    """What `ralph stats --json` prints."""

    loops: int
    states: dict[str, int] = Field(description="The number of loops in each state that has any.")
    verified: int = Field(description="The done loops whose checks ran and passed.")
    proofs: dict[str, int] = Field(description="The number of done loops of each grade that has any.")
    iterations: int
    tokens: int
    cost_usd: float | None = Field(description="The sum over the loops that report a cost; null if none does.")
    loops_with_cost: int
    seconds: float = Field(description="Time spent running or waiting.")
    waited_seconds: float = Field(description="The part of `seconds` spent waiting on limits and errors.")


def total(loops: Sequence[Loop], now: float) -> Stats:
    loops = [add_time(loop, now) for loop in loops]
    costs = [loop.cost_usd for loop in loops if loop.cost_usd is not None]
    return Stats(
        loops=len(loops),
        states=dict(Counter[str](loop.state for loop in loops).most_common()),
        verified=sum(loop.state == "done" and loop.verified for loop in loops),
        proofs=dict(Counter[str](loop.proof for loop in loops if loop.state == "done" and loop.proof)),
        iterations=sum(loop.finished for loop in loops),
        tokens=sum(loop.tokens for loop in loops),
        cost_usd=round(sum(costs), 6) if costs else None,
        loops_with_cost=len(costs),
        seconds=round(sum(loop.seconds for loop in loops), 3),
        waited_seconds=round(sum(loop.waited for loop in loops), 3),
    )


def describe(stats: Stats) -> str:
    """Lay the totals out as a table."""
    rows = {"Loops": f"{stats.loops:,}"}
    for state, count in stats.states.items():
        rows[f"  {state}"] = f"{count:,}"
        if state == "done":
            rows["  done"] += f" ({grades.counted(stats.proofs)})"
    rows["Iterations"] = f"{stats.iterations:,} ({stats.iterations / stats.loops:.1f} a loop)"
    rows["Tokens"] = f"{stats.tokens:,}"
    rows["Cost"] = _cost(stats)
    rows["Time"] = duration(stats.seconds)
    rows["  waiting"] = duration(stats.waited_seconds)
    return "\n".join(f"{name:<14}{value}" for name, value in rows.items())


def _cost(stats: Stats) -> str:
    if stats.cost_usd is None:
        return "unknown"
    if stats.loops_with_cost < stats.loops:
        return f"${stats.cost_usd:,.2f} (from the {plural(stats.loops_with_cost, 'loop')} with a known cost)"
    return f"${stats.cost_usd:,.2f}"
