"""Choosing what a commit takes."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.workspace import layout
from ralph_hooks.workspace.git import FROM_STDIN, Git, join, split
from ralph_hooks.workspace.ignoring import USUAL_RULES

_CONFLICT_MARKER = rb"(<{7}|>{7}) "


class Pending(NamedTuple):
    """The uncommitted changes in a project."""

    paths: list[str]  # what a commit would take
    secrets: list[str]  # the new files that it would leave out, because they look like secrets


def pending(project: Path) -> Pending:
    git = Git(project)
    prefix = git.text("rev-parse", "--show-prefix")
    changed = set()
    new = set()
    for entry in split(git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--", ".")):
        status = entry[:2]
        path = entry[3:].removeprefix(prefix)
        changed.add(path)
        if "A" in status:
            new.add(path)
    untracked = split(git("ls-files", "-z", "--others", *USUAL_RULES))
    new.update(path for path in untracked if not path.endswith("/"))  # a slash marks a nested repository

    secrets = {path for path in new if layout.is_secret(path)}
    logs = {path for path in new if layout.is_own(path) and path != layout.PROGRESS_FILE}
    return Pending(sorted((changed | new) - secrets - logs), sorted(secrets))


def stage(project: Path, leaving: Collection[str] = ()) -> Pending:
    """Stage every change but secrets and the paths in `leaving`. Returns what it staged, and the secrets."""
    git = Git(project, {"GIT_LITERAL_PATHSPECS": "1"})
    found = pending(project)
    if found.secrets:  # the agent may have staged them
        git("rm", "-q", "--cached", "--force", "--ignore-unmatch", *FROM_STDIN, stdin=join(found.secrets))
    paths = [path for path in found.paths if path not in leaving]
    git.stage(paths)
    return Pending(paths, found.secrets)


def with_conflict_markers(project: Path, paths: Iterable[str]) -> list[str]:
    """List the files that have more conflict markers than they have in HEAD, where they may be an example."""
    marked = []
    for path in paths:
        file = project / path
        if file.is_symlink() or not file.is_file():
            continue
        with file.open("rb") as lines:
            count = _count_markers(lines)
        if count:
            committed = Git(project).run("cat-file", "--filters", f"HEAD:./{path}").output
            if count > _count_markers(committed.splitlines()):
                marked.append(path)
    return marked


def _count_markers(lines: Iterable[bytes]) -> int:
    marker = re.compile(_CONFLICT_MARKER)
    return sum(1 for line in lines if marker.match(line))
