"""An iteration's prompt: the task, unchanged, and a footer whose size does not grow with the loop."""

from __future__ import annotations

import re

from ralph_hooks.core import check_text
from ralph_hooks.core.model import Loop
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import listed, one_line, shorten

LONGEST_TASK = 100_000  # bytes of UTF-8
PROGRESS_FILE = ".ralph/progress.md"


def build(loop: Loop) -> str:
    return f"{loop.task}\n\n{footer(loop)}"


def loop_named_in(prompt: str) -> str:
    """The id of the loop that wrote this prompt, if one did."""
    ids = re.findall(r"^\[Ralph loop ([0-9a-f]+), iteration \d+", prompt, re.MULTILINE)
    return str(ids[-1]) if ids else ""


def heading(loop: Loop) -> str:
    limit = f" of {loop.settings.max_iterations}" if loop.settings.max_iterations else ""
    return f"[Ralph loop {loop.id}, iteration {loop.finished + 1}{limit}]"


def footer(loop: Loop) -> str:
    settings = loop.settings
    lines = [heading(loop), "Earlier iterations' work is in the files. Look at what is there, then carry on."]
    if settings.completion_promise:
        scope = "your task" if loop.plan.focus else "every required task" if settings.plan else "the whole task"
        lines.append(
            f"Only when {scope} is truly done, end your reply with "
            f"<promise>{settings.completion_promise}</promise> on a line of its own."
        )
    lines.append("If you cannot go on without a person, end with <blocked>why</blocked> on a line of its own.")
    if settings.verify:
        lines.append(f"Ralph runs these checks itself: {listed([f'`{check}`' for check in settings.verify], 10)}.")
        if not settings.allow_test_changes:
            lines.append("A pass that depends on changes to the existing tests is refused.")
    if settings.strict:
        lines.append(
            "An iteration that breaks a passing check is sent back for repair and then reverted, so a new test "
            "must reach green within its iteration."
        )
    if settings.commit:
        lines.append("Ralph commits your work after each iteration.")
    if settings.progress:
        lines.append(f"Read the end of {PROGRESS_FILE} first, and append what the next iteration should know.")
    parts = ["\n".join(lines)]
    if settings.plan:
        parts.append(_assignment(loop))
    parts += loop.feedback
    if loop.turn_role == "work":
        parts += check_text.failures(loop.checks)
    parts += [f"Note from the user: {note}" for note in loop.steering]
    return "\n\n".join(parts)


def _assignment(loop: Loop) -> str:
    task, plan = loop.plan.current, one_line(loop.settings.plan)
    guides = f"\nSee also: {', '.join(loop.plan.guides)}" if loop.plan.guides else ""
    if task is None and loop.plan.focus:
        return f"Finish only this task from {plan}, which is not accepted yet:\n{one_line(loop.plan.focus)}{guides}"
    if task is None:
        return f"Every required task in {plan} is ticked. Finish whatever is left.{guides}"
    lead = f"Do only this task from {plan}, and mark it done in that file when it is finished:"
    return f"{lead}\n{_describe(task)}{guides}"


def _describe(task: Task) -> str:
    lines = [shorten(task.label, 1000), shorten(task.detail, 2000)]
    if task.criteria:
        lines.append(shorten("\n".join(["Acceptance criteria:", *(f"- {line}" for line in task.criteria)]), 2000))
    if task.check:
        lines.append(f"Its check: `{one_line(task.check, 500)}`")
    return "\n".join(filter(None, [*lines, shorten(task.instructions, 2000)]))
