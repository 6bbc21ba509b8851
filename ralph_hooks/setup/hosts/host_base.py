"""What installing into Gemini CLI and into Claude Code have in common."""

from __future__ import annotations

import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.text import decode, one_line
from ralph_hooks.setup.hosts.host_copies import Files

_PATIENCE = 300


class Finding(NamedTuple):
    """One line of `ralph doctor`. Anything but "ok" says how to mend it."""

    level: str  # ok, note or problem
    text: str


class Copy(NamedTuple):
    """Ralph as a host has it."""

    folder: Path
    version: str


class Target(ABC):
    """A host, as seen from one project folder."""

    name: str
    title: str
    prompt_event: str
    root_variable: str  # what hooks.json calls the installed folder

    def __init__(self, project: Path, config: Path) -> None:
        self.project, self.config = project, config
        # Beside the host's own settings, so that it lasts as long as they do and each profile has its own.
        self.staged = config / "ralph-hooks"

    @property
    def is_present(self) -> bool:
        return bool(shutil.which(self.name))

    @abstractmethod
    def files(self) -> Files:
        """What `ralph install` would put in the installed folder."""

    @abstractmethod
    def installed(self) -> Copy | None: ...

    @abstractmethod
    def install(self) -> None:
        """If this fails, it puts back what there was, or its error says that it could not."""

    @abstractmethod
    def uninstall(self) -> bool:
        """Whether there was anything to remove."""

    @abstractmethod
    def switches(self) -> list[Finding]:
        """The settings that keep an installed Ralph from running here."""

    @abstractmethod
    def rivals(self) -> list[Finding]:
        """Other Ralph loops, and what they left behind."""

    def run(self, *args: str, cwd: Path | None = None, **defaults: str) -> str:
        """Run the host's own command. `defaults` are variables that the user's environment overrides."""
        shown = f"`{self.name} {' '.join(args[:2])}`"
        if not (program := shutil.which(self.name)):
            raise RalphError(f"{self.title} is not installed: there is no `{self.name}` on PATH. Install it first.")
        try:
            done = subprocess.run(
                [os.path.abspath(program), *args], cwd=cwd or self.project, env={**defaults, **os.environ},
                input=b"", capture_output=True, timeout=_PATIENCE,
            )  # fmt: skip
        except (OSError, subprocess.TimeoutExpired) as error:
            raise RalphError(f"{shown} failed: {one_line(str(error))}.") from None
        if done.returncode:
            said = decode(done.stderr or done.stdout).strip().splitlines()
            while len(said) > 1 and sum(map(len, said)) > 350:  # the reason comes last, after any small print
                del said[0]
            raise RalphError(f"{shown} failed: {one_line(' '.join(said), 500) or f'exit code {done.returncode}'}")
        return decode(done.stdout)
