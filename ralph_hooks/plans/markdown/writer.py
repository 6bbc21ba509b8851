"""Writing tasks as a Markdown plan. Their text is untrusted: it must never read as a field or another task."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ralph_hooks.core.settings import Settings
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import backticks, code_span, single_spaced, visible
from ralph_hooks.plans.graph import waits_for
from ralph_hooks.plans.markdown import numbering, sections
from ralph_hooks.plans.markdown.fields import as_name, begins_with_key


def checklist(tasks: Sequence[Task], title: str) -> str:
    """Write a plan that reads back as these tasks."""
    is_ranked = any(task.priority for task in tasks)
    has_phases = len({task.phase for task in tasks}) > 1
    parents = {task.id: task.parent for task in tasks}
    depths, implied = _nest(tasks)

    lines = [f"# {_harmless_heading(title)}"]
    phase = None
    for task, depth in zip(tasks, depths):
        if task.phase != phase and not depth:
            phase = task.phase
            lines += ["", f"## Phase {phase}", ""] if has_phases else [""]
        siblings = {name for name in task.depends if depth and parents.get(name) == task.parent}
        needs = [name for name in task.depends if name in siblings or name not in implied[task.id]]
        indent = "  " * depth
        lines.append(indent + _first_line(task))
        lines += [f"{indent}  {line}" if line else "" for line in _body(task, needs, is_ranked)]
    return "\n".join(lines) + "\n"


def _harmless_heading(title: str) -> str:
    """Return the title, unless a reader would obey it, as it would "Optional"."""
    title = _flat(title)
    is_obeyed = (
        sections.is_optional(title, Settings().optional_sections)
        or sections.priority_in(title) is not None
        or sections.words_of(title).startswith("phase ")
        or "[" in title
    )
    return "Plan" if is_obeyed or not title else title


def _nest(tasks: Sequence[Task]) -> tuple[list[int], dict[str, set[str]]]:
    """Return each task's depth and, by id, the dependencies that this nesting implies."""
    depths = []
    implied: dict[str, set[str]] = {task.id: set() for task in tasks}
    chain: list[Task] = []
    for task in tasks:
        # Nesting hands down `optional`, so a required part of an optional task stays outside it.
        while chain and (chain[-1].id != task.parent or (chain[-1].optional and not task.optional)):
            chain.pop()
        if chain:
            parent = chain[-1]
            implied[task.id].update(parent.depends)
            if waits_for(parent, task):
                implied[parent.id].add(task.id)
        depths.append(len(chain))
        chain.append(task)
    return depths, implied


def _title(task: Task) -> str:
    return _flat(task.title) or _flat(task.id) or "Untitled"


def _first_line(task: Task) -> str:
    mark = "x" if task.done else " "
    escaped = re.sub(f"(?={numbering.DEPENDS})", r"\\", _title(task))
    return f"- [{mark}] {escaped}"


def _body(task: Task, needs: Sequence[str], is_ranked: bool) -> Iterator[str]:
    name = _flat(task.id) or _title(task)
    if name != _title(task) or numbering.LEADING_ID.match(name):
        yield f"- id: {as_name(name)}"
    if is_ranked:
        yield f"- priority: {str(task.priority).removesuffix('.0')}"
    for need in needs:
        yield f"- depends on: {as_name(_flat(need))}"
    if task.optional or task.cancelled:
        yield "- optional: yes"
    yield from _bullets("criteria", task.criteria)
    yield from _check(task.check)
    for key, value in {"agent": task.agent, "model": task.model}.items():
        if _flat(value):
            yield f"- {key}: {code_span(_flat(value))}"
    yield from _bullets("instructions", _lines(task.instructions))
    yield from _detail(task.detail)


def _bullets(key: str, values: Sequence[str]) -> list[str]:
    return [f"- {key}: {_flat(value)}" for value in values if _flat(value)]


def _check(check: str) -> list[str]:
    lines = _lines(check)
    if len(lines) <= 1:
        return [f"- verify: {code_span(line)}" for line in lines]
    return ["- verify:", *(f"  {line}" if line else "" for line in _fenced(lines))]


def _detail(detail: str) -> list[str]:
    lines = _lines(detail)
    if not lines:
        return []
    is_plain = all(line[0].isalpha() and not begins_with_key(line) for line in lines if line)
    return ["", *(lines if is_plain else _fenced(lines))]


def _flat(text: str) -> str:
    return visible(single_spaced(text))


def _lines(text: str) -> list[str]:
    if not text.strip():
        return []
    return visible(text.strip()).split("\n")


def _fenced(lines: Sequence[str]) -> list[str]:
    fence = backticks("\n".join(lines), 3)
    return [fence, *lines, fence]
