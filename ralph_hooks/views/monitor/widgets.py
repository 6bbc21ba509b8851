"""The two parts of the monitor that are drawn for the room that they have."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text
from textual.widgets import DataTable, Static

from ralph_hooks.reports.history import COLUMNS, NUMERIC, Row
from ralph_hooks.views import styled
from ralph_hooks.views.monitor import metric_panel, plan_panel
from ralph_hooks.views.monitor.feed import Feed


class Plan(Static):
    """The list of tasks, or the chart of a number."""

    feed: Feed | None = None

    def on_resize(self) -> None:
        self.draw()

    def draw(self) -> None:
        if self.feed and self.feed.loop.settings.measure:
            self.border_title = Text(metric_panel.title(self.feed.loop))
            self.update(metric_panel.draw(self.feed, self.size.width, self.size.height), layout=False)
        elif self.feed:
            self.border_title = plan_panel.title(self.feed)
            self.update(plan_panel.draw(self.feed, self.size.width, self.size.height), layout=False)


class Timeline(DataTable[Text]):
    """The table of iterations. The cursor keeps to the newest iteration until a person moves it."""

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
        """Add the rows that are missing, or all of them if the columns have to change."""
        follows_newest = self.cursor_row >= self.row_count - 1
        cursor = len(self._cells) - 1 if follows_newest else self.cursor_row
        widths = self._column_widths()
        if widths != self._widths:
            self._widths = widths
            self.clear(columns=True)
            for name, width in zip(COLUMNS, widths, strict=False):
                self.add_column(Text(name, justify="right" if name in NUMERIC else "left"), width=width)
        for *cells, task in self._cells[self.row_count :]:
            if len(widths) == len(COLUMNS):
                task = task.copy()
                task.truncate(widths[-1], overflow="ellipsis")
                cells.append(task)
            self.add_row(*cells)
        self.move_cursor(row=max(cursor, 0))

    def _column_widths(self) -> list[int]:
        """Measure the columns. The last, the task, gets the room that is left, and is dropped if that is too little."""
        widths = []
        for index, name in enumerate(COLUMNS):
            widths.append(max([len(name), *(row[index].cell_len for row in self._cells)]))
        task_width = widths.pop()
        room = self.size.width - sum(widths) - 2 * len(COLUMNS) - 1  # less the padding and the scroll bar
        has_tasks = any(row[-1] for row in self._cells)
        if has_tasks and room >= len("Task"):
            widths.append(min(task_width, room))
        return widths
