"""A check's result in words, for a person or for the agent."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core.model import Check
from ralph_hooks.core.text import duration, one_line, shorten

OUTPUT_SHOWN = 4000  # characters, shared by the checks that failed
_MOST_SHOWN = 3


def result(check: Check) -> str:
    """Say how a check ended, as a clause."""
    name = f"`{one_line(check.command)}`"
    if check.code is None:
        return f"{name} timed out after {duration(check.seconds)}"
    if check.passed:
        return f"{name} passes"
    return f"{name} fails with exit code {check.code}"


def fenced(output: str, limit: int) -> str:
    """Put output in a code block that it cannot close."""
    output = shorten(output.strip("\n"), limit).replace("````", "``` ")
    if not output.strip():
        return ""
    return f"\n````\n{output}\n````"


def failure(check: Check, limit: int = OUTPUT_SHOWN) -> str:
    """Say how a check ended, and show its output."""
    return f"{result(check)}.{fenced(check.output, limit)}"


def failures(checks: Sequence[Check]) -> list[str]:
    """Give a paragraph for each of the first few checks that failed."""
    failed = [check for check in checks if not check.passed][:_MOST_SHOWN]
    return [f"The check {failure(check, OUTPUT_SHOWN // len(failed))}" for check in failed]
