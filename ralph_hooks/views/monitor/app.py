"""The monitor's layout, its keys and its polling."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import ClassVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.widgets import Footer, Static

from ralph_hooks import engine
from ralph_hooks.core.text import visible
from ralph_hooks.reports import history
from ralph_hooks.store import Store
from ralph_hooks.system.crashes import describe
from ralph_hooks.views import styled
from ralph_hooks.views.monitor import limits_panel, metric_panel, panels, screens
from ralph_hooks.views.monitor.feed import Feed
from ralph_hooks.views.monitor.resuming import resume
from ralph_hooks.views.monitor.widgets import Plan, Timeline

POLL = 0.5
_DIFF_SIZE = 100_000
_LOOP_ACTIONS = ("pause", "resume", "cancel", "steer", "diff", "events", "loops")


class Monitor(App[Exception]):
    CSS_PATH = "monitor.tcss"
    TITLE = "Ralph"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "DataTable, Input, VerticalScroll"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (120, "wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("p", "pause", "Pause"),
        Binding("r", "resume", "Resume"),
        Binding("c", "cancel", "Cancel"),
        Binding("s", "steer", "Steer"),
        Binding("d", "diff", "Diff"),
        Binding("e", "events", "Events"),
        Binding("l", "loops", "Loops"),
        Binding("q,ctrl+c", "quit", "Quit"),
    ]

    def __init__(self, store: Store, project: Path, loop_id: str = "") -> None:
        super().__init__(ansi_color=True)  # said here too, or NO_COLOR gives black on black
        self.theme = "ansi-dark"  # the terminal's own colours; the style sheet uses none that needs a dark one
        self.store = store
        self.project = project
        self.pinned = loop_id  # blank: follow the project's latest loop
        self.feed: Feed | None = None
        self._revision = -1  # of the store, when it was last read
        self._drawn_second = 0
        self._limit_rows = 0
        self._head = Static(id="head")
        self._plan = Plan(id="plan", classes="panel")
        self._limits = Static(id="limits", classes="panel")
        self._timeline = Timeline(classes="panel", cursor_type="row")
        self._output = Static()
        self._output_pane = VerticalScroll(self._output, id="output", classes="panel")

    def compose(self) -> ComposeResult:
        yield self._head
        with Container(id="body"):
            yield Container(self._plan, self._limits, id="side")
            yield Container(self._timeline, self._output_pane, id="main")
        yield Footer()

    def on_mount(self) -> None:
        self._limits.border_title = "Limits"
        self._timeline.border_title = "Iterations"
        self._output_pane.anchor()
        self.poll()
        self.set_interval(POLL, self.poll)

    def poll(self) -> None:
        """Redraw whatever has changed. While nothing happens, this is one pragma and one look at the live log."""
        now = time.time()
        try:
            changed = self._read_if_changed(now)
        except Exception as error:  # the command line explains it in a sentence
            self.exit(error)
            return
        feed = self.feed
        if not feed:
            return
        clocks_moved = feed.loop.active and int(now) != self._drawn_second
        if changed or clocks_moved:
            self._drawn_second = int(now)
            self._draw_clocks(feed, now, layout=changed)
        if feed.read_output() or changed:
            self._draw_output(feed)

    def _read_if_changed(self, now: float) -> bool:
        revision = self.store.revision()
        if revision == self._revision and not (self.feed and self.feed.is_stale(now)):
            return False
        self._revision = revision
        self._read()
        return True

    def _read(self) -> None:
        loop = self.store.find(self.pinned) or next(iter(self.store.loops(self.project, 1)), None)
        if self.feed and loop and loop.id == self.feed.loop.id:
            self.feed.read()
        else:
            self.feed = Feed(self.store, loop) if loop else None
            self._plan.feed = self.feed
            self._timeline.forget()
        self.set_class(not self.feed, "empty")
        self.refresh_bindings()
        if not self.feed:
            self._head.update(styled.sentence("No loop has run here yet. Start one with `ralph run` or `/ralph:loop`."))
            return
        self._plan.draw()
        self._timeline.show(self.feed.past.rows)

    def _draw_clocks(self, feed: Feed, now: float, layout: bool) -> None:
        """Draw the parts that change as time passes, and share the side's height between them."""
        if layout or feed.loop.state == "waiting":
            self._head.update(panels.header(feed.loop, now), layout=layout)
        limits = limits_panel.draw(feed, now)
        self._limits.update(limits, layout=layout or limits.row_count != self._limit_rows)  # a wait adds a row
        self._limit_rows = limits.row_count
        working = sum(worker.active for worker in feed.past.workers)
        least = 1 + max(limits.row_count, min(working + 2, 8))
        self._plan.styles.min_height = least
        wanted = metric_panel.TALLEST if feed.loop.settings.measure else len(feed.tasks or feed.loop.checks) + 2
        self._plan.styles.max_height = max(least, wanted)

    def _draw_output(self, feed: Feed) -> None:
        if feed.output:
            self._output_pane.border_title = "Agent"
            self._output.update(panels.output(feed))
        else:
            self._output_pane.border_title = "Events"
            self._output.update(panels.events(feed))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Tell the footer which keys can do something now."""
        if not self.feed:
            return action not in _LOOP_ACTIONS
        loop = self.feed.loop
        possible = {
            "pause": loop.active and not loop.pause_requested,
            "resume": not loop.active and loop.state != "done" and not loop.parent,
            "cancel": loop.active,
            "steer": loop.state != "done",
            "diff": bool(self.feed.past.rows),
        }
        return possible.get(action, True)

    def _attempt(self, work: Awaitable[object], success: str = "") -> None:
        """Do some work in the background, and show how it went."""

        async def attempt() -> None:
            try:
                await work
            except Exception as error:
                self.notify(visible(describe(error)), severity="error", timeout=12, markup=False)
            else:
                if success:
                    self.notify(success, timeout=3, markup=False)

        self.run_worker(attempt())

    def _ask(self, request: Callable[[Store], object], success: str = "") -> None:
        """Ask the engine for something, in a thread, since it may have to wait for a lock or a process."""

        def ask() -> None:
            with Store(self.store.home) as store:
                request(store)

        self._attempt(asyncio.to_thread(ask), success)

    @property
    def _shown(self) -> Feed:
        assert self.feed  # check_action holds the keys back until there is one
        return self.feed

    def action_pause(self) -> None:
        loop = self._shown.loop
        self._ask(lambda store: engine.pause(store, loop.id))

    def action_resume(self) -> None:
        self._attempt(resume(self.store, self._shown.loop), "Resumed. It goes on if you quit.")

    def action_cancel(self) -> None:
        loop = self._shown.loop  # not whichever is on screen by the time of the answer

        def answered(yes: bool | None) -> None:
            if yes:
                self._ask(lambda store: engine.cancel(store, loop.id))

        self.push_screen(screens.Confirm(), answered)

    def action_steer(self) -> None:
        loop = self._shown.loop

        def answered(note: str | None) -> None:
            if note:
                self._ask(lambda store: engine.steer(store, loop.id, note), "The next iteration gets your note.")

        self.push_screen(screens.Steer(), answered)

    def action_diff(self) -> None:
        row = self._shown.past.rows[self._timeline.cursor_row]

        async def open_it() -> None:
            diff = await asyncio.to_thread(history.diff, self.store.home, row, _DIFF_SIZE)
            self.push_screen(screens.Reader(f"Iteration {row.number}", panels.iteration(row, diff)))

        self._attempt(open_it())

    def on_data_table_row_selected(self) -> None:
        self.action_diff()

    def action_events(self) -> None:
        self.push_screen(screens.Reader("Events", panels.ending_and_events(self._shown)))

    def action_loops(self) -> None:
        loops = {loop.id: loop for loop in self.store.loops(self.project, 100)}
        loops |= {loop.id: loop for loop in self.store.active() if not loop.parent}

        def chosen(loop_id: str | None) -> None:
            if loop_id:
                self.pinned = loop_id
                self._revision = -1
                self.poll()

        active_first = sorted(loops.values(), key=lambda loop: not loop.active)
        self.push_screen(screens.Switch(active_first), chosen)
