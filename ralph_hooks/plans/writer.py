"""Writing tasks as a Markdown plan. Their text is untrusted: it must never read as a field or another task."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import backticks, code_span, visible
from ralph_hooks.plans.fields import as_name
from ralph_hooks.plans.graph import waits_for
from ralph_hooks.plans.markdown import DEPENDS, LEADING_ID, Section, sections
from ralph_hooks.plans.plan import USUAL_SECTIONS
from ralph_hooks.plans.scanner import Heading


def checklist(tasks: Sequence[Task], title: str) -> str:
    title = _flat(title)
    if not title or sections([Heading(0, 0, 1, title)], USUAL_SECTIONS)[0] != Section(level=1):
        title = "Plan"  # "Optional" would be obeyed
    ranked, phased = any(task.priority for task in tasks), len({task.phase for task in tasks}) > 1
    chain: list[Task] = []
    depths, implied = [], {task.id: set[str]() for task in tasks}
    for task in tasks:
        # Nesting hands down `optional`, so a required part of an optional task stays outside it.
        while chain and (chain[-1].id != task.parent or chain[-1].optional > task.optional):
            chain.pop()
        if chain:
            implied[task.id].update(chain[-1].depends)
            implied[chain[-1].id].update([task.id] if waits_for(chain[-1], task) else [])
        depths.append(len(chain))
        chain.append(task)

    lines, phase, parents = [f"# {title}"], None, {task.id: task.parent for task in tasks}
    for task, depth in zip(tasks, depths):
        if task.phase != phase and not depth:
            phase = task.phase
            lines += ["", f"## Phase {phase}", ""] if phased else [""]
        siblings = {name for name in task.depends if depth and parents.get(name) == task.parent}
        needs = [name for name in task.depends if name in siblings or name not in implied[task.id]]
        head, *body = _lines(task, needs, ranked)
        lines += ["  " * depth + head, *(f"{'  ' * depth}  {line}" if line else "" for line in body)]
    return "\n".join(lines) + "\n"


def _lines(task: Task, needs: Sequence[str], ranked: bool) -> Iterator[str]:
    name = _flat(task.id)
    title = _flat(task.title) or name or "Untitled"
    yield f"- [{'x' if task.done else ' '}] " + re.sub(f"(?={DEPENDS})", r"\\", title)
    if (name and name != title) or re.match(LEADING_ID, title):
        yield f"- id: {as_name(name or title)}"
    if ranked:
        yield f"- priority: {str(task.priority).removesuffix('.0')}"
    yield from (f"- depends on: {as_name(_flat(need))}" for need in needs)
    if task.optional or task.cancelled:
        yield "- optional: yes"
    yield from (f"- criteria: {text}" for text in map(_flat, task.criteria) if text)
    if len(check := _split(task.check)) > 1:
        yield "- verify:"
        yield from (line and f"  {line}" for line in _fenced(check))
    elif check:
        yield f"- verify: {code_span(check[0])}"
    yield from (
        f"- {key}: {code_span(_flat(x))}" for key, x in (("agent", task.agent), ("model", task.model)) if _flat(x)
    )
    yield from (f"- instructions: {text}" for text in map(_flat, _split(task.instructions)) if text)
    if detail := _split(task.detail):
        yield ""
        yield from detail if all(line[:1].isalpha() for line in detail if line) else _fenced(detail)


def _flat(text: str) -> str:
    return visible(" ".join(text.split()))


def _split(text: str) -> list[str]:
    return visible(text.strip()).split("\n") if text.strip() else []


def _fenced(lines: Sequence[str]) -> list[str]:
    fence = backticks("\n".join(lines), 3)
    return [fence, *lines, fence]
