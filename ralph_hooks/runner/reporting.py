"""Passes what happens in a run on to the screen and the run's files. Workers call it from their own threads."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

from ralph_hooks.core.model import Event, Loop
from ralph_hooks.core.text import one_line
from ralph_hooks.runner.display import Display
from ralph_hooks.runner.files import RunFiles
from ralph_hooks.store import Store


class Reporter:
    def __init__(self, files: RunFiles, display: Display) -> None:
        self.files = files
        self.display = display
        self._lock = threading.RLock()
        self._open_line = ""  # the id of the loop whose streamed text has not ended its line

    def tell(self, loop: Loop, events: Iterable[Event]) -> None:
        with self._lock:
            for event in events:
                text = _prefix(loop) + event.text
                # The command prints the ending, and a parallel run tells of a parked task itself.
                is_told_elsewhere = event.kind == "end" or (event.kind == "parked" and loop.parent)
                if not is_told_elsewhere:
                    self._end_line()
                    self.display.event(loop, event, text)
                self.files.log(text)

    def record(self, store: Store, loop: Loop, events: Sequence[Event]) -> None:
        """Tell of events that the engine has not stored, and store them."""
        store.log(loop, events)
        self.tell(loop, events)

    def activity(self, loop: Loop, kind: str, text: str) -> None:
        """Stream what an agent says, or a tool that it uses."""
        with self._lock:
            if kind == "tool":
                self._end_line()
                text = f"> {one_line(text, 500)}\n"
            elif self._open_line != loop.id:
                self._end_line()
            if prefix := _prefix(loop):
                text = self._with_prefix(text, prefix)
            self._stream(text)
            self._open_line = "" if text.endswith("\n") else loop.id

    def refresh(self, loop: Loop, doing: str = "") -> None:
        with self._lock:
            self.display.refresh(loop, doing)

    def status(self, store: Store, loop: Loop) -> None:
        """Write status.json. For a worker it describes the whole run."""
        with self._lock:
            if loop.parent:
                loop = store.find(loop.parent) or loop
            self.files.status(store, loop)

    def iteration_log(self, loop: Loop) -> Path | None:
        with self._lock:
            return self.files.iteration_log(loop)

    def _with_prefix(self, text: str, prefix: str) -> str:
        """Put a prefix before each line that this text begins."""
        body = text.removesuffix("\n")
        ending = text[len(body) :]
        first = "" if self._open_line else prefix
        return first + body.replace("\n", f"\n{prefix}") + ending

    def _end_line(self) -> None:
        if self._open_line:
            self._stream("\n")
        self._open_line = ""

    def _stream(self, text: str) -> None:
        self.files.live(text)
        self.display.stream(text)


def _prefix(loop: Loop) -> str:
    """Return what tells one worker's lines from another's."""
    return f"[{one_line(loop.plan.focus, 24)}] " if loop.parent else ""
