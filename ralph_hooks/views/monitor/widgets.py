"""The two parts of the monitor that are drawn for the room that they have."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text
from textual.widgets import DataTable, Static

from ralph_hooks.views import styled
from ralph_hooks.views.history import Row
from ralph_hooks.views.monitor import panels
from ralph_hooks.views.monitor.feed import Feed


class Plan(Static):
    """Drawn for the room that it has."""

    feed: Feed | None = None

    def on_resize(self) -> None:
        self.draw()

    def draw(self) -> None:
        if self.feed:
            self.border_title = "Workers" if self.feed.past.workers else "Plan" if self.feed.tasks else "Checks"
            self.update(panels.plan(self.feed, *self.size), layout=False)


class Timeline(DataTable[Text]):
    """The cursor keeps to the newest iteration until a person moves it."""

    _cells: Sequence[list[Text]] = ()
    _widths: Sequence[int] = ()

    def forget(self) -> None:
        self._cells = ()
        self.clear()

    def show(self, rows: Sequence[Row]) -> None:
        if new := rows[len(self._cells) :]:
            self._cells = [*self._cells, *map(styled.cells, new)]
            self._fill()

    def on_resize(self) -> None:
        self._fill()

    def _fill(self) -> None:
        last = len(self._cells) - 1
        cursor = self.cursor_row if self.cursor_row < self.row_count - 1 else last
        *widths, task = (
            max([len(name), *(row[n].cell_len for row in self._cells)]) for n, name in enumerate(styled.COLUMNS)
        )
        room = self.size.width - sum(widths) - 2 * len(styled.COLUMNS) - 1  # less the padding and the scroll bar
        if room >= len("Task") and any(row[-1] for row in self._cells):
            widths.append(min(task, room))
        if widths != self._widths:
            self._widths = widths
            self.clear(columns=True)
            for name, width in zip(styled.COLUMNS, widths, strict=False):
                self.add_column(Text(name, justify="right" if name in styled.NUMERIC else "left"), width=width)
        for row in self._cells[self.row_count :]:
            task_cell = row[-1].copy()
            task_cell.truncate(widths[-1], overflow="ellipsis")
            self.add_row(*[*row[:-1], task_cell][: len(widths)])
        self.move_cursor(row=max(cursor, 0))
