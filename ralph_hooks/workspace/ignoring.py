"""Asking git which of a project's files are ignored.

The private repository's work tree is the project. If that is a subfolder of the user's repository, rules further up
apply too. So every question here is asked with the top of the user's repository as the work tree, and git reads
each rule where it was written.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from ralph_hooks.system.files import PARTIAL, read_if_present, write_atomic
from ralph_hooks.workspace import globs, layout
from ralph_hooks.workspace.git import Git, GitError, GitMissing, join, split, top_level

# Left out even where no .gitignore says so, unless the user's git tracks them.
CACHES = ("__pycache__/", "*.pyc", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", "node_modules/", ".venv/")
# Options that make `git ls-files` apply the user's rules, and ours for caches.
USUAL_RULES = ("--exclude-standard", *(f"--exclude={pattern}" for pattern in CACHES))
# Held even where a .gitignore hides them, or the test guard could be slipped past.
_NEVER_HIDDEN = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "sitecustomize.py")
_LIST_OTHERS = ("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude=!{name}" for name in _NEVER_HIDDEN))


class IgnoreRules:
    """The ignore rules of one project, as its private repository applies them."""

    def __init__(self, git: Git, repository: Path) -> None:
        self.git = git
        self.repository = repository

    def refresh(self, home: Path) -> None:
        """Copy the rules that are in no .gitignore. They then last even if the user's repository is deleted."""
        project = self.git.folder
        top = repository_of(project)
        root = top or project
        ours = [*CACHES, f"*{PARTIAL}", f"*{layout.RESCUED}"]
        if root in home.parents:
            ours.append("/" + globs.escape(home.relative_to(root).as_posix()))
        rules = [os.fsencode(rule) for rule in ours]
        if top:
            rules += _unshared_rules(top)
        write_atomic(self.repository / "info/exclude", b"\n".join(rules) + b"\n")
        write_atomic(self.repository / "info/top", os.fsencode(root))

    @property
    def top(self) -> Path:
        """The folder from which the rules apply: the project, or one above it."""
        stored = read_if_present(self.repository / "info/top")
        return Path(os.fsdecode(stored)) if stored else self.git.folder

    def list_new(self) -> tuple[list[str], str]:
        """List the files that are neither ignored nor in the private index. Also returns git's warnings.

        A nested repository is listed as its folder, with a slash after it.
        """
        if self.top == self.git.folder:
            listing = self.git.run(*_LIST_OTHERS).checked()
            return split(listing.output), os.fsdecode(listing.errors)
        visible, warnings = self._list_visible()
        held = set(split(self.git("ls-files", "-z")))
        return [path for path in visible if path not in held], warnings

    def held_yet_ignored(self) -> list[str]:
        """List the files in the private index that the rules have come to ignore."""
        held = split(self.git("ls-files", "-z"))
        if not held:
            return []
        visible = set(self._list_visible()[0])
        return [path for path in held if path not in visible]

    def ignored_among(self, paths: Iterable[str]) -> list[str]:
        # With "./" in front, git does not take a name that starts with a colon for a special path.
        asked = join(f"./{path}" for path in paths)
        if not asked:
            return []
        command = ("check-ignore", "--no-index", "-z", "--stdin")
        answer = self.git(*command, stdin=asked, ok=(0, 1), GIT_WORK_TREE=str(self.top))
        return [path.removeprefix("./") for path in split(answer)]

    def _list_visible(self) -> tuple[list[str], str]:
        """List every file that is not ignored. To git, with an index that does not exist, they are all new."""
        top = self.top
        no_index = str(self.repository / "no-index")
        listing = self.git.run(*_LIST_OTHERS, GIT_WORK_TREE=str(top), GIT_INDEX_FILE=no_index).checked()
        # Git's warnings name paths from the top, though its listing names them from the project.
        prefix = self.git.folder.relative_to(top).as_posix()
        return split(listing.output), os.fsdecode(listing.errors).replace(f"'{prefix}/", "'")


def repository_of(project: Path) -> Path | None:
    """Return the top of the repository that the project belongs to.

    A project that its repository ignores whole, as a repository of dotfiles would, is a plain folder.
    """
    top = top_level(project)
    if top in (None, project):
        return top
    is_ignored = Git(project)("check-ignore", "--no-index", "any-new-file", ok=(0, 1, 128))
    return None if is_ignored else top


def _unshared_rules(top: Path) -> list[bytes]:
    """Read the repository's own core.excludesFile and its info/exclude, in rising order of precedence."""
    git = Git(top)
    names = (
        git.text("config", "--local", "--path", "core.excludesFile", ok=(0, 1, 128)),
        git.text("rev-parse", "--git-path", "info/exclude", ok=(0, 128)),
    )
    contents = [read_if_present(top / name) or b"" for name in names if name]
    return [content.removeprefix(b"\xef\xbb\xbf") for content in contents]  # git skips that mark only at the start


def tracked_yet_ignored(project: Path) -> list[str]:
    """List the files that the user's git tracks although a rule ignores them."""
    try:
        return split(Git(project)("ls-files", "-z", "--cached", "--ignored", *USUAL_RULES))
    except GitMissing:
        raise
    except GitError:  # a repository that git cannot read is a plain folder to us
        return []


def files_in_nested(repository: Path) -> list[str] | None:
    """List a nested repository's files by its own rules, or return None if git cannot read it."""
    try:
        return split(Git(repository)("ls-files", "-z", "--cached", "--others", *USUAL_RULES))
    except GitError:
        return None
