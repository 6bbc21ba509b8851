"""One call of an agent: start it, follow what it says, and leave nothing of it running."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from ralph_hooks.core.model import Fault, Turn
from ralph_hooks.core.text import duration, shorten
from ralph_hooks.runner.call_output import Log, Tail
from ralph_hooks.runner.call_process import Process
from ralph_hooks.system.processes import MARK, new_mark

if TYPE_CHECKING:
    from ralph_hooks.runner.agents.base import Agent, Reader

TICK = 0.2
RESULT_GRACE = 5.0  # for an agent to save its conversation and exit, once it has given its result
PIPE_GRACE = 0.5  # for a child that holds the output open, once the agent has exited
INTERRUPT_GRACE = 2.0
ACTIVITY_SIZE = 8000
_STDERR_SIZE = 64_000


@dataclass(frozen=True)
class Call:
    prompt: str
    cwd: Path
    session: str = ""  # the conversation to resume
    checks: Sequence[str] = ()  # commands that the agent must be allowed to run
    read_only: bool = False  # no write or shell tools
    log: Path | None = None
    mark: str = field(default_factory=new_mark)
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    turn: Turn
    session: str = ""
    hourly_tokens: int = 0  # input plus output
    stopped: bool = False  # the watcher cut the call short
    session_lost: bool = False  # the agent does not know the conversation to resume


class Watcher(Protocol):
    """Every method is called on the thread that called `run`."""

    def started(self, pid: int) -> None: ...

    def activity(self, kind: Literal["text", "tool"], text: str) -> None: ...

    def spent(self, tokens: int, cost_usd: float | None) -> None: ...

    def should_stop(self) -> bool: ...


def run(agent: Agent, call: Call, watcher: Watcher | None = None) -> Result:
    env = {**agent.environment(call), **call.env, "RALPH_RUN": "1", MARK: call.mark}
    with Log(call.log) as log:
        try:
            agent.prepare(call)
            follower = _Follower(agent, agent.reader(call, env), log, watcher)
            process = Process(agent.command(call), call.cwd, env, call.mark, shell=agent.needs_shell)
        except (OSError, ValueError) as error:
            fault = Fault("error", f"Cannot start {agent.title}: {error}")
            log.write(f"{fault.text}\n".encode(errors="replace"))
            return Result(Turn(fault=fault))
        with process:
            if watcher:
                watcher.started(process.pid)
            process.send(agent.stdin(call).encode(errors="replace"))
            cut = follower.follow(process)
            if cut in ("stopped", "timeout") and agent.reports_on_interrupt and process.interrupt():
                follower.hear_out(process)
            process.end()
            for stream, data in process.rest():
                follower.take(stream, data)
        return follower.result(cut, process.code)


_Cut = Literal["", "stopped", "timeout", "settled"]  # why the agent was ended; blank when it exited


class _Follower:
    """Hands the agent's output to its reader, the log and the watcher."""

    def __init__(self, agent: Agent, reader: Reader, log: Log, watcher: Watcher | None) -> None:
        self.settings, self.reader, self.log, self.watcher = agent.settings, reader, log, watcher
        self.stderr = Tail(_STDERR_SIZE)
        self.told: tuple[int, float | None] = (0, None)

    def follow(self, process: Process) -> _Cut:
        never, now = float("inf"), time.monotonic()
        timeout, tick = now + (self.settings.timeout or never), now + TICK
        settled = exited = never
        while not process.over:
            self.take(*process.read(min(tick, timeout, exited + PIPE_GRACE) - now))
            now = time.monotonic()
            # A result is not always the last one: a background job can start another turn.
            settled = min(settled, now) if self.reader.finished else never
            if process.code is not None:
                exited = min(exited, now)
                if now >= min(exited + PIPE_GRACE, timeout):
                    break
            elif self.reader.hopeless or now >= settled + RESULT_GRACE:
                return "settled"
            elif now >= timeout:
                return "settled" if self.reader.finished else "timeout"
            if now >= tick:
                tick = now + TICK
                process.remember_descendants()
                self.reader.poll()
                self.tell()
                if self.watcher and self.watcher.should_stop() and process.code is None:
                    return "stopped"
        return ""

    def hear_out(self, process: Process) -> None:
        give_up = time.monotonic() + INTERRUPT_GRACE
        while process.code is None and (left := give_up - time.monotonic()) > 0:
            self.take(*process.read(left))

    def take(self, stream: str, data: bytes) -> None:
        if stream == "stderr":
            self.stderr.add(data)
            self.log.write(data)
        elif stream == "stdout":
            if self.settings.output_format == "json" or self.reader.plain:
                self.log.write(data)
            self.reader.feed(data)
        self.tell()

    def tell(self) -> None:
        reader = self.reader
        activity, reader.activity = reader.activity, []
        for kind, text in activity:
            if self.settings.output_format == "text" and not reader.plain:
                self.log.write((text if kind == "text" else f"\n> {text}\n").encode(errors="replace"))
            if self.watcher:
                self.watcher.activity(kind, shorten(text, ACTIVITY_SIZE))
        if self.watcher and (reader.tokens, reader.cost_usd) != self.told:
            self.told = (reader.tokens, reader.cost_usd)
            self.watcher.spent(*self.told)

    def result(self, cut: _Cut, code: int | None) -> Result:
        reader = self.reader
        reader.close()
        fault = reader.fault
        if cut == "timeout":
            late = Fault("timeout", f"The agent was ended after {duration(self.settings.timeout)}, its --timeout")
            fault = reader.trouble if reader.trouble and not reader.tokens else late
        elif cut == "stopped":
            fault = None
        elif not cut:
            fault = reader.exited(code or 0, self.stderr.text())
        self.tell()
        # What an agent said on its way to a failure is no final reply, and must not be read as a claim.
        reply = "" if fault or cut == "stopped" else reader.reply
        turn = Turn(reply, reader.tokens, reader.cost_usd, fault, tuple(reader.denied))
        session = "" if reader.session_lost else reader.session
        return Result(turn, session, reader.hourly_tokens, cut == "stopped", reader.session_lost)
