"""What every worktree of Ralph's needs: a git that is kept apart from the user's habits, and telling work from output.

A `worktree` here is the top folder of one, and paths are relative to that.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from ralph_hooks.core.errors import UsageError
from ralph_hooks.system.digest import sha1
from ralph_hooks.system.files import read_if_present
from ralph_hooks.workspace import commits, layout
from ralph_hooks.workspace.git import FROM_STDIN, Git, configured, join, split, top_level
from ralph_hooks.workspace.ignoring import CACHES, USUAL_RULES

ANY_CONTENT = ""  # in place of a digest: the file is left out of commits, whatever it holds
# The user's hooks and merge settings are for their own work, not for our scratch copies.
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "merge.ff": "true",
    "merge.verifySignatures": "false",
    "merge.autoStash": "false",
    "rerere.enabled": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}


def git_in(folder: Path) -> Git:
    """Return a git that runs no hooks, and takes every path literally."""
    return Git(folder, {**configured(_SETTINGS, os.environ), "GIT_LITERAL_PATHSPECS": "1"})


def is_ignored(project: Path, path: str) -> bool:
    return bool(Git(project)("check-ignore", "--", path, ok=(0, 1)))


def is_tracked(project: Path, path: str) -> bool:
    """Say if HEAD has a file or a folder of the project."""
    return bool(git_in(project)("ls-tree", "HEAD", "--", path.rstrip("/")))


def contains(folder: Path, commit: str, earlier: str) -> bool:
    """Say if `earlier` is `commit` or one of its ancestors."""
    return git_in(folder).run("merge-base", "--is-ancestor", earlier, commit).code == 0


def require_commit(project: Path, option: str) -> None:
    """Refuse a project that no worktree can be made of."""
    commits.require_ready(project, option, clean=False)
    top = top_level(project)
    assert top
    if top != project and is_ignored(top, str(project)):
        raise UsageError(f"{option} needs a project that git tracks, but {top} ignores it. Run `git init` in it.")
    if not Git(top).resolve("HEAD"):
        raise UsageError(f"{option} needs a commit to start from. Commit your files first.")


def digest(content: bytes | None) -> str:
    return sha1(content or b"").hexdigest()


def digest_of(file: Path) -> str:
    return digest(read_if_present(file))


def changed(worktree: Path, base: str) -> list[str]:
    """List the tracked files that differ from a commit."""
    return split(git_in(worktree)("diff", "--name-only", "--no-renames", "-z", base, "--"))


def _untracked(worktree: Path) -> list[str]:
    listing = git_in(worktree)("ls-files", "-z", "--others", *USUAL_RULES)
    return [path.rstrip("/") for path in split(listing)]


def differing(worktree: Path, base: str) -> dict[str, str]:
    """Return the digest of each file that is new, or differs from a commit."""
    return {path: digest_of(worktree / path) for path in _untracked(worktree) + changed(worktree, base)}


def outputs(worktree: Path, base: str, before: Mapping[str, str]) -> dict[str, str]:
    """Return the digest of each file that a set-up has made to differ, given those that were `differing` before."""
    return {path: now for path, now in differing(worktree, base).items() if path not in before}


def untouched(worktree: Path, made: Mapping[str, str]) -> set[str]:
    """Return those of the outputs that hold none of the agent's work."""
    return {path for path, was in made.items() if was == ANY_CONTENT or was == digest_of(worktree / path)}


def nested(worktree: Path, base: str) -> list[str]:
    """List the new repositories and changed submodules, whose files no commit of ours can carry."""
    return [path for path in _untracked(worktree) + changed(worktree, base) if (worktree / path / ".git").exists()]


def stage_work(worktree: Path, base: str, left_out: Collection[str]) -> list[str]:
    """Stage every file but secrets and those `left_out`, which stay as `base` has them. Returns the new secrets."""
    git = git_in(worktree)
    secrets = set(commits.stage(worktree, left_out).secrets)

    # The agent or --commit may have committed some of them already.
    staged = split(git("diff", "--cached", "--name-status", "--no-renames", "-z", base, "--"))
    statuses = dict(zip(staged[1::2], staged[::2]))
    added = {path for path, status in statuses.items() if status == "A"}
    secrets.update(filter(layout.is_secret, added))
    caches = split(git("ls-files", "-z", "--cached", "--ignored", *(f"--exclude={pattern}" for pattern in CACHES)))
    unwanted = {*left_out, *secrets, *added.intersection(caches)}.intersection(statuses)
    if unwanted:
        git("reset", "--quiet", base, *FROM_STDIN, stdin=join(unwanted))
    return sorted(path for path in secrets if not git.resolve(f"{base}:{path}"))


def discard(worktree: Path, paths: Collection[str]) -> None:
    """Put some files back as HEAD has them, and remove those that it lacks."""
    if not paths:
        return
    git = git_in(worktree)
    git("reset", "--quiet", "HEAD", *FROM_STDIN, stdin=join(paths))
    for name in paths:
        path = worktree / name
        if path.is_file() or path.is_symlink():
            path.unlink()
    git("checkout-index", "--quiet", "--index", "-z", "--stdin", stdin=join(paths), ok=(0, 1, 128))
