"""One call of an agent: start it, follow what it says, and make a turn of that."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Protocol

from ralph_hooks.core.model import Fault, Turn
from ralph_hooks.core.text import duration, shorten
from ralph_hooks.runner.agents.base import ActivityKind, Agent, Call, Reader
from ralph_hooks.runner.call_output import Log, Tail
from ralph_hooks.system import process

__all__ = ["Call", "Result", "Watcher", "run"]

RESULT_GRACE = 5.0  # seconds for an agent to save its conversation and exit, once it has given its result
ACTIVITY_SIZE = 8000
_STDERR_SIZE = 64_000


@dataclass(frozen=True)
class Result:
    turn: Turn
    session: str = ""
    hourly_tokens: int = 0  # input plus output
    stopped: bool = False  # the watcher cut the call short
    session_lost: bool = False  # the agent does not know the conversation to resume


class Watcher(Protocol):
    """Follows a call for its caller. Every method is called on the thread that called `run`."""

    def started(self, pid: int) -> None: ...

    def activity(self, kind: ActivityKind, text: str) -> None: ...

    def spent(self, tokens: int, cost_usd: float | None) -> None: ...

    def should_stop(self) -> bool: ...


def run(agent: Agent, call: Call, watcher: Watcher | None = None) -> Result:
    """Call an agent once. Whatever goes wrong with it is a fault in the result, not an exception."""
    env = {**agent.environment(call), **call.env, "RALPH_RUN": "1"}
    with Log(call.log) as log:
        follower = _Follower(agent, agent.reader(call, env), log, watcher)
        try:
            agent.prepare(call)
            program = process.Program(
                agent.command(call)[0] if agent.needs_shell else agent.command(call),
                cwd=call.cwd,
                env=env,
                stdin=agent.stdin(call).encode(errors="replace"),
                timeout=agent.settings.timeout,
                mark=call.mark,
                interrupt_first=agent.reports_on_interrupt,
            )
            outcome = process.supervise(program, follower.take, follower.should_stop, follower.started)
        except (OSError, ValueError) as error:
            if follower.has_started:
                raise
            fault = Fault("error", f"Cannot start {agent.title}: {error}")
            log.write(f"{fault.text}\n".encode(errors="replace"))
            return Result(Turn(fault=fault))
        return follower.result(outcome)


class _Follower:
    """Hands the agent's output to its reader, the log and the watcher."""

    def __init__(self, agent: Agent, reader: Reader, log: Log, watcher: Watcher | None) -> None:
        self.has_started = False
        self._settings = agent.settings
        self._reader = reader
        self._log = log
        self._watcher = watcher
        self._stderr = Tail(_STDERR_SIZE)
        self._reported = Turn()  # the spending that the watcher knows of
        self._finished_at: float | None = None
        self._stopped_by_watcher = False
        self._deadline = time.monotonic() + (agent.settings.timeout or float("inf"))
        self._finished_in_time = False  # as opposed to the result that it gives when it is interrupted

    def started(self, pid: int) -> None:
        self.has_started = True
        if self._watcher:
            self._watcher.started(pid)

    def take(self, stream: process.Stream, data: bytes) -> None:
        if stream == "stderr":
            self._stderr.add(data)
            self._log.write(data)
            return
        if self._settings.output_format == "json" or self._reader.plain:
            self._log.write(data)
        self._reader.feed(data)
        if time.monotonic() < self._deadline:
            self._finished_in_time = self._reader.finished
        self._report()

    def should_stop(self) -> bool:
        self._reader.poll()
        self._report()
        if self._watcher and self._watcher.should_stop():
            self._stopped_by_watcher = True
            return True
        return self._reader.hopeless or self._lingers()

    def _lingers(self) -> bool:
        """Say whether the agent has given its result and still does not exit."""
        if not self._reader.finished:  # a result is not always the last: a background job can start another turn
            self._finished_at = None
            return False
        if self._finished_at is None:
            self._finished_at = time.monotonic()
        return time.monotonic() >= self._finished_at + RESULT_GRACE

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
        reader.close()
        stopped = self._stopped_by_watcher and outcome.ending == "stopped"
        fault = None if stopped else self._fault(outcome)
        self._report()
        # What an agent said on its way to a failure is no final reply, and must not be read as a claim.
        reply = "" if fault or stopped else reader.reply
        turn = Turn(reply, reader.tokens, reader.cost_usd, fault, tuple(reader.denied))
        session = "" if reader.session_lost else reader.session
        return Result(turn, session, reader.hourly_tokens, stopped, reader.session_lost)

    def _fault(self, outcome: process.Outcome) -> Fault | None:
        reader = self._reader
        if outcome.code is not None:
            return reader.exited(outcome.code, self._stderr.text())
        if outcome.ending == "stopped" or self._finished_in_time:
            return reader.fault
        if reader.trouble and not reader.tokens:
            return reader.trouble
        return Fault("timeout", f"The agent was ended after {duration(self._settings.timeout)}, its --timeout")
