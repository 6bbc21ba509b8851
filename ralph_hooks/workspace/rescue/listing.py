"""Which files a rollback does not cover, and which of those are worth keeping."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.workspace import globs
from ralph_hooks.workspace.git import Git, split
from ralph_hooks.workspace.ignoring import CACHES

# Caches and dependencies, which a tool makes again.
_REPLACEABLE = (
    *CACHES,
    *("bower_components/", "vendor/", "Pods/", ".pnpm-store/", ".yarn/", ".bundle/", "site-packages/", ".terraform/"),
    *(".tox/", ".nox/", ".eggs/", "*.egg-info/", ".hypothesis/", ".gradle/", ".dart_tool/", ".direnv/", "target/"),
    *(".cache/", ".*_cache/", ".*-cache/", ".next/", ".nuxt/", ".svelte-kit/", ".turbo/", ".angular/"),
    *("coverage/", "htmlcov/", ".nyc_output/", ".coverage", ".eslintcache", "*.tsbuildinfo"),
    *("*.o", "*.a", "*.so", "*.dylib", "*.class", ".DS_Store", "Thumbs.db", ".*.sw[op]"),
)
# A folder that has one of these is a virtual environment or a cache, whatever its name.
_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
# What builds and programs usually write. It is kept too, since a file of the user's may be among it.
_BUILD_FOLDERS = ("build/", "dist/", "out/", "bin/", "obj/", "_build/")
_LOGS = ("*.log",)


class Status(NamedTuple):
    """What `git status` says, with paths from the top. A folder has a slash after it."""

    ignored: list[str]
    untracked: list[str]
    changed: list[str]  # tracked, and different from HEAD


def status(git: Git, with_ignored: bool = False) -> Status:
    options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all"]
    if with_ignored:
        options.append("--ignored=matching")  # names an ignored folder, and does not walk it
    found = Status([], [], [])
    for entry in split(git("status", *options)):
        path = entry[3:]
        if entry.startswith("!!"):
            found.ignored.append(path)
        elif not entry.startswith("??"):
            found.changed.append(path)
        elif not globs.matches(path, CACHES):
            found.untracked.append(path)
    return found


def is_replaceable(top: Path, path: str) -> bool:
    """Say whether a file, or a folder with a slash after it, is a cache or a dependency."""
    if not path.endswith("/"):
        return globs.matches(path, _REPLACEABLE)
    has_marker = any(os.path.lexists(top / path / marker) for marker in _MARKERS)
    return has_marker or globs.matches(f"{path}any-file", _REPLACEABLE)


def is_built(path: str) -> bool:
    return globs.matches(path, _BUILD_FOLDERS)


def is_log(path: str) -> bool:
    return globs.matches(path, _LOGS)


def files_under(top: Path, folder: str, most: int, home: Path) -> list[str] | None:
    """List the files in a folder that are worth keeping, or return None if there are more than `most`."""
    found = []
    pending = [folder]
    while pending:
        folder = pending.pop()
        if top / folder == home or is_replaceable(top, folder):
            continue
        for name in names_in(top / folder):
            path = folder + name
            if os.path.isdir(top / path) and not os.path.islink(top / path):
                pending.append(f"{path}/")
            elif not is_replaceable(top, path):
                found.append(path)
        if len(found) > most:
            return None
    return found


def names_in(folder: Path) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name != ".git"]
    except OSError:  # such as a database server's folder, which belongs to another user
        return []
