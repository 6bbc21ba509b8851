"""Writing a commit's message, and making the commit."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ralph_hooks.core import check_text, titles
from ralph_hooks.core.model import Check
from ralph_hooks.core.text import listed, shorten, visible
from ralph_hooks.workspace.checks import Shell
from ralph_hooks.workspace.commits.staging import pending, stage, with_conflict_markers
from ralph_hooks.workspace.git import Git, GitError, split, top_level

_REPLY_LENGTH = 1500
# A forge closes the issue when such a commit is merged, on the agent's word alone. It passes over one in brackets.
_CLOSES_AN_ISSUE = (
    r"(?i)\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+((?:[\w.-]+/[\w.-]+)?#\d+|GH-\d+|https?://\S+/issues/\d+)"
)


class Attempt(NamedTuple):
    """How an attempt to commit went."""

    refusal: str  # why there is no commit; blank if there is one, or if there was nothing to commit
    secrets: list[str]  # the new files that were left out, because they look like secrets


def subject_from(reply: str, fallback: str) -> str:
    """Return the sentence of an agent's reply that says what it changed, or else the title of the task `fallback`."""
    return titles.of_reply(reply) or titles.of_task(fallback)


def message(subject: str, reply: str = "", checks: Iterable[Check] = (), footer: str = "") -> str:
    """Return a commit message, with a paragraph for each part that is not empty."""
    paragraphs = [
        titles.shortened(titles.summary(subject)) or "Ralph's work",
        shorten(titles.summary(reply), _REPLY_LENGTH),
        "\n".join(check_text.result(check) for check in checks),
        titles.summary(footer),
    ]
    text = "\n\n".join(paragraph for paragraph in paragraphs if paragraph)
    return visible(without_closing(text)).replace("\0", "") + "\n"


def without_closing(text: str) -> str:
    """Rewrite each "Closes #12" in a commit's text, so that it closes no issue."""
    return re.sub(_CLOSES_AN_ISSUE, r"\1 (\2)", text)


def create(git: Git, text: str, parents: Iterable[str]) -> str:
    """Make a commit of the index, and return its id. No hook runs, and no branch moves. Blank parents are skipped."""
    options = [word for parent in parents if parent for word in ("-p", parent)]
    tree = git.text("write-tree")
    return git.text("commit-tree", "--no-gpg-sign", *options, tree, stdin=text.encode(errors="replace"))


def commit(shell: Shell, text: str, leaving: Collection[str] = ()) -> Attempt:
    """Commit the project's changes on the current branch, through the user's hooks. Those in `leaving` stay out."""
    git = Git(shell.project)
    attempt = Attempt("", [])
    try:
        # A hook that formats files refuses, or leaves the tree dirty, the first time.
        for _ in range(2):
            attempt = _commit_once(shell, text, leaving)
            unstaged = split(git("diff", "--name-only", "--relative", "-z"))
            if all(path in leaving for path in unstaged):
                break
    except GitError as error:
        return attempt._replace(refusal=str(error))
    return attempt


def _commit_once(shell: Shell, text: str, leaving: Collection[str]) -> Attempt:
    project = shell.project
    found = pending(project)
    # Before staging, which would tell git that the conflicts are resolved.
    if marked := with_conflict_markers(project, [path for path in found.paths if path not in leaving]):
        return Attempt(f"Conflict markers are left in {listed(marked)}. Resolve the conflicts.", found.secrets)
    stage(project, leaving)
    staged = split(Git(project)("diff", "--cached", "--name-only", "--no-renames", "--relative", "-z"))
    if all(path in leaving for path in staged):
        return Attempt("", found.secrets)

    command = ["git", "commit", "--quiet", "--message", text]
    if leaving or top_level(project) != project:  # what else is staged, here or outside the project, is not ours
        command += ["--", ".", *(f":(exclude,literal){path}" for path in leaving)]
    result = shell.run(command)
    if result.passed:
        return Attempt("", found.secrets)
    return Attempt(result.output or "git commit failed or timed out", found.secrets)
