"""Reading JSON lines, from an agent's output and from its own files, in flat memory."""

from __future__ import annotations

import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from pydantic import TypeAdapter

from ralph_hooks.core.model import Fault
from ralph_hooks.core.text import one_line
from ralph_hooks.hosts import transcripts
from ralph_hooks.runner import faults
from ralph_hooks.runner.agents.base import REPLY_SIZE, Reader

T = TypeVar("T")
LINE_SIZE = 2_000_000  # no reply is longer; a line that is holds a tool's output
REMEMBERED = 1000  # tool calls and denials


class Lines(Generic[T]):
    """Turns pieces of a stream into events. Lines that are unknown, broken or too long are passed over."""

    def __init__(self, kinds: TypeAdapter[T]) -> None:
        self._kinds, self._line = kinds, bytearray()

    def feed(self, data: bytes) -> Iterator[T]:
        first, newline, rest = data.partition(b"\n")
        if len(self._line) <= LINE_SIZE:
            self._line += first
        if not newline:
            return
        middle, _, rest = rest.rpartition(b"\n")
        whole = [self._line, *(middle.split(b"\n") if b"{" in middle else ())]
        self._line = bytearray(rest)
        for line in whole:
            if len(line) > LINE_SIZE or not line.lstrip().startswith(b"{"):
                continue
            try:
                # Not pydantic's parser, which refuses the half of an emoji that JavaScript leaves when it cuts text.
                event = self._kinds.validate_python(json.loads(line.decode(errors="replace")))
            except (ValueError, RecursionError):
                continue
            yield event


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
    def __init__(self, kinds: TypeAdapter[T], session: str) -> None:
        super().__init__()
        self.session, self.resumed = session, bool(session)
        self._lines = Lines(kinds)

    @abstractmethod
    def on(self, event: T) -> None: ...

    def feed(self, data: bytes) -> None:
        for event in self._lines.feed(data):
            self.on(event)

    def close(self) -> None:
        self.feed(b"\n")
        self.poll()
        self.reply = _whole(self.reply if len(self.reply) <= REPLY_SIZE else f"[…] {self.reply[-REPLY_SIZE:]}")

    def exited(self, code: int, stderr: str) -> Fault | None:
        if self.finished or self.hopeless:
            return self.fault
        if code:
            return self.trouble or faults.recognise(stderr) or faults.failed(code, stderr)
        return self.trouble or faults.classify(f"{stderr}\nThe agent exited without giving a result")

    def show(self, kind: Literal["text", "tool"], text: str) -> None:
        if text:
            self.activity.append((kind, _whole(text)))

    def deny(self, what: str) -> None:
        if (what := one_line(what)) not in self.denied and len(self.denied) < REMEMBERED:
            self.denied.append(what)

    def retrying(self, fault: Fault) -> None:
        """The agent has met a fault and means to try again."""
        if fault.kind in ("account", "limit"):
            self.fault, self.hopeless = fault, True
        else:
            self.trouble = fault


def describe(tool: str, arguments: Mapping[str, Any]) -> str:
    """A tool call in a line: a shell command as it is, or the tool's name and what it works on."""
    if isinstance(command := arguments.get("command"), str):
        return one_line(command, 500)
    subjects = (arguments.get(key) for key in ("file_path", "pattern", "dir_path", "url", "query", "description"))
    return one_line(f"{tool} {next((one for one in subjects if isinstance(one, str)), '')}", 500)


def _whole(text: str) -> str:
    """Text that can be stored and printed: halves of a character are joined, or else replaced."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
