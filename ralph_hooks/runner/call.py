"""One call of an agent: start it, follow what it says, and make a turn of that."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

from ralph_hooks.core.model import Fault, Turn
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.text import code_span, duration, listed, one_line, shorten
from ralph_hooks.runner import background_jobs
from ralph_hooks.runner.agents.base import Activity, ActivityKind, Agent, Call, Job, Reader
from ralph_hooks.runner.agents.permissions import Tool
from ralph_hooks.runner.call_output import Log, Tail
from ralph_hooks.system import process
from ralph_hooks.workspace import confinement

__all__ = ["Call", "Result", "Watcher", "run"]

RESULT_GRACE = 5.0  # seconds for an agent to save its conversation and exit, once it has given its result
ACTIVITY_SIZE = 8000
_STDERR_SIZE = 64_000
_SHORTEST_TIMEOUT = 0.001  # since 0 would mean none


@dataclass(frozen=True)
class Result:
    turn: Turn
    session: str = ""
    hourly_tokens: int = 0  # input plus output
    stopped: bool = False  # the watcher or a budget cut the call short
    session_lost: bool = False  # the agent does not know the conversation to resume
    warning: str = ""
    refused: Sequence[Tool] = ()  # the calls that were denied


class _Standing(NamedTuple):
    """How far an agent had got."""

    finished: bool
    jobs: tuple[Job, ...]


class Watcher(Protocol):
    """Follows a call for its caller. Every method is called on the thread that called `run`."""

    def started(self, pid: int) -> None: ...

    def activity(self, kind: ActivityKind, text: str) -> None: ...

    def spent(self, tokens: int, cost_usd: float | None) -> None: ...

    def should_stop(self) -> bool: ...


def run(agent: Agent, call: Call, watcher: Watcher | None = None) -> Result:
    """Call an agent once. Whatever goes wrong with it is a fault in the result, not an exception.

    Only a sandbox that cannot start raises RalphError, since no later call would fare better.
    """
    env = {**agent.environment(call), **call.env, "RALPH_RUN": "1"}
    reader = agent.reader(call, env)
    warnings: list[str] = []
    supervise = _supervisor(agent, call, warnings)
    with Log(call.log) as log:
        follower = _Follower(agent.settings, call, reader, log, watcher)
        try:
            agent.prepare(call)
            command = agent.command(call)
            program = process.Program(
                command[0] if agent.needs_shell else command,
                cwd=call.cwd,
                env=env,
                stdin=agent.stdin(call).encode(errors="replace"),
                more_stdin=reader.more_input(),
                timeout=follower.timeout,
                mark=call.mark,
                interrupt_first=agent.reports_on_interrupt,
            )
            outcome = supervise(program, follower.take, follower.should_stop, follower.started)
        except (OSError, ValueError) as error:
            if follower.pid:
                raise
            fault = Fault("error", f"Cannot start {agent.title}: {error}")
            log.write(f"{fault.text}\n".encode(errors="replace"))
            return Result(Turn(fault=fault))
        result = follower.result(outcome)
    return replace(result, warning=" ".join([result.warning, *warnings]).strip())


def _supervisor(agent: Agent, call: Call, warnings: list[str]) -> Callable[..., process.Outcome]:
    if not agent.settings.confine:
        return process.supervise
    sandbox = confinement.Sandbox(agent.settings, call.cwd, call.origin or str(agent.root))
    sandbox.warn = warnings.append
    return partial(sandbox.supervise, guest=agent.guest(call))


class _Follower:
    """Hands the agent's output to its reader, the log and the watcher, and says when the call is over."""

    def __init__(self, settings: Settings, call: Call, reader: Reader, log: Log, watcher: Watcher | None) -> None:
        own_timeout = settings.timeout or math.inf
        self.pid = 0
        self.timeout = max(min(own_timeout, call.allowance.seconds), _SHORTEST_TIMEOUT)
        self._ends_with_budget = call.allowance.seconds <= own_timeout
        self._deadline = time.monotonic() + self.timeout
        self._settings = settings
        self._reader = reader
        self._log = log
        self._watcher = watcher
        self._stderr = Tail(_STDERR_SIZE)
        self._reported = Turn()  # the spending that the watcher knows of
        self._idle_since: float | None = None
        self._job_wait: background_jobs.JobWait | None = None
        self._stopped_by_watcher = False
        self._before_ending: _Standing | None = None

    def started(self, pid: int) -> None:
        self.pid = pid
        if self._watcher:
            self._watcher.started(pid)

    def take(self, stream: process.Stream, data: bytes) -> None:
        if stream == "stderr":
            self._stderr.add(data)
            self._log.write(data)
            return
        if time.monotonic() >= self._deadline:
            self._note_standing()
        if self._settings.output_format == "json" or self._reader.plain:
            self._log.write(data)
        self._reader.feed(data)
        if not self._reader.finished:  # a result is not always the last: a background job can start another turn
            self._idle_since = None
            self._job_wait = None
        self._report()

    def should_stop(self) -> bool:
        self._reader.poll()
        self._report()
        self._stopped_by_watcher = bool(self._watcher and self._watcher.should_stop())
        if self._stopped_by_watcher or self._reader.fatal or self._lingers():
            self._note_standing()
            return True
        return False

    def _lingers(self) -> bool:
        """Say whether the agent has given its result, and is not worth waiting for any longer."""
        reader = self._reader
        if not reader.finished:
            return False
        if reader.jobs and not reader.fault and not self._jobs_are_given_up():
            self._idle_since = None
            return False
        if self._idle_since is None:
            self._idle_since = time.monotonic()
        return time.monotonic() >= self._idle_since + RESULT_GRACE

    def _jobs_are_given_up(self) -> bool:
        reader = self._reader
        if not self._job_wait:
            self._job_wait = background_jobs.JobWait(self.pid, reader.reply, self._settings)
            reader.activity.append(Activity("tool", f"waiting for {_names(reader.jobs)}"))
        return self._job_wait.is_over(reader.jobs)

    def _note_standing(self) -> _Standing:
        """Remember how things stood before the agent was ended. It may give one more result, about being ended."""
        if not self._before_ending:
            reader = self._reader
            self._before_ending = _Standing(reader.finished, tuple(reader.jobs))
        return self._before_ending

    def _report(self) -> None:
        """Pass on what the reader has learned since the last time."""
        reader = self._reader
        for kind, text in reader.take_activity():
            if self._settings.output_format == "text" and not reader.plain:
                entry = text if kind == "text" else f"\n> {text}\n"
                self._log.write(entry.encode(errors="replace"))
            if self._watcher:
                self._watcher.activity(kind, shorten(text, ACTIVITY_SIZE))
        spending = Turn(tokens=reader.tokens, cost_usd=reader.cost_usd)
        if self._watcher and spending != self._reported:
            self._reported = spending
            self._watcher.spent(reader.tokens, reader.cost_usd)

    def result(self, outcome: process.Outcome) -> Result:
        reader = self._reader
        standing = self._note_standing()
        reader.close()
        self._report()
        stopped = self._was_stopped(outcome, standing)
        fault = None if stopped else self._fault(outcome, standing)
        # What an agent said on its way to a failure is no final reply, and must not be read as a claim.
        reply = "" if fault or stopped else reader.reply
        warning = ""
        if standing.jobs and not stopped and outcome.ending != "exited":
            warning = f"The agent left {_names(standing.jobs)} running in the background, and Ralph ended it."
        return Result(
            Turn(reply, reader.tokens, reader.cost_usd, fault, tuple(reader.denied)),
            session="" if reader.session_lost else reader.session,
            hourly_tokens=reader.hourly_tokens,
            stopped=stopped,
            session_lost=reader.session_lost,
            warning=warning,
            refused=reader.refused,
        )

    def _was_stopped(self, outcome: process.Outcome, standing: _Standing) -> bool:
        if self._reader.out_of_budget:
            return True
        if outcome.ending == "exited" or (standing.finished and not standing.jobs):
            return False
        if outcome.ending == "timeout":
            return self._ends_with_budget
        return self._stopped_by_watcher

    def _fault(self, outcome: process.Outcome, standing: _Standing) -> Fault | None:
        reader = self._reader
        if outcome.code is not None:
            return reader.exited(outcome.code, self._stderr.text())
        if standing.finished or reader.fatal:
            return reader.fault
        if reader.trouble and not reader.tokens:
            return reader.trouble
        return Fault("timeout", f"The agent was ended after {duration(self._settings.timeout)}, its --timeout")


def _names(jobs: Sequence[Job]) -> str:
    return listed([code_span(one_line(job.description, 80)) for job in jobs])
