"""What Codex's `exec --json` output means."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterator
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from ralph_hooks.core import signals
from ralph_hooks.core.model import Fault
from ralph_hooks.core.text import one_line
from ralph_hooks.runner import faults
from ralph_hooks.runner.agents.events import EventReader, Journal


class Usage(BaseModel):
    input_tokens: int = 0  # with the cached ones
    cached_input_tokens: int = 0
    output_tokens: int = 0


class Change(BaseModel):
    path: str = ""


class Item(BaseModel):
    type: str
    text: str = ""
    command: str = ""
    status: str = ""
    tool: str = ""
    query: str = ""
    changes: list[Change] = []


class ItemEvent(BaseModel):
    type: Literal["item.started", "item.completed"]
    item: Item


class Started(BaseModel):
    type: Literal["thread.started"]
    thread_id: str


class Completed(BaseModel):
    type: Literal["turn.completed"]
    usage: Usage = Usage()  # of the whole conversation


class Problem(BaseModel):
    message: str = ""


class Error(Problem):
    type: Literal["error"]


class Failed(BaseModel):
    type: Literal["turn.failed"]
    error: Problem = Problem()


class Request(BaseModel):
    session_id: str  # a sub-agent's is that of the conversation which started it
    response_id: str
    usage: Usage


class Record(BaseModel):
    """A line of a conversation's file, the only place that tells what each request used."""

    type: Literal["token_usage_record"]
    timestamp: datetime
    payload: Request


Event = ItemEvent | Started | Completed | Error | Failed
_EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
_RECORDS = TypeAdapter(Record)


class CodexReader(EventReader[Event]):
    def __init__(self, session: str, sessions: Path) -> None:
        super().__init__(_EVENTS, session)
        self._beside_last_call = ""  # the message that came just before the last tool call
        self._sessions = sessions
        self._journal = Journal(_RECORDS)
        self._requests: dict[str, Usage] = {}
        self._resumed_files: list[Path] = []
        if re.fullmatch(r"[\w-]+", session):
            self._resumed_files += sessions.glob(f"*/*/*/*{session}.jsonl")

    def on(self, event: Event) -> None:
        match event:
            case ItemEvent():
                self._on_item(event.item, is_complete=event.type == "item.completed")
            case Started():
                # Given an id that it cannot find, Codex may start a new conversation, which is as good.
                self.session = event.thread_id
            case Error():
                self.retrying_soon(faults.classify(event.message))
            case Failed():
                self.finished = True
                self.fault = self.fault or faults.classify(event.error.message)
            case Completed():
                self.finished = True
                self.fault = None
                self.poll()
                if not self._requests:
                    self._count([event.usage])

    def _on_item(self, item: Item, is_complete: bool) -> None:
        if item.type in ("error", "reasoning", "todo_list"):
            return
        self.trouble = None
        if item.type != "agent_message":
            self._on_tool(item, is_complete)
        elif is_complete:
            self.reply = item.text
            self.show("text", f"{item.text}\n")

    def _on_tool(self, item: Item, is_complete: bool) -> None:
        subject = item.tool or item.query or " ".join(change.path for change in item.changes)
        what = one_line(_without_shell(item.command) or f"{item.type} {subject}", 500)
        if item.status == "declined":
            self.deny(what)
        is_known_at_end = item.type in ("file_change", "web_search")  # only then do they say what they are about
        if is_complete == is_known_at_end:
            self._beside_last_call = self.reply
            self.reply = ""
            self.show("tool", what)

    def final_reply(self) -> str:
        return signals.final_reply(self._beside_last_call, self.reply)

    def poll(self) -> None:
        if not self.session:
            return
        for record in self._journal.news(self._files()):
            is_from_this_call = record.timestamp.timestamp() >= self._journal.began
            if record.payload.session_id == self.session and is_from_this_call:
                self._requests[record.payload.response_id] = record.payload.usage
        if self._requests:
            self._count(self._requests.values())

    def _files(self) -> Iterator[Path]:
        """Yield the transcripts that this call may write. They are filed by day, and Codex may be in another zone."""
        yield from self._resumed_files
        one_day = timedelta(days=1)
        day = date.fromtimestamp(self._journal.began) - one_day
        while day <= date.today() + one_day:
            yield from (self._sessions / f"{day:%Y/%m/%d}").glob("*.jsonl")
            day += one_day

    def _count(self, usages: Collection[Usage]) -> None:
        self.tokens = sum(usage.input_tokens + usage.output_tokens for usage in usages)
        self.hourly_tokens = self.tokens - sum(usage.cached_input_tokens for usage in usages)

    def exited(self, code: int, stderr: str) -> Fault | None:
        self.session_lost = self.resumed and not self.finished and "no rollout found" in stderr
        return super().exited(code, stderr)


def _without_shell(command: str) -> str:
    """Take away the shell that Codex puts around a command."""
    try:
        _, option, inner = shlex.split(command[:5000])
    except ValueError:
        return command
    return inner if option in ("-lc", "-c") else command
