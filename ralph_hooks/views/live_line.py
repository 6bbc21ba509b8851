"""The line at the bottom of a terminal that is redrawn while a run goes on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.live import Live
from rich.text import Text


class LiveLine:
    def __init__(self) -> None:
        self._live = Live(auto_refresh=False, transient=True, redirect_stdout=False)

    @contextmanager
    def shown(self) -> Iterator[None]:
        with self._live:
            yield

    def update(self, line: str) -> None:
        with suppress(OSError):
            self._live.update(Text(line, style="bold", no_wrap=True, overflow="ellipsis"), refresh=True)

    def print_above(self, text: str, colour: str) -> None:
        self._live.console.print(text, style=colour, markup=False, highlight=False, emoji=False, soft_wrap=True)
