"""A check's result in words, for a person or for the agent."""

from __future__ import annotations

from collections.abc import Sequence

from ralph_hooks.core.model import Check
from ralph_hooks.core.text import duration, listed, one_line, shorten

OUTPUT_SHOWN = 4000  # characters, shared by the checks that failed
_MOST_SHOWN = 3


def result(check: Check) -> str:
    """Say how a check ended, as a clause."""
    name = f"`{one_line(check.command)}`"
    if check.code is None:
        return f"{name} timed out after {duration(check.seconds)}"
    if check.passed:
        return f"{name} passes"
    if check.failed_tests:
        return f"{name} fails with exit code {check.code}, in {failed_tests(check)}"
    return f"{name} fails with exit code {check.code}"


def failed_tests(check: Check, limit: int = 3) -> str:
    names = listed([test.name for test in check.failed_tests[:limit]], limit)
    if check.failed_count > limit:
        return f"{names} and {check.failed_count - limit:,} more"
    return names


def fenced(output: str, limit: int) -> str:
    """Put output in a code block that it cannot close."""
    output = shorten(output.strip("\n"), limit).replace("````", "``` ")
    if not output.strip():
        return ""
    return f"\n````\n{output}\n````"


def test_messages(check: Check) -> str:
    """Give each failing test's name and message, where those are known."""
    return "\n\n".join(f"{test.name}\n{test.message}".rstrip() for test in check.failed_tests if test.message)


def failure(check: Check, limit: int = OUTPUT_SHOWN) -> str:
    """Say how a check ended. The failing tests' own messages come before the runner's output."""
    messages = test_messages(check)
    if not messages:
        return f"{result(check)}.{fenced(check.output, limit)}"
    messages = messages[: limit * 3 // 4]
    last_lines = check.output.rstrip()[-(limit // 4) :].partition("\n")[2]
    text = f"{result(check)}.{fenced(messages, limit)}"
    if last_lines:
        text += f"\nIts output ends:{fenced(last_lines, limit)}"
    return text


def failures(checks: Sequence[Check]) -> list[str]:
    """Give a paragraph for each of the first few checks that failed."""
    failed = [check for check in checks if not check.passed][:_MOST_SHOWN]
    return [f"The check {failure(check, OUTPUT_SHOWN // len(failed))}" for check in failed]
