"""The screen, as a run sees it. A run never waits for it: it may be stopped by Ctrl+S, or be a pipe that is full."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

from ralph_hooks.core.model import Event, Loop
from ralph_hooks.system.crashes import describe

BACKLOG_SIZE = 4_000_000  # characters of the agent's output that may wait for the screen
_OVERHEAD = 200  # what each waiting item counts for, besides its text
_LEFT_OUT = "\n[The screen fell behind, so some output is left out. `ralph logs N` has all of iteration N.]\n"


class Display(Protocol):
    def event(self, loop: Loop, event: Event, text: str) -> None:
        """Show an event. Besides the stored kinds there is `detail`, for --verbose."""

    def stream(self, text: str) -> None:
        """Show a piece of the agent's output."""

    def refresh(self, loop: Loop, doing: str) -> None:
        """Bring the live line up to date. It is called several times a second."""

    def key_pressed(self) -> bool:
        """Say whether a key has been pressed, without waiting for one."""


class _Item(NamedTuple):
    show: Callable[[], None]
    size: int = 0


class BufferedDisplay:
    """Drives a display from a thread of its own. While that is stuck, events are kept and output may be dropped."""

    def __init__(self, display: Display) -> None:
        self._display = display
        self._changed = threading.Condition()
        self._backlog: deque[_Item] = deque()
        self._backlog_size = 0
        self._refreshes: dict[str, _Item] = {}  # only the latest for each loop
        self._is_dropping = False
        self._is_closed = False
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def event(self, loop: Loop, event: Event, text: str) -> None:
        with self._changed:
            self._add(_Item(partial(self._display.event, loop, event, text)))

    def stream(self, text: str) -> None:
        with self._changed:
            if self._is_dropping:
                return
            if self._backlog_size > BACKLOG_SIZE:
                self._is_dropping = True
                text = _LEFT_OUT
            self._add(_Item(partial(self._display.stream, text), len(text) + _OVERHEAD))

    def refresh(self, loop: Loop, doing: str) -> None:
        with self._changed:
            self._refreshes[loop.id] = _Item(partial(self._display.refresh, loop, doing))
            self._changed.notify()

    def key_pressed(self) -> bool:
        return self._display.key_pressed()

    def close(self) -> None:
        """Wait until everything has been shown."""
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        self._thread.join()

    def _add(self, item: _Item) -> None:
        self._backlog.append(item)
        self._backlog_size += item.size
        self._changed.notify()

    def _work(self) -> None:
        while item := self._next():
            try:
                item.show()
            except Exception as error:  # a fault in the display is no reason to stop the night's work
                describe(error)

    def _next(self) -> _Item | None:
        with self._changed:
            self._changed.wait_for(lambda: self._backlog or self._refreshes or self._is_closed)
            if self._refreshes and not self._is_closed:
                return self._refreshes.popitem()[1]
            if not self._backlog:
                return None
            item = self._backlog.popleft()
            self._backlog_size -= item.size
            if not self._backlog_size:
                self._is_dropping = False
            return item
