"""What opens on top of the monitor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import DataTable, Footer, Input, Static

from ralph_hooks.core.model import Loop
from ralph_hooks.views.monitor import panels


class Reader(ModalScreen[None]):
    """Shows a long text."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss", "Back")]

    def __init__(self, title: str, text: Text) -> None:
        super().__init__()
        self._heading = title
        self._text = text

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="panel") as panel:
            panel.border_title = Text(self._heading)
            yield Static(self._text)
        yield Footer()


class Confirm(ModalScreen[bool]):
    """Asks whether to cancel the loop."""

    BINDINGS: ClassVar[list[BindingType]] = [("y", "dismiss(True)", "Yes"), ("n,escape,q", "dismiss(False)", "No")]

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Cancel this loop?"
            dialog.border_subtitle = "y yes · n no"
            yield Static("Its work is kept, and it can be resumed.")


class Steer(ModalScreen[str]):
    """Asks for a note for the next iteration."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss('')", "Back")]

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "A note for the next iteration"
            dialog.border_subtitle = "enter send · esc back"
            yield Input(compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())


class Switch(ModalScreen[str]):
    """Asks which loop to watch, and gives its id."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape,q", "dismiss('')", "Back")]

    def __init__(self, loops: Sequence[Loop]) -> None:
        super().__init__()
        self._loops = loops

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Loops"
            dialog.border_subtitle = "enter watch · esc back"
            yield DataTable[Text](show_header=False, cursor_type="row")

    def on_mount(self) -> None:
        self.query_one(DataTable).add_columns("State", "Loop", "Iterations", "Task")
        self.query_one(DataTable).add_rows(map(panels.choice, self._loops))

    def on_data_table_row_selected(self, event: DataTable.RowSelected) -> None:
        event.stop()
        self.dismiss(self._loops[event.cursor_row].id)
