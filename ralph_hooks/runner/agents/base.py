"""What every agent provides: how to start it, and how to read what it prints."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ralph_hooks.core.model import Fault
from ralph_hooks.core.settings import Settings

if TYPE_CHECKING:
    from ralph_hooks.runner.call import Call

REPLY_SIZE = 1_000_000


class Reader(ABC):
    """What one call's output has shown so far."""

    plain = False  # the output is text, not events

    def __init__(self) -> None:
        self.activity: list[tuple[Literal["text", "tool"], str]] = []  # not yet passed on
        self.reply = self.session = ""
        self.tokens = self.hourly_tokens = 0
        self.cost_usd: float | None = None
        self.denied: list[str] = []
        self.fault: Fault | None = None
        self.trouble: Fault | None = None  # what the agent is retrying, for want of any answer
        self.finished = False  # it has given its result
        self.hopeless = False  # its own retries cannot get past the fault
        self.session_lost = False

    @abstractmethod
    def feed(self, data: bytes) -> None:
        """Take a piece of stdout, cut anywhere."""

    @abstractmethod
    def exited(self, code: int, stderr: str) -> Fault | None:
        """The call's fault, given that the agent ended by itself."""

    def poll(self) -> None:  # noqa: B027
        """Catch up on what the agent reports only in its own files."""

    def close(self) -> None:  # noqa: B027
        """There is no more output."""


class Agent(ABC):
    """Nothing in it changes after `choose`, so threads may share it."""

    name: str
    title: str
    reports_cost = False
    resumes = True
    reports_on_interrupt = False  # told to stop as by Ctrl+C, it says what it has spent
    needs_shell = False  # `command` is one line for the system's shell

    def __init__(self, settings: Settings, env: Mapping[str, str], root: Path) -> None:
        self.settings, self.env, self.root = settings, env, root
        self.notices: list[str] = []

    @abstractmethod
    def probe(self) -> None:
        """Raise RalphError unless the agent can be started."""

    @abstractmethod
    def command(self, call: Call) -> list[str]:
        """The command line. Asking for it runs and writes nothing."""

    @abstractmethod
    def reader(self, call: Call, env: Mapping[str, str]) -> Reader: ...

    def prepare(self, call: Call) -> None:  # noqa: B027
        """Write the files that the command line names."""

    def environment(self, call: Call) -> Mapping[str, str]:
        return self.env

    def stdin(self, call: Call) -> str:
        return call.prompt
