"""What OpenCode's `run --format json` output means, with the events that `opencode_plugin.js` adds to it."""

from __future__ import annotations

import re
import time
from collections import deque
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from ralph_hooks.core import signals
from ralph_hooks.core.model import Fault
from ralph_hooks.core.text import one_line
from ralph_hooks.runner import faults, resets
from ralph_hooks.runner.agents import permissions
from ralph_hooks.runner.agents.base import REPLY_SIZE
from ralph_hooks.runner.agents.events import LONGEST_THROTTLE, REMEMBERED, EventReader, describe

_DENIALS = ("The user has specified a rule", "The user rejected permission")
_NO_PRICE = "OpenCode has no price for this model, so --max-cost cannot be kept. Use --max-cost 0 and --max-tokens."


class Cache(BaseModel):
    read: int = 0
    write: int = 0


class Tokens(BaseModel):
    input: int = 0  # without the cached ones
    output: int = 0  # without the reasoning
    reasoning: int = 0
    cache: Cache = Cache()


class Part(BaseModel):
    """A piece of a message. A *step* is one request, with the tool calls in its answer."""

    id: str = ""
    sessionID: str = ""
    text: str = ""
    tokens: Tokens = Tokens()
    cost: float = 0


class PartEvent(BaseModel):
    type: Literal["step_start", "text", "tool_use", "step_finish", "spent"]  # the last is the plugin's
    sessionID: str = ""
    part: Part


class ToolState(BaseModel):
    type: Literal["tool_state"]
    id: str
    tool: str
    input: dict[str, Any] = {}
    error: str = ""


class Status(BaseModel):
    type: str
    message: str = ""
    next: float = 0  # when it will try again, in milliseconds


class StatusEvent(BaseModel):
    type: Literal["status"]
    sessionID: str
    status: Status


class Details(BaseModel):
    message: str = ""
    statusCode: int | None = None
    ref: str = ""  # names the line of its log that has the real message


class Problem(BaseModel):
    name: str = ""
    data: Details = Details()


class Error(BaseModel):
    type: Literal["error"]
    error: Problem = Problem()


Event = PartEvent | ToolState | StatusEvent | Error
_EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


class OpenCodeReader(EventReader[Event]):
    def __init__(self, session: str, needs_cost: bool = False) -> None:
        super().__init__(_EVENTS, session)
        self._needs_cost = needs_cost
        self._has_ended_step = False
        self._log_reference = ""
        self._beside_last_call = ""
        self._has_called = False  # a tool, in the present step
        self._seen: deque[str] = deque(maxlen=REMEMBERED)  # the parts that have been counted or shown

    def on(self, event: Event) -> None:
        match event:
            case PartEvent(type="step_start"):
                self._begin_step(event.sessionID)
            case PartEvent(type="text"):
                self.reply = f"{self.reply}\n{event.part.text}".lstrip("\n")[-REPLY_SIZE - 1 :]
                self.show("text", f"{event.part.text}\n")
            case PartEvent(type="tool_use"):
                self._has_called = True
            case PartEvent():
                self._has_ended_step |= event.part.sessionID == self.session
                self._count(event.part)
            case ToolState():
                self._on_tool(event)
            case StatusEvent():
                self._on_status(event)
            case Error():
                self._on_error(event.error)

    def _is_new(self, part_id: str) -> bool:
        if part_id in self._seen:
            return False
        self._seen.append(part_id)
        return True

    def _begin_step(self, session: str) -> None:
        if self._has_called:
            self._beside_last_call = self.reply
        self.session = session
        self.reply = ""
        self.trouble = None
        self.finished = False
        self._has_called = False
        self._has_ended_step = False
        if not self.fatal:
            self.fault = None  # it gets over some errors, such as a context that is too long

    def _count(self, step: Part) -> None:
        if not self._is_new(step.id):
            return
        tokens = step.tokens
        fresh = tokens.input + tokens.output + tokens.reasoning
        self.hourly_tokens += fresh
        self.tokens += fresh + tokens.cache.read + tokens.cache.write
        if step.cost:
            self.cost_usd = (self.cost_usd or 0) + step.cost
        elif fresh and self._needs_cost:  # it says 0 when it does not know
            self.retrying(Fault("account", _NO_PRICE))

    def _on_tool(self, event: ToolState) -> None:
        what = describe(event.tool, event.input)
        if self._is_new(event.id):
            self.show("tool", what)
        if event.error.startswith(_DENIALS):
            # No entry of --allowed-tools lifts the refusal of another tool: that is one of OpenCode's own rules.
            self.deny(what, permissions.request(event.tool, event.input) if event.tool == "bash" else None)

    def _on_status(self, event: StatusEvent) -> None:
        if event.status.type == "retry":
            self._on_retry(event.status)
        elif event.status.type == "idle" and event.sessionID == self.session and not self.trouble:
            self.finished = True

    def _on_retry(self, status: Status) -> None:
        """Take over a long wait. By itself OpenCode would wait in silence, for as long as the server asks."""
        now = time.time()
        text = one_line(status.message, 300)
        fault = faults.recognise(text) or Fault("transient", text)
        if fault.kind != "account" and status.next / 1000 > now + LONGEST_THROTTLE:
            fault = Fault("limit", text, resets.coming(status.next / 1000, now))
        self.retrying_soon(fault)

    def _on_error(self, problem: Problem) -> None:
        if self.fatal:
            return
        text = problem.data.message or problem.name
        self._log_reference = problem.data.ref
        if problem.name == "ProviderAuthError":
            self.fault = Fault("account", one_line(text, 300))
        else:
            self.fault = self.fault or faults.classify(text, problem.data.statusCode)

    def final_reply(self) -> str:
        return signals.final_reply(self._beside_last_call, self.reply)

    def exited(self, code: int, stderr: str) -> Fault | None:
        self.session_lost = self.resumed and not self.tokens and "Session not found" in stderr
        logged = re.search(rf'ref={re.escape(self._log_reference)} error="((?:\\.|[^"\\])+)"', stderr)
        if self.fault and logged:
            return faults.classify(logged[1])
        has_answered = self.finished or self._has_ended_step  # it may exit before the plugin has said that it is idle
        if self.fault or (has_answered and not code):
            return self.fault
        self.finished = False
        return super().exited(code, stderr)
