"""Telling a gain from noise.

Runs are compared by their order alone, so nothing is assumed about the shape of the noise, and one slow run does no
harm. If nothing has changed, four of five runs beat all of five others about once in 40 tries.
"""

from __future__ import annotations

from collections.abc import Sequence

RUNS = 5  # in one measurement of a number that varies; odd, so that the median is one of them


def varies(values: Sequence[float]) -> bool:
    return len(set(values)) > 1


def median(values: Sequence[float]) -> float:
    return sorted(values)[len(values) // 2]


def is_better(value: float, other: float, lower_is_better: bool) -> bool:
    if lower_is_better:
        return value < other
    return value > other


def stands_out(values: Sequence[float], others: Sequence[float], lower_is_better: bool) -> bool:
    """Whether all the values but one, at most, are better than every one of the others."""
    clear = [value for value in values if all(is_better(value, other, lower_is_better) for other in others)]
    return len(clear) >= max(len(values) - 1, 1)
