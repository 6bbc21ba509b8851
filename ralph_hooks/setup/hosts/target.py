"""A host that Ralph can be installed into: what Gemini CLI and Claude Code have in common."""

from __future__ import annotations

import os
import shutil
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Literal, NamedTuple

from ralph_hooks.core.agents import HOSTS
from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.text import one_line
from ralph_hooks.setup.hosts.copies import Files
from ralph_hooks.system.process import Captured, Program, capture

_TIMEOUT = 300
_ERROR_LENGTH = 350


class Finding(NamedTuple):
    """One line of `ralph doctor`. Anything but "ok" says how to fix it."""

    level: Literal["ok", "note", "problem"]
    text: str


class Copy(NamedTuple):
    """Ralph as a host has it."""

    folder: Path
    version: str


class Target(ABC):
    """A host, as seen from one project folder."""

    name: str
    prompt_event: str
    root_variable: str  # what hooks.json calls the installed folder

    def __init__(self, project: Path, config: Path) -> None:
        self.title = HOSTS[self.name].title
        self.project = project
        self.config = config
        # The folder that the host installs from. It is beside the host's own settings, so that it lasts as long as
        # they do and each profile has its own.
        self.staged = config / "ralph-hooks"

    @property
    def is_present(self) -> bool:
        return bool(shutil.which(self.name))

    @abstractmethod
    def files(self) -> Files:
        """Return what `ralph install` would put in the installed folder."""

    @abstractmethod
    def installed(self) -> Copy | None:
        """Find the host's copy of Ralph."""

    @abstractmethod
    def install(self) -> None:
        """Install Ralph. If this fails, it puts back what there was, or its error says that it could not."""

    @abstractmethod
    def uninstall(self) -> bool:
        """Remove Ralph, and say whether there was anything to remove."""

    @abstractmethod
    def switches(self) -> list[Finding]:
        """Find the settings that keep an installed Ralph from running here."""

    @abstractmethod
    def rivals(self) -> list[Finding]:
        """Find other Ralph loops, and what they left behind."""

    def run(self, *args: str, cwd: Path | None = None, **defaults: str) -> str:
        """Run the host's own command. `defaults` are variables that the user's environment overrides."""
        program = shutil.which(self.name)
        if not program:
            raise RalphError(f"{self.title} is not installed: there is no `{self.name}` on PATH. Install it first.")
        shown = f"`{self.name} {' '.join(args[:2])}`"
        argv = [os.path.abspath(program), *args]
        try:
            done = capture(Program(argv, cwd or self.project, {**defaults, **os.environ}, timeout=_TIMEOUT))
        except OSError as error:
            raise RalphError(f"{shown} failed: {one_line(str(error))}.") from None
        if done.code is None:
            raise RalphError(f"{shown} failed: it gave no answer in {_TIMEOUT} seconds.")
        if done.code != 0:
            raise RalphError(f"{shown} failed: {_reason(done)}")
        return done.stdout


def _reason(failed: Captured) -> str:
    """Return the last lines that a command printed, since the reason comes after any small print."""
    lines = (failed.stderr or failed.stdout).strip().splitlines()
    while len(lines) > 1 and sum(map(len, lines)) > _ERROR_LENGTH:
        del lines[0]
    return one_line(" ".join(lines), 500) or f"exit code {failed.code}"
