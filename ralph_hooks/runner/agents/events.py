"""Reading JSON lines, from an agent's output and from its own files, in flat memory."""

from __future__ import annotations

import json
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

from ralph_hooks.core.model import Fault
from ralph_hooks.core.text import one_line
from ralph_hooks.hosts import transcripts
from ralph_hooks.runner import faults
from ralph_hooks.runner.agents.base import REPLY_SIZE, Activity, ActivityKind, Reader
from ralph_hooks.runner.agents.permissions import Tool

T = TypeVar("T")
LINE_SIZE = 2_000_000  # no reply is longer; a line that is holds a tool's output
REMEMBERED = 1000  # how many requests, tool calls or denials are kept in mind
LONGEST_THROTTLE = 90  # seconds; a per-minute limit lifts within that, and an agent is left to wait for it
_SUBJECT_KEYS = ("file_path", "filePath", "pattern", "dir_path", "path", "url", "query", "description")


class Lines(Generic[T]):
    """Turns pieces of a stream into events. Lines that are unknown, broken or too long are passed over."""

    def __init__(self, kinds: TypeAdapter[T]) -> None:
        self._kinds = kinds
        self._unfinished = bytearray()

    def feed(self, data: bytes) -> Iterator[T]:
        for line in self._whole_lines(data):
            if len(line) > LINE_SIZE or not line.lstrip().startswith(b"{"):
                continue
            try:
                # Not pydantic's parser, which refuses the half of an emoji that JavaScript leaves when it cuts text.
                event = self._kinds.validate_python(json.loads(line.decode(errors="replace")))
            except (ValueError, RecursionError):
                continue
            yield event

    def _whole_lines(self, data: bytes) -> list[bytes]:
        first, newline, rest = data.partition(b"\n")
        if len(self._unfinished) <= LINE_SIZE:
            self._unfinished += first
        if not newline:
            return []
        middle, _, last = rest.rpartition(b"\n")
        lines = [bytes(self._unfinished)]
        self._unfinished = bytearray(last)
        if b"{" in middle:  # a flood of short lines of noise is not worth splitting
            lines += middle.split(b"\n")
        return lines


class Journal(Generic[T]):
    """Follows the transcripts in which an agent records a conversation, and gives the records of known kinds."""

    def __init__(self, kinds: TypeAdapter[T]) -> None:
        self._kinds = kinds
        self._follower = transcripts.Follower()
        self.began = self._follower.began

    def news(self, paths: Iterable[Path]) -> Iterator[T]:
        """Yield the records not yet seen, in those files that have changed since the call began."""
        for record in self._follower.news(paths):
            with suppress(ValueError):
                yield self._kinds.validate_python(record)


class EventReader(Reader, Generic[T]):
    """Reads an agent that prints one event a line."""

    def __init__(self, kinds: TypeAdapter[T], session: str) -> None:
        super().__init__()
        self.session = session
        self.resumed = bool(session)
        self._lines = Lines(kinds)

    @abstractmethod
    def on(self, event: T) -> None: ...

    def final_reply(self) -> str:
        return self.reply

    def feed(self, data: bytes) -> None:
        for event in self._lines.feed(data):
            self.on(event)

    def close(self) -> None:
        self.feed(b"\n")  # the last line may lack its own
        self.poll()
        reply = self.final_reply()
        if len(reply) > REPLY_SIZE:
            reply = f"[…] {reply[-REPLY_SIZE:]}"
        self.reply = _printable(reply)

    def exited(self, code: int, stderr: str) -> Fault | None:
        if self.finished or self.fatal:
            return self.fault
        if self.trouble:
            return self.trouble
        if code:
            return faults.recognise(stderr) or faults.failed(code, stderr)
        return faults.classify(f"{stderr}\nThe agent exited without giving a result")

    def show(self, kind: ActivityKind, text: str) -> None:
        if text:
            self.activity.append(Activity(kind, _printable(text)))

    def deny(self, what: str, request: Tool | None = None) -> None:
        """Take note of a denied call. With its `request`, the ending can say how to allow it."""
        what = one_line(what)
        if what not in self.denied and len(self.denied) < REMEMBERED:
            self.denied.append(what)
            if request:
                self.refused.append(request)

    def retrying(self, fault: Fault) -> None:
        """Take note that the agent has met a fault and means to try again."""
        if fault.kind in ("account", "limit"):
            self.fault = fault
            self.fatal = True
        else:
            self.trouble = fault

    def retrying_soon(self, fault: Fault) -> None:
        """Do as `retrying` does, for an agent that waits out a per-minute limit by itself."""
        is_throttle = fault.kind == "limit" and 0 < fault.retry_at <= time.time() + LONGEST_THROTTLE
        if is_throttle:
            self.trouble = fault
        else:
            self.retrying(fault)


def describe(tool: str, arguments: Mapping[str, Any]) -> str:
    """Put a tool call in a line: a shell command as it is, or the tool's name and what it works on."""
    command = arguments.get("command")
    if isinstance(command, str):
        return one_line(command, 500)
    for key in _SUBJECT_KEYS:
        if isinstance(arguments.get(key), str):
            return one_line(f"{tool} {arguments[key]}", 500)
    return one_line(tool, 500)


def _printable(text: str) -> str:
    """Join the halves of a character, or else replace them, so that the text can be stored and printed."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
