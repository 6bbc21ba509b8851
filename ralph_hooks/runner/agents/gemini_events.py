"""What Gemini CLI's `stream-json` output means."""

from __future__ import annotations

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from ralph_hooks.core.model import Fault
from ralph_hooks.runner import faults
from ralph_hooks.runner.agents.base import REPLY_SIZE
from ralph_hooks.runner.agents.events import REMEMBERED, EventReader, Journal, describe

_NO_LOGIN, _UNTRUSTED, _QUOTA = 41, 55, 173  # exit codes
_TRUST = (
    "Gemini CLI does not trust this folder. Start `gemini` in it and trust it, or, unless you have marked it as "
    "untrusted, approve its .gemini and .env with `ralph run --trust`"
)


class Init(BaseModel):
    type: Literal["init"]
    session_id: str = ""


class Message(BaseModel):
    type: Literal["message"]
    role: Literal["assistant"]
    content: str


class ToolUse(BaseModel):
    type: Literal["tool_use"]
    tool_id: str = ""
    tool_name: str = ""
    parameters: dict[str, Any] = {}


class Problem(BaseModel):
    type: str = ""
    message: str = ""


class ToolResult(BaseModel):
    type: Literal["tool_result"]
    tool_id: str = ""
    error: Problem | None = None


class Error(BaseModel):
    type: Literal["error"]
    severity: str = "error"
    message: str = ""


class Stats(BaseModel):
    total_tokens: int = 0
    cached: int = 0


class Result(BaseModel):
    type: Literal["result"]
    status: str = "success"
    error: Problem | None = None
    stats: Stats = Stats()


class Tokens(BaseModel):
    total: int = 0
    cached: int = 0


class Record(BaseModel):
    """A line of a conversation's file, the only place that tells what has been used before the result."""

    id: str
    timestamp: datetime
    tokens: Tokens


Event = Init | Message | ToolUse | ToolResult | Error | Result
_EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
_RECORDS = TypeAdapter(Record)


class GeminiReader(EventReader[Event]):
    def __init__(self, session: str, projects: Path) -> None:
        super().__init__(_EVENTS, session)
        self._projects, self._journal = projects, Journal(_RECORDS)
        self._chats: Path | None = None
        self._requests: dict[str, Tokens] = {}
        self._pending: dict[str, str] = {}
        self._said: list[str] = []  # since the last tool call
        self._size = 0
        self._error = ""

    def on(self, event: Event) -> None:
        if isinstance(event, Init):
            self.session = event.session_id
        elif isinstance(event, Message):
            self._say(event.content)
        elif isinstance(event, ToolUse):
            self._said, self._size, what = [], 0, describe(event.tool_name, event.parameters)
            if len(self._pending) < REMEMBERED:
                self._pending[event.tool_id] = what
            self.show("tool", what)
        elif isinstance(event, ToolResult):
            what = self._pending.pop(event.tool_id, "a tool")
            if event.error and event.error.type == "policy_violation":
                self.deny(what)
        elif isinstance(event, Error):
            if event.severity == "error":
                self._error = event.message
        else:
            self.finished = True
            self._count(event.stats.total_tokens, event.stats.cached)
            if event.status != "success":
                self.fault = faults.classify(event.error.message if event.error else self._error)

    def _say(self, text: str) -> None:
        self.show("text", text)
        self._said.append(text)
        self._size += len(text) + 1
        if self._size > 2 * REPLY_SIZE:
            self._said, self._size = ["".join(self._said)[-REPLY_SIZE - 1 :]], REPLY_SIZE

    def _count(self, tokens: int, cached: int) -> None:
        if tokens > self.tokens:
            self.tokens, self.hourly_tokens = tokens, tokens - cached

    def poll(self) -> None:
        if not re.fullmatch(r"[\w-]+", self.session):
            return
        own = f"session-*-{self.session[:8]}.jsonl"
        self._chats = self._chats or next((path.parent for path in self._projects.glob(f"*/chats/{own}")), None)
        if self._chats:
            for record in self._journal.news([*self._chats.glob(own), *self._chats.glob(f"{self.session}/*.jsonl")]):
                if record.timestamp.timestamp() >= self._journal.began:
                    self._requests[record.id] = record.tokens
            used = self._requests.values()
            self._count(sum(tokens.total for tokens in used), sum(tokens.cached for tokens in used))

    def close(self) -> None:
        self.feed(b"\n")
        self.reply = "".join(self._said)
        super().close()

    def exited(self, code: int, stderr: str) -> Fault | None:
        self.session_lost = self.resumed and not self.finished and "Error resuming session" in stderr
        fault = super().exited(code, stderr)
        if code == _UNTRUSTED:
            return Fault("account", _TRUST)
        if fault and fault.kind == "error" and code in (_NO_LOGIN, _QUOTA):
            return Fault("account" if code == _NO_LOGIN else "limit", fault.text)
        return fault
