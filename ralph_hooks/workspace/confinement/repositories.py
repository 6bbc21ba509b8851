"""What git needs to write for a commit, and the files through which git can be made to run a program."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ralph_hooks.workspace.confinement import veils
from ralph_hooks.workspace.confinement.bubblewrap import View
from ralph_hooks.workspace.confinement.places import real
from ralph_hooks.workspace.git import Git, git_folder, split

_SHARED_FOR_COMMITS = ("objects", "refs", "logs", "reftable", "lfs", "rr-cache")
# `commondir` and `gitdir` send git to another folder for the rest.
_DECISIVE = ("config", "config.worktree", "hooks", "commondir", "gitdir")
# What `git init`, `git clone` and setting a name write. None of it names a program.
_HARMLESS_KEY = (
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|symlinks|ignorecase|autocrlf)"
    r"|user\.(name|email)|remote\..*\.(url|fetch|tagopt)|branch\..*\.(remote|merge)|submodule\.(.*\.)?(url|active)"
    r"|extensions\.(objectformat|refstorage)|commit\.gpgsign"
)
_NAMES_A_PROGRAM = r"core\.(fsmonitor|sshcommand|askpass|editor|pager)|(filter|merge|diff|credential|gpg)\..*"
# Signing keys are hidden, and git's housekeeping would be ended half way.
SETTINGS = {"commit.gpgSign": "false", "tag.gpgSign": "false", "gc.auto": "0", "maintenance.auto": "false"}


def folders(top: Path) -> tuple[Path, Path]:
    """Return a checkout's own git folder, and the one that it shares with its worktrees. They may be the same."""
    own = real(git_folder(top))
    pointer = own / "commondir"
    if not pointer.is_file():
        return own, own
    return own, real(own / os.fsdecode(pointer.read_bytes()).strip())


def open_for_commits(view: View, top: Path, scratch: Path) -> None:
    own, shared = folders(top)
    if not (own / "HEAD").is_file():
        return
    if own != shared:
        # If it did not exist, `git pack-refs` would move every branch into a file that ends with the command.
        (shared / "packed-refs").open("ab").close()
        veils.draw(view, shared, scratch, left_out=["*.lock"])
        for name in _SHARED_FOR_COMMITS:
            if (shared / name).is_dir():
                view.open(real(shared / name))
    view.open(own)
    for name in ("worktrees", "modules"):  # other checkouts' git folders
        if (own / name).is_dir():
            view.show(real(own / name))


def decisive_files(top: Path) -> list[Path]:
    """List the paths, present or not, that decide which programs git runs in a checkout."""
    own, shared = folders(top)
    paths = [folder / name for folder in (own, shared) for name in _DECISIVE]
    paths.append(top / "HEAD")  # which would make the checkout itself look like a git folder
    if own != top / ".git":
        paths.append(top / ".git")
    hooks = [shared / "hooks"]
    fields = split(Git(top).run("config", "--list", "--show-origin", "-z").output)
    for origin, entry in zip(fields[::2], fields[1::2]):
        key, _, value = entry.partition("\n")
        file = top / origin.removeprefix("file:")
        if origin.startswith("file:"):
            paths.append(file)
        if key == "core.hookspath" and value:
            hooks.append(top / os.path.expanduser(value))
        elif re.fullmatch(r"include(if\..*)?\.path", key):
            paths.append(file.parent / os.path.expanduser(value))
        elif re.fullmatch(_NAMES_A_PROGRAM, key):
            paths += [top / word for word in re.findall(r"[^\s'\"!]+", value) if os.path.isfile(top / word)]
    for folder in hooks:
        if real(folder) == top:
            paths += [top / name for name in ("pre-commit", "commit-msg", "post-commit", "pre-push")]
            continue
        paths += [folder, *folder.glob("*")]  # a hook may be a link to a script in the project
        if folder.name == "_":  # Husky's hooks there run those of the folder above
            paths.append(folder.parent)
    return paths


def armed_files(folder: Path, modules: Path | None) -> Iterator[Path]:
    """List the paths, present or not, that could make git run a program, in every repository in a folder.

    `git status` enters a nested repository once it is staged, and obeys its configuration.
    `modules` is where the checkout's own submodules belong.
    """
    for dot_git in _dot_gits(folder):
        if os.path.isdir(dot_git) and not os.path.islink(dot_git):
            yield from _armed_in(dot_git, _HARMLESS_KEY)
        elif modules and (target := _pointed_at(dot_git)).is_relative_to(modules):
            yield from _armed_in(target, _HARMLESS_KEY + r"|core\.worktree")
        else:
            yield dot_git


def _dot_gits(folder: Path) -> list[Path]:
    found = []
    errors: list[OSError] = []
    for parent, names, files in os.walk(folder, onerror=errors.append):
        if ".git" in names or ".git" in files:
            found.append(Path(parent, ".git"))
        if ".git" in names:
            names.remove(".git")
    for closed in (Path(error.filename) for error in errors):  # git can enter a folder that cannot be listed
        with suppress(OSError):
            mode = closed.stat().st_mode
            if mode & stat.S_IXUSR and not mode & stat.S_IRUSR:
                closed.chmod(mode | stat.S_IRUSR)
                found += _dot_gits(closed)
                closed.chmod(mode)
    return found


def _pointed_at(dot_git: Path) -> Path:
    try:
        return real(git_folder(dot_git.parent))
    except (OSError, ValueError):
        return dot_git


def _armed_in(git_dir: Path, harmless: str) -> Iterator[Path]:
    hooks = git_dir / "hooks"
    if os.path.islink(hooks) or not os.access(hooks, os.R_OK):
        yield hooks
    else:
        yield from (hook for hook in hooks.glob("*") if hook.suffix != ".sample")
    yield from (git_dir / "commondir", git_dir / "config.worktree")
    config = git_dir / "config"
    if os.path.islink(config) or not _has_only(config, harmless):
        yield config


def _has_only(config: Path, harmless: str) -> bool:
    if not os.path.isfile(config):
        return False
    listing = Git(Path("/")).run("config", "--file", str(config), "--list", "--name-only", "-z")
    return listing.code == 0 and all(re.fullmatch(harmless, key) for key in split(listing.output))
