"""Which files belong in a snapshot, and which of them have changed since the last."""

from __future__ import annotations

import os
import re
import stat
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.text import decode
from ralph_hooks.system.files import PARTIAL, read_if_present
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.git import Git, GitError, GitMissing, failure, split, top_level

LARGEST_FILE = 50_000_000
NESTED = "a nested repository"
MOST_FILES = 500_000
# Left out even where no .gitignore says so, unless the user's git tracks them.
CACHES = ("__pycache__/", "*.pyc", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", "node_modules/", ".venv/")
# Kept even where a .gitignore hides them, or the test guard could be slipped past.
_NEVER_HIDDEN = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "sitecustomize.py")
_OVERRIDES = tuple(f"--exclude=!{name}" for name in _NEVER_HIDDEN)


class TooManyFiles(RalphError):
    pass


class Scan(NamedTuple):
    present: dict[str, int | None]  # new or changed, each with its permissions where those are not the usual
    gone: list[str]  # to leave the snapshot
    unprotected: dict[str, str]  # with why
    # Git's clock counts seconds, so it may miss a chmod of a file that had only just changed. These, with their modes.
    fresh: dict[str, int]


def excludes(project: Path, home: Path) -> str:
    """The ignore rules that git would not find by itself, with the project as the top of its work tree."""
    rules = [*CACHES, f"*{PARTIAL}"]
    if project in home.parents:
        rules.append("/" + re.sub(r"([*?\[\\])", r"\\\1", home.relative_to(project).as_posix()))
    top = top_level(project)
    if top and (top == project or not _is_ignored_whole(project)):
        above = [(folder / ".gitignore", folder) for folder in project.parents if top in (folder, *folder.parents)]
        for file, folder in [(top / ".git/info/exclude", top), *reversed(above)]:
            prefix = "".join(f"{part}/" for part in project.relative_to(folder).parts)
            for rule in decode(read_if_present(file) or b"").splitlines():
                pattern = rule.removeprefix("!")
                if "/" not in pattern.rstrip("/ ") or pattern.startswith("**/"):
                    rules.append(rule)
                elif pattern.lstrip("/").startswith(prefix):
                    rules.append(f"{rule[: -len(pattern)]}/{pattern.lstrip('/')[len(prefix) :]}")
    return "\n".join(rules) + "\n"


def _is_ignored_whole(project: Path) -> bool:
    """As under a repository of dotfiles that ignores everything else. Such a project is a plain folder."""
    return bool(Git(project)("check-ignore", "--no-index", "any-new-file", ok=(0, 1, 128)))


def _files_in(repository: Path) -> list[str] | None:
    """Git will not look inside a nested repository until our index has a file from it."""
    try:
        return split(Git(repository)("ls-files", "-zco", "--exclude-standard", *(f"--exclude={c}" for c in CACHES)))
    except GitError:
        return None


def tracked_yet_ignored(project: Path) -> list[str]:
    try:
        rules = (f"--exclude={pattern}" for pattern in CACHES)
        return split(Git(project)("ls-files", "-z", "--cached", "--ignored", "--exclude-standard", *rules))
    except GitMissing:
        raise
    except GitError:  # a repository that git cannot read is a plain folder to us
        return []


def now_ignored(git: Git) -> list[str]:
    return split(git("ls-files", "-z", "--cached", "--ignored", "--exclude-standard", *_OVERRIDES))


def usual_mode(executable: bool) -> int:
    return 0o755 if executable else 0o644


def scan(git: Git, forced: Iterable[str], already: int, fresh: Mapping[str, int]) -> Scan:
    """`already` is the number of files in the last snapshot, and `fresh` is from its scan."""
    recent, forced = time.time() - 2, set(forced)
    comparing = git.start("diff-files", "-z", "--name-status")
    with git.start("ls-files", "-z", "--others", "--exclude-standard", *_OVERRIDES) as listing:
        fields = split(git.finish(comparing))
        others, warnings = listing.communicate()
    if listing.returncode:
        raise failure(listing.returncode, warnings)
    if already + others.count(0) > MOST_FILES:
        raise TooManyFiles(f"The folder has more than {MOST_FILES:,} files. List some in a .gitignore.")

    known = dict(zip(fields[1::2], fields[::2]))
    found = Scan({}, [path for path, status in known.items() if status == "D"], {}, {})
    for path, mode in fresh.items():
        with suppress(OSError):
            if (info := os.lstat(f"{git.folder}/{path}")).st_mode != mode:
                forced.add(path)
            elif info.st_ctime > recent:
                found.fresh[path] = mode
    for path in re.findall(r"could not open directory '(.*)': ", os.fsdecode(warnings)):
        found.unprotected[path] = "unreadable"
    # Git takes no path that leads through a link.
    direct = (
        path for path in forced if os.path.realpath((git.folder / path).parent) == str((git.folder / path).parent)
    )
    pending = list({*known, *split(others), *direct})
    for path in pending:
        if known.get(path) == "D" or layout.is_own(path):
            continue
        full = f"{git.folder}/{path}"
        try:
            info = os.lstat(full)
        except OSError:
            continue
        mode = stat.S_IMODE(info.st_mode)
        if stat.S_ISLNK(info.st_mode):
            found.present[path] = None
        elif stat.S_ISREG(info.st_mode) and info.st_size <= LARGEST_FILE and os.access(full, os.R_OK):
            found.present[path] = None if os.name == "nt" or mode == usual_mode(bool(mode & 0o100)) else mode
            if info.st_ctime > recent:
                found.fresh[path] = info.st_mode
        else:
            if stat.S_ISREG(info.st_mode):
                found.unprotected[path] = "over 50 MB" if info.st_size > LARGEST_FILE else "unreadable"
            elif os.path.lexists(f"{full}/.git"):
                folder, inside = path.rstrip("/"), _files_in(Path(full))
                pending += [f"{folder}/{name}" for name in inside or ()]
                found.unprotected[f"{folder}/" if inside is None else f"{folder}/.git"] = NESTED
            if path in known:
                found.gone.append(path)
    return found
