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
from ralph_hooks.store import Store
from ralph_hooks.system.crashes import describe
from ralph_hooks.views import history, styled
from ralph_hooks.views.monitor import panels, screens
from ralph_hooks.views.monitor.feed import Feed
from ralph_hooks.views.monitor.resuming import resume
from ralph_hooks.views.monitor.widgets import Plan, Timeline

POLL = 0.5
_DIFF_SIZE = 100_000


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
        self.store, self.project, self.pinned = store, project, loop_id
        self.feed: Feed | None = None
        self._revision, self._drawn_at = -1, 0
        self._head, self._plan = Static(id="head"), Plan(id="plan", classes="panel")
        self._limits, self._output = Static(id="limits", classes="panel"), Static()
        self._timeline = Timeline(classes="panel", cursor_type="row")
        self._pane = VerticalScroll(self._output, id="output", classes="panel")

    def compose(self) -> ComposeResult:
        yield self._head
        side, main = Container(self._plan, self._limits, id="side"), Container(self._timeline, self._pane, id="main")
        yield Container(side, main, id="body")
        yield Footer()

    def on_mount(self) -> None:
        self._limits.border_title, self._timeline.border_title = "Limits", "Iterations"
        self._pane.anchor()
        self.poll()
        self.set_interval(POLL, self.poll)

    def poll(self) -> None:
        """While nothing happens, this is one pragma and one look at the live log."""
        now = time.time()
        try:
            revision = self.store.revision()
            if changed := revision != self._revision or bool(self.feed and self.feed.is_stale(now)):
                self._revision = revision
                self._read()
        except Exception as error:  # the command line explains it in a sentence
            self.exit(error)
            return
        if not (feed := self.feed):
            return
        if changed or (feed.loop.active and int(now) != self._drawn_at):
            self._drawn_at = int(now)
            self._draw_clocks(feed, now, layout=changed)
        if feed.read_output() or changed:
            self._pane.border_title = "Agent" if feed.output else "Events"
            self._output.update(panels.output(feed) if feed.output else panels.events(feed))

    def _read(self) -> None:
        latest = self.store.find(self.pinned) or next(iter(self.store.loops(self.project, 1)), None)
        if self.feed and latest and latest.id == self.feed.loop.id:
            self.feed.read()
        else:
            self.feed = self._plan.feed = Feed(self.store, latest) if latest else None
            self._timeline.forget()
        self.set_class(not self.feed, "empty")
        self.refresh_bindings()
        if not self.feed:
            self._head.update(styled.sentence("No loop has run here yet. Start one with `ralph run` or `/ralph:loop`."))
            return
        self._plan.draw()
        self._timeline.show(self.feed.past.rows)

    def _draw_clocks(self, feed: Feed, now: float, layout: bool) -> None:
        if layout or feed.loop.state == "waiting":
            self._head.update(panels.header(feed.loop, now), layout=layout)
        limits = panels.limits(feed, now)
        self._limits.update(limits, layout=layout)
        working = sum(worker.active for worker in feed.past.workers)
        self._plan.styles.min_height = least = 1 + max(limits.row_count, min(working + 2, 8))
        self._plan.styles.max_height = max(least, len(feed.tasks or feed.loop.checks) + 2)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """The footer offers only what can be done now."""
        loop = self.feed.loop if self.feed else None
        possible = {
            "pause": loop and loop.active and not loop.pause_requested,
            "resume": loop and not loop.active and loop.state != "done" and not loop.parent,
            "cancel": loop and loop.active,
            "steer": loop and loop.state != "done",
            "diff": self.feed and self.feed.past.rows,
            "events": loop,
            "loops": loop,
        }
        return bool(possible.get(action, True))

    def _attempt(self, work: Awaitable[object], success: str = "") -> None:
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
        """In a thread, since the engine may have to wait for a lock or a process."""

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
            self.push_screen(screens.Reader(f"Iteration {row.number}", panels.iteration(row, *diff)))

        self._attempt(open_it())

    def on_data_table_row_selected(self) -> None:
        self.action_diff()

    def action_events(self) -> None:
        self.push_screen(screens.Reader("Events", panels.story(self._shown)))

    def action_loops(self) -> None:
        loops = {loop.id: loop for loop in self.store.loops(self.project, 100)}
        loops |= {loop.id: loop for loop in self.store.active() if not loop.parent}

        def chosen(loop_id: str | None) -> None:
            if loop_id:
                self.pinned, self._revision = loop_id, -1
                self.poll()

        self.push_screen(screens.Switch(sorted(loops.values(), key=lambda loop: not loop.active)), chosen)
