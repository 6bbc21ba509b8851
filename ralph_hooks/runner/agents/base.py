"""What every agent provides: how to start it, and how to read what it prints."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from ralph_hooks.core.model import Fault
from ralph_hooks.core.settings import Settings
from ralph_hooks.system.processes import new_mark

REPLY_SIZE = 1_000_000

ActivityKind = Literal["text", "tool"]


class Activity(NamedTuple):
    """Something that the agent said, or a tool that it used."""

    kind: ActivityKind
    text: str


@dataclass(frozen=True)
class Call:
    """What an agent is asked to do, once."""

    prompt: str
    cwd: Path
    session: str = ""  # the conversation to resume
    checks: Sequence[str] = ()  # commands that the agent must be allowed to run
    read_only: bool = False  # no write or shell tools
    log: Path | None = None
    mark: str = field(default_factory=new_mark)
    env: Mapping[str, str] = field(default_factory=dict)


class Reader(ABC):
    """What one call's output has shown so far."""

    plain = False  # the output is text, not events

    def __init__(self) -> None:
        self.activity: list[tuple[ActivityKind, str]] = []  # not yet passed on
        self.reply = self.session = ""
        self.tokens = self.hourly_tokens = 0
        self.cost_usd: float | None = None
        self.denied: list[str] = []
        self.fault: Fault | None = None
        self.trouble: Fault | None = None  # what the agent is retrying, for want of any answer
        self.finished = False  # it has given its result
        self.hopeless = False  # its own retries cannot get past the fault
        self.session_lost = False

    def take_activity(self) -> list[tuple[ActivityKind, str]]:
        """Return what has happened since the last time."""
        activity = self.activity
        self.activity = []
        return activity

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
