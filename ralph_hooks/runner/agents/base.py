"""What every agent provides: how to start it, and how to read what it prints."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from ralph_hooks.core.limits import Allowance
from ralph_hooks.core.model import Fault
from ralph_hooks.core.settings import Settings
from ralph_hooks.runner.agents.permissions import Grants, Tool
from ralph_hooks.system.processes import new_mark
from ralph_hooks.workspace import confinement

REPLY_SIZE = 1_000_000

ActivityKind = Literal["text", "tool"]


class Activity(NamedTuple):
    """Something that the agent said, or a tool that it used."""

    kind: ActivityKind
    text: str


class Job(NamedTuple):
    """Something that the agent has left running in the background."""

    description: str
    is_command: bool  # and not, say, a sub-agent


@dataclass(frozen=True)
class Call:
    """What an agent is asked to do, once."""

    prompt: str
    cwd: Path
    session: str = ""  # the conversation to resume
    checks: Sequence[str] = ()  # commands that the agent must be allowed to run
    project_tools: Sequence[str] = ()  # more of them: those that test, lint, format and build the project
    read_only: bool = False  # no write or shell tools
    reads_project: bool = False  # a read-only call that is of no use unless it can open files
    origin: str = ""  # the user's folder, where `cwd` is in a worktree
    log: Path | None = None
    mark: str = field(default_factory=new_mark)
    env: Mapping[str, str] = field(default_factory=dict)
    allowance: Allowance = field(default_factory=Allowance)  # what is left of the budgets as the call begins
    shares_budget: bool = False  # other calls are spending the same allowance


class Reader(ABC):
    """What one call's output has shown so far."""

    plain = False  # the output is text, not events

    def __init__(self) -> None:
        self.activity: list[Activity] = []  # not yet passed on
        self.reply = ""
        self.session = ""
        self.tokens = 0
        self.hourly_tokens = 0  # without the cache
        self.cost_usd: float | None = None
        self.denied: list[str] = []
        self.refused: list[Tool] = []  # the same calls, as `permissions.request` describes them
        self.jobs: list[Job] = []
        self.fault: Fault | None = None
        self.trouble: Fault | None = None  # what the agent is retrying, for want of any answer
        self.finished = False  # it has given its result
        self.fatal = False  # its own retries cannot get past the fault
        self.out_of_budget = False  # it stopped by itself when its allowance was spent
        self.session_lost = False

    def take_activity(self) -> list[Activity]:
        """Return what has happened since the last time."""
        activity = self.activity
        self.activity = []
        return activity

    @abstractmethod
    def feed(self, data: bytes) -> None:
        """Take a piece of stdout, cut anywhere."""

    @abstractmethod
    def exited(self, code: int, stderr: str) -> Fault | None:
        """Return the call's fault, given that the agent ended by itself."""

    def more_input(self) -> Iterable[bytes]:
        """Return what to send after the prompt. It is read on another thread, and may block until `close`."""
        return ()

    def poll(self) -> None:  # noqa: B027
        """Catch up on what the agent reports only in its own files."""

    def close(self) -> None:  # noqa: B027
        """Take note that there is no more output."""


class Agent(ABC):
    """A way to start an agent. Nothing in it changes after `choose`, so threads may share it."""

    name: str
    title: str
    reports_cost = False
    reports_tokens = True
    resumes = True
    reports_on_interrupt = False  # told to stop as by Ctrl+C, it says what it has spent
    needs_shell = False  # `command` is one line for the system's shell

    def __init__(self, settings: Settings, env: Mapping[str, str], root: Path) -> None:
        self.settings = settings
        self.env = env
        self.root = root
        self.notices: list[str] = []  # about settings that it cannot honour

    @abstractmethod
    def probe(self) -> None:
        """Raise RalphError unless the agent can be started."""

    @abstractmethod
    def command(self, call: Call) -> list[str]:
        """Return the command line, without running or writing anything."""

    @abstractmethod
    def reader(self, call: Call, env: Mapping[str, str]) -> Reader: ...

    def grants(self, call: Call) -> Grants | None:
        """Return what a call may do, or None if no list applies: it may do anything, or only read."""
        return None

    def guest(self, call: Call) -> confinement.Guest:
        """Return what a call needs under --confine."""
        return confinement.Guest(self.name, self.credentials(), is_read_only=call.read_only)

    def credentials(self) -> list[str]:
        """Name the kinds in `confinement.credentials` through which the agent reaches its model."""
        return []

    def prepare(self, call: Call) -> None:  # noqa: B027
        """Write the files that the command line names."""

    def environment(self, call: Call) -> Mapping[str, str]:
        return self.env

    def stdin(self, call: Call) -> str:
        return call.prompt

    def spending_notices(self) -> list[str]:
        """Return what the user should know at the start about who pays, and about how well the budgets hold."""
        return []
