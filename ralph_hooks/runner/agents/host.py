"""What the agent products have in common: a program to find, and a version to check."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core.agents import Product
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.text import listed, one_line
from ralph_hooks.runner.agents import permissions
from ralph_hooks.runner.agents.base import Agent, Call
from ralph_hooks.system import process
from ralph_hooks.workspace import confinement

_PROBE_TIMEOUT = 60


class Minimum(NamedTuple):
    """The oldest version that will do, and who asks for it."""

    version: str
    asked_by: str


class Host(Agent):
    product: Product
    takes_rules = True  # it can be told which commands to run without asking
    has_sandbox = True  # of its own, for --sandbox

    def __init__(self, settings: Settings, env: Mapping[str, str], root: Path) -> None:
        super().__init__(settings, env, root)
        self.name = self.product.name
        self.title = self.product.title
        self.package = self.product.package
        self.version = ""  # `probe` finds it
        self.allowed = permissions.tools(settings.allowed_tools) if self.takes_rules else []
        first, *rest = self.words()
        wanted = root / first if os.path.dirname(first) else first
        found = shutil.which(wanted, path=env.get("PATH", os.defpath))
        self.installed = bool(found)
        self.program = [os.path.abspath(found) if found else first, *rest]

    def words(self) -> list[str]:
        """Return the words that start the program."""
        return [self.name]

    @property
    def is_unrestricted(self) -> bool:
        """Whether a call that is not read-only may use every tool without asking."""
        return self.settings.yolo or self.settings.confine

    def grants(self, call: Call) -> permissions.Grants | None:
        if call.read_only or self.is_unrestricted or not self.takes_rules:
            return None
        return permissions.grants(self.allowed, [*call.checks, *call.project_tools])

    def leave_out(self, tools: list[permissions.Tool]) -> None:
        """Tell the user of the entries of --allowed-tools for which this agent has no rule."""
        if tools:
            names = listed([str(tool) for tool in tools], 20)
            self.notices.append(f"{self.title} has nothing like {names}, so --allowed-tools leaves it out.")

    def minimum(self) -> Minimum:
        return Minimum(self.product.oldest, "Ralph")

    def bills_key(self) -> bool:
        """Say whether an API key in the environment will be used, even by someone who has a subscription."""
        return bool(self.env.get(self.product.key_variable))

    def late_tokens(self) -> str:
        """Say when the tokens are known only at the end of a call. Blank if they are known after every request."""
        return ""

    def spending_notices(self) -> list[str]:
        notices = []
        if self.bills_key():
            key = self.product.key_variable
            notices.append(f"{key} is set, so {self.title} bills that API key, not a subscription.")
        if self.settings.max_tokens and (when := self.late_tokens()):
            notices.append(
                f"{when}, {self.title} may report its tokens only at the end of a call, "
                "so --max-tokens can be passed by one whole call."
            )
        return notices

    @property
    def install_command(self) -> str:
        return f"`npm install -g {self.package}@latest`"

    def probe(self) -> None:
        install = self.install_command
        if not self.installed:
            raise RalphError(f"{self.title} is not installed: there is no '{self.program[0]}'. Install it: {install}.")
        if self.settings.sandbox and not self.has_sandbox:
            raise UsageError(f"Ralph cannot turn on a sandbox in {self.title}. On Linux, use --confine instead.")
        minimum = self.minimum()
        need = f"{minimum.asked_by} needs {minimum.version} or later"
        self.version = self._ask_version()
        if not self.version:
            self.notices.append(f"{self.title} does not say its version; {need}.")
        elif version(self.version) < version(minimum.version):
            raise RalphError(f"{self.title} is {self.version}, and {need}. Upgrade it: {install}.")

    def _ask_version(self) -> str:
        program = process.Program([*self.program, "--version"], self.root, self.env, timeout=_PROBE_TIMEOUT)
        try:
            answer = process.capture(program, self._supervisor())
        except OSError as error:
            raise self._does_not_start(str(error)) from None
        said = f"{answer.stdout}\n{answer.stderr}".strip()
        if answer.code is None:
            raise self._does_not_start(f"no answer to --version in {_PROBE_TIMEOUT} seconds")
        if answer.code:
            raise self._does_not_start(said or f"exit code {answer.code}")
        found = re.search(r"\d+\.\d+\.\d+", said)
        return found[0] if found else ""

    def _supervisor(self) -> Callable[..., process.Outcome]:
        """Under --confine even --version runs inside, as the program may be one that the project has installed."""
        if not self.settings.confine:
            return process.supervise
        sandbox = confinement.Sandbox(self.settings.updated(confine_write=[]), self.root)
        return partial(sandbox.supervise, guest=self.guest(Call("", self.root, read_only=True)))

    def _does_not_start(self, why: str) -> RalphError:
        reason = one_line(why[-300:])
        return RalphError(f"{self.title} does not start ({reason}). Install it again: {self.install_command}.")


def version(text: str) -> tuple[int, ...]:
    """Turn a version into three numbers that can be compared."""
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    return (*numbers, 0, 0, 0)[:3]
