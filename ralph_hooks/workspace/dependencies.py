"""Giving a worktree what the usual Python and Node projects need, and git does not track.

That is each virtualenv, each `node_modules`, and what an editable install built beside the source.
"""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from ralph_hooks.system.files import remove_tree
from ralph_hooks.workspace import confinement, virtualenv
from ralph_hooks.workspace.git import Git, split, top_level

# What `pip install -e` writes among the source: a `_version.py`, a compiled module, the package's metadata.
_BUILT_BESIDE_SOURCE = (".py", ".so", ".pyd", ".egg-info")
# The folders in `node_modules` that tools write to. Some hold the checkout's paths.
_NODE_CACHES = {".cache", ".tmp", ".vite", ".vite-temp", ".vitest"}
_UNFINISHED = ".ralph-unfinished"


def provide(
    origin: Path, project: Path, for_checks_only: bool = False, sandbox: confinement.Sandbox | None = None
) -> None:
    """Add whatever of these a project in a worktree lacks, and its `origin` in the main checkout has.

    Where no agent works, `for_checks_only` saves time with hard links in place of copies. Not in a sandbox, since
    a check could write through them to the user's packages.
    """
    checkout = top_level(origin) or origin
    worktree = top_level(project) or project
    git = Git(checkout)
    for name in split(git("ls-files", "-z", "--others", "--directory")):
        source = checkout / name
        target = worktree / name
        is_node_modules = source.name == "node_modules" and source.is_dir()
        if not (is_node_modules or virtualenv.is_virtualenv(source)) or not _is_missing(target):
            continue
        _begin(target)
        if is_node_modules:
            _copy_node_modules(source, target, for_checks_only and not sandbox)
            _move_workspace_links(target, checkout, worktree)
        else:
            virtualenv.borrow(source, target, checkout, worktree, sandbox)
        (target / _UNFINISHED).unlink()

    for name in split(git("ls-files", "-z", "--others", "--directory", "--ignored", "--exclude-standard")):
        if name.rstrip("/").endswith(_BUILT_BESIDE_SOURCE) and _is_missing(worktree / name):
            _copy(checkout / name, worktree / name)


def _is_missing(target: Path) -> bool:
    """Say if the worktree has a place for something, and has none of it or only what a killed copy left."""
    if not target.parent.is_dir():
        return False
    return not os.path.lexists(target) or (target / _UNFINISHED).exists()


def _begin(target: Path) -> None:
    remove_tree(target)
    target.mkdir()
    (target / _UNFINISHED).touch()
    (target / ".gitignore").write_text("*\n")  # the project's own rules may not ignore the folder


def _copy(source: Path, target: Path) -> None:
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target, follow_symlinks=False)


def _copy_node_modules(source: Path, target: Path, with_hard_links: bool) -> None:
    """Copy the packages. Node follows a link to its real place, and from there would find the checkout's code."""
    for entry in source.iterdir():
        if entry.name in _NODE_CACHES or entry.name == ".gitignore":
            continue
        if with_hard_links and entry.is_dir() and not entry.is_symlink():
            shutil.copytree(entry, target / entry.name, symlinks=True, copy_function=_link_or_copy)
        else:
            _copy(entry, target / entry.name)


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # another disk, or another user's file
        shutil.copy2(source, target)


def _move_workspace_links(node_modules: Path, checkout: Path, worktree: Path) -> None:
    """Point each linked package at the worktree's code, or, if it is outside the repository, at where it really is."""
    for link in [*node_modules.glob("*"), *node_modules.glob("@*/*")]:
        if not link.is_symlink():
            continue
        original = checkout / link.relative_to(worktree)
        package = Path(os.path.normpath(original.parent / os.readlink(link)))
        if package.is_relative_to(checkout):
            package = worktree / package.relative_to(checkout)
        if package != Path(os.path.normpath(link.parent / os.readlink(link))):
            link.unlink()
            link.symlink_to(package, target_is_directory=True)
