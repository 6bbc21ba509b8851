"""The git side of a pull request: which remote, which base, and the push."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.text import duration, listed, one_line
from ralph_hooks.system import process
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.git import Git, split, top_level

_PUSH_TIMEOUT = 600  # a pre-push hook may run the tests


class Remote:
    """The remote to which git would push a branch of the repository in `folder`."""

    def __init__(self, folder: Path, branch: str) -> None:
        if not top_level(folder):
            raise UsageError(f"A pull request needs a git repository, and {folder} is not in one.")
        self.git = Git(folder)
        self.branch = branch
        self.ref = f"refs/heads/{branch}"
        self._all = self.git.text("remote").split()
        self.name = self._choose()

    def _choose(self) -> str:
        if not self._all:
            raise UsageError("A pull request needs a remote. Add one with `git remote add origin URL`.")
        for key in (f"branch.{self.branch}.pushRemote", "remote.pushDefault"):
            if (name := self.git.text("config", key, ok=(0, 1))) in self._all:
                return name
        if "origin" in self._all:
            return "origin"
        if len(self._all) == 1:
            return self._all[0]
        raise UsageError(f"The remote could be {listed(self._all)}. Choose with `git config remote.pushDefault NAME`.")

    def address_for_gh(self) -> str:
        """Return the address if there are other remotes. Left to itself, `gh` also understands ssh's aliases."""
        if len(self._all) == 1:
            return ""
        address = self.git.text("remote", "get-url", self.name)
        return re.sub(r"(?<=://)[^/]*@", "", address)  # a password must not show in the list of processes

    def base(self, default: str) -> str:
        """Choose the branch to merge into: the one that the user is on, if it is nearer than the default branch."""
        upstream = self.git.text("rev-parse", "--symbolic-full-name", "@{upstream}", ok=(0, 128))
        theirs = upstream.removeprefix(f"refs/remotes/{self.name}/")
        if theirs in (upstream, self.branch):  # it is on no remote, on another, or is the loop's own
            return default
        from_theirs = self.commits_ahead(theirs)
        from_default = self.commits_ahead(default)
        if from_theirs is not None and (from_default is None or from_theirs < from_default):
            return theirs
        return default

    def commits_ahead(self, base: str) -> int | None:
        """Count the commits that the base lacks, or return None if it has never been fetched."""
        known = self.git.resolve(f"refs/remotes/{self.name}/{base}")
        if not known:
            return None
        return int(self.git.text("rev-list", "--count", f"{known}..{self.ref}"))

    def require_branch(self) -> None:
        if not self.git.resolve(self.ref):
            raise UsageError(f"The loop's branch {self.branch} has been deleted or renamed. Put it back first.")

    def require_no_secrets(self) -> None:
        """Ralph's commits leave secrets out, but an agent may have made commits of its own."""
        unpushed = (self.ref, "--not", f"--remotes={self.name}")
        listing = self.git("log", "--format=", "--name-only", "--no-renames", "--diff-filter=A", "-z", *unpushed, "--")
        if secrets := sorted({path for path in split(listing) if layout.is_secret(path)}):
            raise UsageError(
                f"Nothing was pushed, as a commit on {self.branch} adds what looks like a secret: {listed(secrets)}. "
                f"Take it out of the commits. If it is harmless, run `git push {self.name} {self.branch}` first."
            )

    def push(self) -> None:
        """Push this one branch, never by force. With both ends of the refspec given, no setting can add more."""
        options = ["--porcelain", "--no-follow-tags", "--recurse-submodules=no"]
        # A single-branch clone would keep no record of the push, and Ralph rewrites a commit that no remote has.
        tracking = f"remote.{self.name}.fetch=+{self.ref}:refs/remotes/{self.name}/{self.branch}"
        command = ["git", "-c", tracking, "push", *options, "--", self.name, f"{self.ref}:{self.ref}"]
        env = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}  # nobody may be there to type a password
        program = process.Program(command, self.git.folder, env, timeout=_PUSH_TIMEOUT, spare_descendants=True)
        result = process.capture(program)
        if result.code is None:
            raise RalphError(f"`git push` did not finish in {duration(_PUSH_TIMEOUT)}. Try it by hand.")
        if "\t[rejected]" in result.stdout:
            raise RalphError(
                f"{self.name}'s {self.branch} has commits that yours lacks, and Ralph never pushes by force. "
                f"Merge them into {self.branch}, and run `ralph pr` again."
            )
        if result.code:
            raise RalphError(f"`git push` failed: {one_line(result.stderr, 400)}")
