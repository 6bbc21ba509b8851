"""Choosing what a commit takes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.workspace import layout
from ralph_hooks.workspace.git import Git, split
from ralph_hooks.workspace.ignoring import USUAL_RULES

_CONFLICT_MARKER = rb"(<{7}|>{7}) "


class Pending(NamedTuple):
    """The uncommitted changes in a project."""

    paths: list[str]  # what a commit would take
    secrets: list[str]  # the new files that it would leave out, because they look like secrets


def pending(project: Path, is_secret: Callable[[str], bool] = layout.is_secret) -> Pending:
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

    installed = _installed(project, new)
    secrets = {path for path in new - installed if is_secret(path)}
    logs = {path for path in new if layout.is_own(path) and path != layout.PROGRESS_FILE}
    return Pending(sorted((changed | new) - secrets - logs - installed), sorted(secrets))


def _installed(project: Path, paths: Iterable[str]) -> set[str]:
    """Pick the paths in a virtualenv or in node_modules, unless the repository already tracks that folder."""

    @cache
    def is_installed(path: str) -> bool:
        if not path:
            return False
        parent, _, name = path.rpartition("/")
        if is_installed(parent):
            return True
        holds_packages = name == "node_modules" or os.path.isfile(project / path / "pyvenv.cfg")
        return holds_packages and not Git(project).resolve(f"HEAD:./{path}")

    return {path for path in paths if is_installed(path)}


def stage(project: Path, leaving: Collection[str] = ()) -> Pending:
    """Stage what `pending` finds, apart from the paths in `leaving`. Returns what it staged, and the secrets."""
    git = Git(project, {"GIT_LITERAL_PATHSPECS": "1"})
    found = pending(project)
    # The agent may have staged what must stay out.
    staged = split(git("diff", "--cached", "--name-only", "--no-renames", "--relative", "--diff-filter=A", "-z"))
    if left_out := [*found.secrets, *_installed(project, staged)]:
        git.unstage(left_out)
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
