"""What Gemini CLI's `stream-json` output means."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from ralph_hooks.core import signals
from ralph_hooks.core.model import Fault
from ralph_hooks.hosts.transcripts import text_of
from ralph_hooks.runner import faults
from ralph_hooks.runner.agents import gemini_policy, permissions
from ralph_hooks.runner.agents.base import REPLY_SIZE
from ralph_hooks.runner.agents.events import REMEMBERED, EventReader, Journal, describe

# Exit codes.
_NO_LOGIN = 41
_UNTRUSTED = 55
_QUOTA = 173

_ONLY_THOUGHTS = "reasoning thoughts"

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
    """A message in a transcript. It is written again, with the same id, whenever something is added to it."""

    id: str
    timestamp: datetime
    type: str = "gemini"
    tokens: Tokens | None = None
    content: Any = ""
    toolCalls: list[Any] = []


Event = Init | Message | ToolUse | ToolResult | Error | Result
_EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
_RECORDS = TypeAdapter(Record)


class GeminiReader(EventReader[Event]):
    """Reads the transcript too. Only that has the tokens before the end, and leaves out a stream that was retried."""

    def __init__(self, session: str, projects: Path) -> None:
        super().__init__(_EVENTS, session)
        self._projects = projects
        self._journal = Journal(_RECORDS)
        self._chats: Path | None = None  # the folder of this project's transcripts
        self._requests: dict[str, Tokens] = {}
        self._running_tools: dict[str, ToolUse] = {}
        self._streamed = io.StringIO()  # the text since the last tool call
        self._kept: dict[str, str] | None = None  # the same, by message, if there is a transcript
        self._streamed_beside_call = ""  # the text that came with the last tool call
        self._kept_beside_call = ""
        self._used_tools = False
        self._error = ""

    def on(self, event: Event) -> None:
        match event:
            case Init():
                self.session = event.session_id
            case Message():
                self._on_text(event.content)
            case ToolUse():
                self._on_tool(event)
            case ToolResult():
                self._on_tool_result(event)
            case Error(severity="error"):
                self._error = event.message
            case Result():
                self._on_result(event)

    def _on_text(self, text: str) -> None:
        self.show("text", text)
        self._streamed.write(text)
        if self._streamed.tell() > 2 * REPLY_SIZE:
            ending = self._streamed.getvalue()[-REPLY_SIZE - 1 :]  # one too many, so that it is marked as cut
            self._streamed = io.StringIO()
            self._streamed.write(ending)

    def _on_tool(self, event: ToolUse) -> None:
        self._used_tools = True
        self._streamed_beside_call = self._streamed.getvalue()
        self._streamed = io.StringIO()
        if len(self._running_tools) < REMEMBERED:
            self._running_tools[event.tool_id] = event
        self.show("tool", describe(event.tool_name, event.parameters))

    def _on_tool_result(self, event: ToolResult) -> None:
        use = self._running_tools.pop(event.tool_id, None)
        if not event.error or event.error.type != "policy_violation":
            return
        if use:
            request = permissions.request(gemini_policy.entry_name(use.tool_name), use.parameters)
            self.deny(describe(use.tool_name, use.parameters), request)
        else:
            self.deny("a tool")

    def _on_result(self, event: Result) -> None:
        self.finished = True
        self._count(event.stats.total_tokens, event.stats.cached)
        if event.status == "success":
            return
        error = event.error.message if event.error else self._error
        # Gemini calls it an error when the model ends with only a thought. After some work, that is a turn's end.
        if not (self._used_tools and _ONLY_THOUGHTS in error):
            self.fault = faults.classify(error)

    def _count(self, tokens: int, cached: int) -> None:
        if tokens > self.tokens:
            self.tokens = tokens
            self.hourly_tokens = tokens - cached

    def poll(self) -> None:
        if not re.fullmatch(r"[\w-]+", self.session):
            return
        own_name = f"session-*-{self.session[:8]}.jsonl"
        if not self._chats:
            self._chats = next((path.parent for path in self._projects.glob(f"*/chats/{own_name}")), None)
        if not self._chats:
            return
        own = list(self._new_messages(self._chats.glob(own_name)))
        of_sub_agents = list(self._new_messages(self._chats.glob(f"{self.session}/*.jsonl")))
        for message in own:
            self._keep(message)
        for message in (*own, *of_sub_agents):
            if message.tokens:
                self._requests[message.id] = message.tokens
        used = self._requests.values()
        self._count(sum(tokens.total for tokens in used), sum(tokens.cached for tokens in used))

    def _new_messages(self, files: Iterable[Path]) -> Iterator[Record]:
        for record in self._journal.news(files):
            if record.type == "gemini" and record.timestamp.timestamp() >= self._journal.began:
                yield record

    def _keep(self, message: Record) -> None:
        if isinstance(message.content, list) and not message.tokens:  # an old message, written again by a compression
            return
        if self._kept is None:
            self._kept = {}
        if message.toolCalls:
            self._kept.clear()
            self._kept_beside_call = text_of(message.content)
        else:
            self._kept[message.id] = text_of(message.content)

    def final_reply(self) -> str:
        if self._kept is None:
            return signals.final_reply(self._streamed_beside_call, self._streamed.getvalue())
        return signals.final_reply(self._kept_beside_call, "\n".join(self._kept.values()))

    def exited(self, code: int, stderr: str) -> Fault | None:
        self.session_lost = self.resumed and not self.finished and "Error resuming session" in stderr
        if code == _UNTRUSTED:
            return Fault("account", _TRUST)
        fault = super().exited(code, stderr)
        if not fault or fault.kind != "error":
            return fault
        if code == _NO_LOGIN:
            return Fault("account", fault.text)
        if code == _QUOTA:
            return Fault("limit", fault.text)
        return fault
