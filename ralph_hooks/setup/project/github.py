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
    issues = _open_issues(folder, label)
    if not issues and label:
        raise UsageError(f"No open GitHub issue has the label '{one_line(label)}'. Choose another with --label.")
    if not issues:
        raise UsageError("This repository has no open GitHub issue. Take the tasks from elsewhere.")
    tasks = []
    texts = []
    for issue in issues:
        detail = f"Read issue #{issue.number} in {SPECS}/{_SPEC}."
        tasks.append(Task(f"gh-{issue.number}", issue.title, priority=_priority(issue), detail=detail))
        texts.append(f"# Issue #{issue.number}: {issue.title}\n\n{issue.url}\n\n{issue.body or ''}\n")
    spec = "\n".join(texts).replace("\r\n", "\n")
    notice = f"Whoever can open an issue wrote part of your agent's instructions. Read {SPECS}/{_SPEC} before a run."
    return Work(tasks, {_SPEC: spec}, "GitHub issues", notices=[notice])


def _open_issues(folder: Path, label: str) -> list[_Issue]:
    # gh turns the pages until it has this many. One more than a plan holds makes too many an error, not a cut.
    options = ["--state", "open", "--limit", str(MOST_TASKS + 1), "--json", "number,title,body,url,labels"]
    if label:
        options += ["--label", label]
    answer = programs.output("gh", "issue", "list", *options, cwd=folder)
    try:
        issues = TypeAdapter(list[_Issue]).validate_json(answer)
    except ValidationError:
        raise RalphError(f"`gh issue list` gave no list of issues, but '{one_line(answer, 80)}'. Update gh.") from None
    return sorted(issues, key=lambda issue: issue.number)


def _priority(issue: _Issue) -> int:
    names = (re.sub(r"priority|[\W_]", "", label.name.lower()) for label in issue.labels)
    ranks = PRIORITIES | {f"p{rank}": rank for rank in range(5)}
    return min((ranks[name] for name in names if name in ranks), default=PRIORITIES["medium"])
