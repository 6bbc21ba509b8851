"""What Claude Code, Gemini CLI and Codex have in common: a program to find, and a version to check."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.text import one_line
from ralph_hooks.runner.agents.base import Agent
from ralph_hooks.system.processes import MARK, OWN_GROUP, end_tree, new_mark

PATIENCE = 60


class Host(Agent):
    package: str  # on npm
    oldest: str

    def __init__(self, settings: Settings, env: Mapping[str, str], root: Path) -> None:
        super().__init__(settings, env, root)
        first, *rest = self.words()
        found = shutil.which(root / first if os.path.dirname(first) else first, path=env.get("PATH", os.defpath))
        self.installed, self.version = bool(found), ""  # `probe` finds the version
        self.program = [os.path.abspath(found) if found else first, *rest]

    def words(self) -> list[str]:
        return [self.name]

    def minimum(self) -> tuple[str, str]:
        """The oldest version that will do, and who asks for it."""
        return self.oldest, "Ralph"

    @property
    def install_command(self) -> str:
        return f"`npm install -g {self.package}@latest`"

    def probe(self) -> None:
        install = self.install_command
        if not self.installed:
            raise RalphError(f"{self.title} is not installed: there is no '{self.program[0]}'. Install it: {install}.")
        minimum, asker = self.minimum()
        code, said = self._ask_version()
        if code:
            raise RalphError(f"{self.title} does not start ({one_line(said[-300:])}). Install it again: {install}.")
        self.version = found[0] if (found := re.search(r"\d+\.\d+\.\d+", said)) else ""
        if not found:
            self.notices.append(f"{self.title} does not say its version; {asker} needs {minimum} or later.")
        elif version(found[0]) < version(minimum):
            raise RalphError(
                f"{self.title} is {found[0]}, and {asker} needs {minimum} or later. Upgrade it: {install}."
            )

    def _ask_version(self) -> tuple[int, str]:
        mark, pipe = new_mark(), subprocess.PIPE
        try:
            child = subprocess.Popen(
                [*self.program, "--version"], cwd=self.root, env={**self.env, MARK: mark},
                stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, errors="replace", **OWN_GROUP,
            )  # fmt: skip
        except OSError as error:
            return 1, str(error)
        with child:
            try:
                out, err = child.communicate(timeout=PATIENCE)
            except subprocess.TimeoutExpired:
                return 1, f"no answer to --version in {PATIENCE} seconds"
            finally:
                end_tree(child.pid, mark)
        return child.returncode, f"{out}\n{err}".strip() or f"exit code {child.returncode}"


def version(text: str) -> tuple[int, ...]:
    return tuple(int(number) for number in [*re.findall(r"\d+", text), 0, 0, 0][:3])
