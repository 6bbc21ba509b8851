"""What `ralph run` shows: a live line at a terminal, plain lines when piped, or JSON."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

import click

from ralph_hooks.core import lifecycle, messages
from ralph_hooks.core.model import EXIT_CODES, Event, Loop
from ralph_hooks.core.text import duration, one_line, visible
from ralph_hooks.views import keyboard

if TYPE_CHECKING:
    from rich.live import Live

    from ralph_hooks.views.notify import Notifier

LONG_WAIT = 300
_COLOURS = {"refused": "yellow", "warning": "yellow", "parked": "yellow", "breaker": "yellow", "tests": "yellow",
            "task": "green", "wait": "cyan"}  # fmt: skip


def exit_code(loop: Loop) -> int:
    return EXIT_CODES.get(loop.state, 1)


class Console:
    def __init__(self, live_output: bool, as_json: bool, notifier: Notifier | None) -> None:
        self.live_output, self.as_json, self.notifier = live_output and not as_json, as_json, notifier
        self._at_terminal = sys.stdout.isatty() and not as_json and os.environ.get("TERM") != "dumb"
        self._stack, self._unfinished_line = ExitStack(), ""
        self._live: Live | None = None
        self._keys = keyboard.Keyboard()
        self._waits = 0.0  # until when some loop of the run is waiting

    @contextmanager
    def shown(self) -> Iterator[Console]:
        try:
            with self._stack:
                yield self
        finally:
            self._live = None

    def _print(self, text: str, colour: str = "") -> None:
        with suppress(OSError):  # a closed pipe or terminal is no reason to stop the night's work
            if self._live:
                self._live.console.print(text, style=colour, markup=False, highlight=False, emoji=False, soft_wrap=True)
            else:
                click.echo(click.style(text, fg=colour) if colour and not os.environ.get("NO_COLOR") else text)

    def event(self, loop: Loop, event: Event, text: str) -> None:
        if event.kind == "wait":
            left = loop.wake_at - time.time()
            text += (
                f". Waiting {duration(max(left, 0))}, until {time.strftime('%H:%M:%S', time.localtime(loop.wake_at))}."
            )
            if self.notifier and left >= LONG_WAIT:
                self.notifier.send("Ralph is waiting", text)
        if self.as_json:
            from ralph_hooks.views.output import RunEvent

            number = loop.finished + (event.kind == "begin")
            self._print(RunEvent.model_construct(event=event.kind, loop=loop.id, iteration=number, text=text).as_json())
        elif event.kind != "begin" or self.live_output or not self._at_terminal:
            self._print(visible(text), _COLOURS.get(event.kind, ""))

    def stream(self, text: str) -> None:
        if self.live_output:
            whole, newline, self._unfinished_line = (self._unfinished_line + text).rpartition("\n")
            if newline:
                self._print(visible(whole))
            if len(self._unfinished_line) > 2000:
                self.stream("\n")

    def refresh(self, loop: Loop, doing: str) -> None:
        now = time.time()
        self._waits = loop.wake_at or self._waits
        if not self._at_terminal or loop.parent:
            return
        from rich.text import Text

        if not self._live:
            self._start_live()
        assert self._live
        if self._waits > now and not doing:
            key = "; any key tries now" if self._keys.is_open else ""
            doing = f"waiting {duration(round(self._waits - now))}{key}"
        spent = messages.spent(loop.tokens, loop.cost_usd, round(lifecycle.add_time(loop, now).seconds))
        plan = f"{loop.plan.done}/{loop.plan.total} tasks" if loop.settings.plan else ""
        line = " · ".join(filter(None, [messages.position(loop), plan, spent, one_line(doing)]))
        with suppress(OSError):
            self._live.update(Text(line, style="bold", no_wrap=True, overflow="ellipsis"), refresh=True)

    def _start_live(self) -> None:
        from rich.live import Live

        self._stack.enter_context(suppress(OSError))
        self._live = self._stack.enter_context(Live(auto_refresh=False, transient=True, redirect_stdout=False))
        self._stack.enter_context(self._keys.opened())

    def key_pressed(self) -> bool:
        return self._keys.pressed()

    def finish(self, loop: Loop, workers: list[Loop]) -> int:
        """Give the ending and what to do next, and return the exit code."""
        if self.as_json:
            from ralph_hooks.views.output import RunEnd

            self._print(RunEnd.of(loop, workers).model_copy(update={"exit_code": exit_code(loop)}).as_json())
        else:
            self._print(f"\n{messages.ending(loop)}", "green" if loop.state == "done" else "yellow")
            self._print(f"Spent:   {messages.spent(loop.tokens, loop.cost_usd, loop.seconds)}")
            self._print("Inspect: ralph report, ralph diff, ralph logs")
            if loop.state != "done":
                self._print(f"Resume:  ralph resume {loop.id}")
            if loop.base:
                self._print(f"Undo:    ralph rollback 0 --loop {loop.id}")
        if self.notifier:
            self.notifier.send(f"Ralph: {loop.state}", loop.reason)
            self.notifier.close()
        return exit_code(loop)
