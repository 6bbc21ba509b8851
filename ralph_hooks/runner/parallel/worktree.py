"""Preparing a worktree, and committing what a task did in it."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from ralph_hooks.core import feedback
from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.model import Check, Loop
from ralph_hooks.core.settings import RC_FILE
from ralph_hooks.core.text import one_line
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.runner.parallel.repository import git_in, is_ignored, resolve
from ralph_hooks.store import Store
from ralph_hooks.system.files import read_if_present
from ralph_hooks.workspace import commits, layout
from ralph_hooks.workspace.checks import Shell
from ralph_hooks.workspace.git import FROM_STDIN, join, split
from ralph_hooks.workspace.scan import CACHES


class Unprepared(RalphError):
    """A fresh worktree cannot be worked in."""

    def __init__(self, what: str, check: Check) -> None:
        output = f" ({one_line(check.output[-300:], 300)})" if check.output.strip() else ""
        super().__init__(
            f"In a fresh worktree, {what} {feedback.verdict(check)}{output}; commit what is missing and "
            "`ralph resume`, or start a new run with a WORKTREE_SETUP that prepares it."
        )


def shell_in(store: Store, run: Loop, project: Path, should_stop: Callable[[], bool]) -> Shell:
    """A mark of its own, since ending one command must not end those of other threads."""
    shell = Checkout(store, run._replace(project=str(project), origin=run.project), should_stop).shell
    shell.mark += hashlib.sha1(bytes(project)).hexdigest()[:6]
    return shell


def set_up(run: Loop, shell: Shell) -> Check | None:
    """Give a fresh worktree Ralph's ignored files, and run the set-up command. Returns its failure, if any."""
    for name in (RC_FILE, run.settings.prompt or layout.PROMPT, *layout.GUIDES):
        source, target = Path(run.project, name), shell.project / name
        if source.exists() and not target.exists() and is_ignored(Path(run.project), name):
            target.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, target)
    if run.settings.worktree_setup and not (result := shell.run(run.settings.worktree_setup)).passed:
        return result
    return None


def digest(content: bytes | None) -> str:
    return hashlib.sha1(content or b"").hexdigest()


def changed(worktree: Path, base: str) -> list[str]:
    """The tracked files that differ from a commit."""
    return split(git_in(worktree)("diff", "--name-only", "--no-renames", "-z", base, "--"))


def outputs(worktree: Path, base: str, before: Collection[str]) -> dict[str, str]:
    """What the set-up made, given what had `changed` before. A task may edit a tracked file too, hence its digest."""
    tracked = {path: digest(read_if_present(worktree / path)) for path in {*changed(worktree, base)} - {*before}}
    return dict.fromkeys(_new(worktree), "") | tracked


def _new(worktree: Path) -> list[str]:
    caches = (f"--exclude={cache}" for cache in CACHES)
    listing = git_in(worktree)("ls-files", "-z", "--others", "--exclude-standard", *caches)
    return [path.rstrip("/") for path in split(listing)]


def untouched(worktree: Path, made: Mapping[str, str]) -> set[str]:
    return {path for path, was in made.items() if not was or was == digest(read_if_present(worktree / path))}


def nested(worktree: Path, base: str) -> list[str]:
    """New repositories and changed submodules, whose files no commit of ours can carry."""
    return [path for path in (*_new(worktree), *changed(worktree, base)) if (worktree / path / ".git").exists()]


def commit(worktree: Path, branch: str, base: str, left_out: Collection[str], subject: str) -> tuple[str, list[str]]:
    """Commit all else, and so conclude any merge. Returns the commit, and the secrets that it leaves out too."""
    git, merging = git_in(worktree), resolve(worktree, "MERGE_HEAD")
    fork = merging or git.text("merge-base", "HEAD", base)
    secrets = commits.stage(worktree, left_out)[1]
    # The agent or --commit may have committed some of them already.
    staged = set(split(git("diff", "--cached", "--name-only", "--no-renames", "-z", fork, "--")))
    if undone := staged & {*left_out, *secrets}:
        git("reset", "--quiet", fork, *FROM_STDIN, stdin=join(undone))
    made, tree = resolve(worktree, "HEAD"), git.text("write-tree")
    if merging or tree != resolve(worktree, "HEAD^{tree}"):
        parents = ["-p", made, *(("-p", merging) if merging else ())]
        made = git.text("commit-tree", "--no-gpg-sign", "-m", subject, *parents, tree)
    git("update-ref", f"refs/heads/{branch}", made)
    git("symbolic-ref", "HEAD", f"refs/heads/{branch}")  # the agent may have left it
    git("merge", "--quit")
    return made, [path for path in secrets if not resolve(worktree, f"{fork}:{path}")]
