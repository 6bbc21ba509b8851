"""An iteration's prompt: the task, unchanged, and a footer whose size does not grow with the loop."""

from __future__ import annotations

import re

from ralph_hooks.core import check_text, metric_text, planning, review_prompt, review_text
from ralph_hooks.core.model import RUNNER, Loop
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import cut, duration, listed, one_line, shorten

LONGEST_TASK = 100_000  # bytes of UTF-8
PROGRESS_FILE = ".ralph/progress.md"
_REMIND_AFTER = 2  # iterations on one task


def build(loop: Loop, permissions: str = "") -> str:
    """Write the prompt. `permissions` says what the agent may run, where its driver knows."""
    if loop.turn_role == "review" and loop.reviewing.held_turn:
        return review_prompt.build(loop.reviewing.held_turn, heading(loop))
    return f"{loop.task}\n\n{footer(loop, permissions)}"


def unlike_a_command(prompt: str) -> str:
    """Put a line before a prompt that starts as a host's own commands do."""
    if prompt.lstrip().startswith(("/", "?")):
        return f"The task:\n{prompt}"
    return prompt


def task_for_plan(path: str) -> str:
    """Give the task of a loop that has only a plan."""
    return f"Work through the tasks in {path}."


def loop_named_in(prompt: str) -> str:
    """Find the id of the loop that wrote this prompt, if one did."""
    ids = re.findall(r"^\[Ralph loop ([0-9a-f]+), iteration \d+", prompt, re.MULTILINE)
    return str(ids[-1]) if ids else ""


def heading(loop: Loop) -> str:
    limit = f" of {loop.settings.max_iterations}" if loop.settings.max_iterations else ""
    return f"[Ralph loop {loop.id}, iteration {loop.finished + 1}{limit}]"


def footer(loop: Loop, permissions: str = "") -> str:
    """Put what is particular to this turn first, and the standing instructions last."""
    paragraphs = []
    if loop.settings.plan:
        paragraphs.append(_assignment(loop))
    if loop.metric:
        paragraphs.append(metric_text.for_agent(loop, loop.metric))
    paragraphs += [f"Note from the user: {note}" for note in loop.steering]
    if loop.turn_role == "work":
        paragraphs += [_where_things_stand(loop), *loop.feedback, *check_text.failures(loop.checks)]
        paragraphs += review_text.for_agent(loop)
    else:
        paragraphs += loop.feedback
    if permissions:
        paragraphs.append(permissions)
    paragraphs.append("\n".join([*_about_the_checks(loop), *_about_the_options(loop), *_about_the_reply(loop)]))
    return heading(loop) + "\n" + "\n\n".join(paragraphs)


def _where_things_stand(loop: Loop) -> str:
    lines = ["You are working unattended: nobody will answer a question."]
    if loop.finished and not loop.settings.continuity:
        lines.append("Your context is fresh. Earlier iterations' work is in the files, so look at what is there first.")
    if loop.last_iteration and not loop.metric:
        lines.append(loop.last_iteration)
    if loop.failing_at_start:
        lines.append(f"These tests failed before the loop began: {listed(loop.failing_at_start, 10)}.")
        if loop.settings.allow_known_failures:
            lines.append("They may stay so, unless the task is about them.")
    return "\n".join(lines)


def _about_the_checks(loop: Loop) -> list[str]:
    settings = loop.settings
    if not settings.verify:
        return []
    checks = listed([f"`{check}`" for check in settings.verify], 10)
    lines = [f"Ralph runs these checks itself: {checks}."]
    if not settings.measure:
        lines.append("New tests are wanted: add one that fails without your change and passes with it.")
    if not settings.allow_test_changes:
        lines.append(
            "Do not delete, skip or weaken a test. Change what one expects only if the task calls for it, and say why."
        )
    return lines


def _about_the_options(loop: Loop) -> list[str]:
    settings = loop.settings
    lines = []
    if settings.strict:
        lines.append(
            "An iteration that breaks a passing check is sent back for repair and then reverted, so a new test "
            "must pass by the end of its iteration."
        )
    if settings.review:
        lines.append("A reviewer will compare your changes with the task. It will not see your reply.")
    if settings.commit and not settings.measure:
        lines.append("Ralph commits your work after each iteration.")
    if settings.progress and loop.finished:
        lines.append(f"Read the end of {PROGRESS_FILE} first, and append what the next iteration should know.")
    elif settings.progress:
        lines.append(f"Keep notes for later iterations at the end of {PROGRESS_FILE}, and read any that are there.")
    if loop.driver == RUNNER and settings.timeout:
        lines.append(f"This turn is ended after {duration(settings.timeout)}, so save your work as you go.")
    if settings.max_time:
        lines.append(f"The whole loop has {duration(settings.max_time)}.")
    return lines


def _about_the_reply(loop: Loop) -> list[str]:
    settings = loop.settings
    lines = []
    if settings.completion_promise and not settings.measure:
        promise = f"<promise>{settings.completion_promise}</promise>"
        lines.append(f"Only when {_scope(loop)} is truly done, end your reply with {promise} on a line of its own.")
    lines.append("If you cannot go on without a person, end with <blocked>why</blocked> on a line of its own.")
    return lines


def _scope(loop: Loop) -> str:
    if loop.plan.focus:
        return "your task"
    return "every required task" if loop.settings.plan else "the whole task"


def _assignment(loop: Loop) -> str:
    task = loop.plan.current
    file = one_line(loop.settings.plan)
    if task:
        place = f"{file}, line {task.line}" if task.line else file
        lines = [f"Do only this task from {place}, and mark it done in that file when it is finished:"]
        lines += [*_describe(task), *_surroundings(task), *_reminder(loop)]
    elif loop.plan.focus:
        lines = [f"Finish only this task from {file}, which is not accepted yet:", one_line(loop.plan.focus)]
    else:
        lines = [f"Every required task in {file} is ticked. Finish whatever is left."]
    if loop.plan.guides:
        lines.append(f"See also: {', '.join(loop.plan.guides)}")
    return "\n".join(line for line in lines if line)


def _describe(task: Task) -> list[str]:
    lines = [shorten(task.label, 1000), cut(task.detail, 3000)]
    if task.criteria:
        lines.append(shorten("\n".join(["Acceptance criteria:", *(f"- {line}" for line in task.criteria)]), 2000))
    if task.check:
        lines.append(f"Its check: `{one_line(task.check, 500)}`")
    return [*lines, shorten(task.instructions, 2000)]


def _surroundings(task: Task) -> list[str]:
    """Quote the headings and parents that a task stands under. The two nearest get most of the room."""
    if not task.context:
        return []
    parts = [cut(part, 200) for part in task.context[:-2]] + [cut(part, 1200) for part in task.context[-2:]]
    quoted = [f"> {line}".rstrip() for part in parts for line in part.split("\n")]
    return ["In the plan, it stands under this, which is background and not more work:", *quoted]


def _reminder(loop: Loop) -> list[str]:
    spent = planning.iterations_on_task(loop)
    if spent < _REMIND_AFTER:
        return []
    reminder = (
        f"This task has had {spent} iterations and is still not marked done. If it is finished, mark it now. "
        "If it is too large, split it into sub-tasks in the plan."
    )
    if limit := loop.settings.task_iterations:
        reminder += f" After {limit} iterations it is set aside for a person."
    return [reminder]
