"""Tasks from a repository's open GitHub issues."""

from __future__ import annotations

import re
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import one_line
from ralph_hooks.plans.document import MOST_TASKS, PRIORITIES
from ralph_hooks.setup import programs
from ralph_hooks.setup.project.templates import SPECS
from ralph_hooks.setup.project.work import Work

_SPEC = "github-issues.md"


class _Label(BaseModel):
    name: str


class _Issue(BaseModel):
    number: int
    title: str
    body: str | None = None
    url: str = ""
    labels: list[_Label] = []


def fetch(folder: Path, label: str) -> Work:
    # gh turns the pages until it has this many. One more than a plan holds makes too many an error, not a cut.
    args = ["--state", "open", "--limit", str(MOST_TASKS + 1), "--json", "number,title,body,url,labels"]
    answer = programs.output("gh", "issue", "list", *args, *(["--label", label] if label else []), cwd=folder)
    try:
        issues = sorted(TypeAdapter(list[_Issue]).validate_json(answer), key=lambda issue: issue.number)
    except ValidationError:
        raise RalphError(f"`gh issue list` gave no list of issues, but '{one_line(answer, 80)}'. Update gh.") from None
    if not issues:
        raise UsageError(
            f"No open GitHub issue has the label '{one_line(label)}'. Choose another with --label."
            if label
            else "This repository has no open GitHub issue. Take the tasks from elsewhere."
        )
    tasks = [
        Task(f"gh-{x.number}", x.title, priority=_priority(x), detail=f"Read issue #{x.number} in {SPECS}/{_SPEC}.")
        for x in issues
    ]
    spec = "\n".join(f"# Issue #{x.number}: {x.title}\n\n{x.url}\n\n{x.body or ''}\n" for x in issues)
    notice = f"Whoever can open an issue wrote part of your agent's instructions. Read {SPECS}/{_SPEC} before a run."
    return Work(tasks, {_SPEC: spec.replace("\r\n", "\n")}, "GitHub issues", notices=[notice])


def _priority(issue: _Issue) -> int:
    names = (re.sub(r"priority|[\W_]", "", label.name.lower()) for label in issue.labels)
    ranks = PRIORITIES | {f"p{rank}": rank for rank in range(5)}
    return min((ranks[name] for name in names if name in ranks), default=PRIORITIES["medium"])
