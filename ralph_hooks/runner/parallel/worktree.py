"""Preparing a worktree, and committing what a task did in it."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core import check_text
from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.model import Check, Loop
from ralph_hooks.core.settings import RC_FILE
from ralph_hooks.core.text import one_line
from ralph_hooks.runner.parallel.repository import git_in, is_ignored, resolve
from ralph_hooks.system.files import read_if_present
from ralph_hooks.workspace import commits, dependencies, layout
from ralph_hooks.workspace.checks import Shell
from ralph_hooks.workspace.git import FROM_STDIN, join, split
from ralph_hooks.workspace.scan import CACHES

ANY_CONTENT = ""  # in place of a digest: the file is left out of commits, whatever it holds


class Unprepared(RalphError):
    """A fresh worktree cannot be worked in."""

    def __init__(self, what: str, check: Check) -> None:
        output = ""
        if check.output.strip():
            output = f" ({one_line(check.output[-300:], 300)})"
        super().__init__(
            f"In a fresh worktree, {what} {check_text.result(check)}{output}; commit what is missing and "
            "`ralph resume`, or start a new run with a WORKTREE_SETUP that prepares it."
        )


class Committed(NamedTuple):
    commit: str
    secrets: list[str]  # the new files that were left out, because they look like secrets


def set_up(run: Loop, shell: Shell) -> Check | None:
    """Give a fresh worktree Ralph's ignored files, and run the set-up command. Returns its failure, if any."""
    for name in (RC_FILE, run.settings.prompt or layout.PROMPT, *layout.GUIDES):
        _copy_if_ignored(Path(run.project), shell.project, name)
    if run.settings.worktree_setup:
        result = shell.run(run.settings.worktree_setup)
        if not result.passed:
            return result
    dependencies.provide(Path(run.origin or run.project), shell.project)
    return None


def _copy_if_ignored(origin: Path, project: Path, name: str) -> None:
    source = origin / name
    target = project / name
    if not source.exists() or target.exists() or not is_ignored(origin, name):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target)
    else:
        shutil.copy(source, target)


def digest(content: bytes | None) -> str:
    return hashlib.sha1(content or b"").hexdigest()


def changed(worktree: Path, base: str) -> list[str]:
    """List the tracked files that differ from a commit."""
    return split(git_in(worktree)("diff", "--name-only", "--no-renames", "-z", base, "--"))


def _untracked(worktree: Path) -> list[str]:
    without_caches = [f"--exclude={cache}" for cache in CACHES]
    listing = git_in(worktree)("ls-files", "-z", "--others", "--exclude-standard", *without_caches)
    return [path.rstrip("/") for path in split(listing)]


def outputs(worktree: Path, base: str, changed_before: Collection[str]) -> dict[str, str]:
    """Return the files that the set-up wrote, as `WorktreeNote.made` has them."""
    made = dict.fromkeys(_untracked(worktree), ANY_CONTENT)
    for path in changed(worktree, base):
        if path not in changed_before:
            made[path] = digest(read_if_present(worktree / path))  # a task may edit a tracked file too
    return made


def untouched(worktree: Path, made: Mapping[str, str]) -> set[str]:
    """Return those of the files in `made` that hold none of the task's work."""
    return {path for path, was in made.items() if was in (ANY_CONTENT, digest(read_if_present(worktree / path)))}


def nested(worktree: Path, base: str) -> list[str]:
    """List the new repositories and changed submodules, whose files no commit of ours can carry."""
    paths = _untracked(worktree) + changed(worktree, base)
    return [path for path in paths if (worktree / path / ".git").exists()]


def is_merging(worktree: Path) -> bool:
    return bool(resolve(worktree, "MERGE_HEAD"))


def commit(worktree: Path, branch: str, base: str, left_out: Collection[str], subject: str) -> Committed:
    """Commit everything but secrets and the files `left_out`. That concludes any merge."""
    git = git_in(worktree)
    merging = resolve(worktree, "MERGE_HEAD")
    fork = merging or git.text("merge-base", "HEAD", base)
    _staged, secrets = commits.stage(worktree, left_out)

    # The agent or --commit may have committed some of them already.
    differing = split(git("diff", "--cached", "--name-only", "--no-renames", "-z", fork, "--"))
    if unwanted := {*left_out, *secrets}.intersection(differing):
        git("reset", "--quiet", fork, *FROM_STDIN, stdin=join(unwanted))

    tip = resolve(worktree, "HEAD")
    tree = git.text("write-tree")
    if merging:
        tip = git.text("commit-tree", "--no-gpg-sign", "-m", subject, "-p", tip, "-p", merging, tree)
    elif tree != resolve(worktree, "HEAD^{tree}"):
        tip = git.text("commit-tree", "--no-gpg-sign", "-m", subject, "-p", tip, tree)
    git("update-ref", f"refs/heads/{branch}", tip)
    git("symbolic-ref", "HEAD", f"refs/heads/{branch}")  # the agent may have left it
    git("merge", "--quit")
    return Committed(tip, [path for path in secrets if not resolve(worktree, f"{fork}:{path}")])
