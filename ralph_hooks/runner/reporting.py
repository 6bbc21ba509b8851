"""Passes what happens in a run on to the screen and the run's files. Workers call it from their own threads."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from ralph_hooks.core.model import Event, Loop
from ralph_hooks.core.text import one_line
from ralph_hooks.runner.files import RunFiles
from ralph_hooks.store import Store


class Display(Protocol):
    def event(self, loop: Loop, event: Event, text: str) -> None:
        """Besides the stored kinds of event, `detail` is for --verbose."""

    def stream(self, text: str) -> None: ...

    def refresh(self, loop: Loop, doing: str) -> None:
        """Called several times a second while the loop works or waits."""

    def key_pressed(self) -> bool: ...


class Reporter:
    def __init__(self, project: Path, display: Display) -> None:
        self.files, self.display = RunFiles(project), display
        self._lock = threading.RLock()
        self._open_line = ""  # the loop whose streamed text has not ended its line

    def tell(self, loop: Loop, events: Iterable[Event]) -> None:
        with self._lock:
            for event in events:
                if event.kind != "end" and not (loop.parent and event.kind == "parked"):  # the run tells those itself
                    self._end_line()
                    self.display.event(loop, event, _prefix(loop) + event.text)
                self.files.log(_prefix(loop) + event.text)

    def activity(self, loop: Loop, kind: str, text: str) -> None:
        with self._lock:
            if kind == "tool" or self._open_line != loop.id:
                self._end_line()
            text = f"> {one_line(text, 500)}\n" if kind == "tool" else text
            if prefix := _prefix(loop):
                text = ("" if self._open_line else prefix) + text[:-1].replace("\n", f"\n{prefix}") + text[-1:]
            self._stream(text)
            self._open_line = "" if text.endswith("\n") else loop.id

    def _end_line(self) -> None:
        if self._open_line:
            self._stream("\n")
        self._open_line = ""

    def _stream(self, text: str) -> None:
        self.files.live(text)
        self.display.stream(text)

    def refresh(self, loop: Loop, doing: str = "") -> None:
        with self._lock:
            self.display.refresh(loop, doing)

    def status(self, store: Store, loop: Loop) -> None:
        with self._lock:
            self.files.status(store, (store.find(loop.parent) if loop.parent else None) or loop)

    def iteration_log(self, loop: Loop) -> Path | None:
        with self._lock:
            return self.files.iteration_log(loop)


def _prefix(loop: Loop) -> str:
    return f"[{one_line(loop.plan.focus, 24)}] " if loop.parent else ""
