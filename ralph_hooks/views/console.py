"""What `ralph run` shows: a live line at a terminal, plain lines when piped, or JSON."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

import click

from ralph_hooks.core import lifecycle, messages
from ralph_hooks.core.model import EXIT_CODES, Event, Loop
from ralph_hooks.core.text import duration, one_line, visible
from ralph_hooks.reports import labels
from ralph_hooks.views import keyboard, live_line, notify, output

LONG_WAIT = 300  # seconds; a wait this long is worth a notice
_LONGEST_LINE = 2000  # characters of the agent's output that are held back for a newline
_COLOURS = {
    "refused": "yellow",
    "warning": "yellow",
    "spending": "yellow",
    "parked": "yellow",
    "breaker": "yellow",
    "tests": "yellow",
    "task": "green",
    "wait": "cyan",
}


class Publication(NamedTuple):
    """How --pr went."""

    url: str  # blank if it failed
    sentence: str


def exit_code(loop: Loop) -> int:
    return EXIT_CODES.get(loop.state, 1)


class Console:
    """The display that the runner reports to."""

    def __init__(self, live_output: bool, as_json: bool, notifier: notify.Notifier | None) -> None:
        self.live_output = live_output and not as_json
        self.as_json = as_json
        self.notifier = notifier
        self._at_terminal = os.isatty(1) and not as_json and os.environ.get("TERM") != "dumb"
        self._cleanup = ExitStack()
        self._unfinished_line = ""
        self._live_line: live_line.LiveLine | None = None
        self._keyboard = keyboard.Keyboard()
        self._waiting_until = 0.0  # of whichever loop of the run waited last

    @contextmanager
    def shown(self) -> Iterator[Console]:
        """Give the terminal back as it was when the block ends."""
        try:
            with self._cleanup:
                yield self
        finally:
            self._live_line = None

    def event(self, loop: Loop, event: Event, text: str) -> None:
        """Show something that has happened."""
        if event.kind == "wait":
            text = self._announce_wait(loop, text)
        begins = event.kind == "begin"
        if self.as_json:
            iteration = loop.finished + 1 if begins else loop.finished
            line = output.RunEvent.model_construct(event=event.kind, loop=loop.id, iteration=iteration, text=text)
            self._print(line.as_json())
            return
        live_line_says_it = begins and self._at_terminal and not self.live_output
        if not live_line_says_it:
            self._print(visible(text), _COLOURS.get(event.kind, ""))

    def stream(self, text: str) -> None:
        """Show the agent's output, in whole lines, if --live asks for it."""
        if not self.live_output:
            return
        whole_lines, newline, self._unfinished_line = (self._unfinished_line + text).rpartition("\n")
        if newline:
            self._print(visible(whole_lines.removesuffix("\r")))
        if len(self._unfinished_line) > _LONGEST_LINE:
            self.stream("\n")

    def refresh(self, loop: Loop, doing: str) -> None:
        """Redraw the live line."""
        now = time.time()
        if loop.wake_at:
            self._waiting_until = loop.wake_at
        if not self._at_terminal or loop.parent:
            return
        line = self._live_line or self._open_live_line()
        if self._waiting_until > now and not doing:
            doing = f"waiting {duration(round(self._waiting_until - now))}"
            if self._keyboard.is_open:
                doing += "; any key tries now"
        line.update(_progress(loop, doing, now))

    def key_pressed(self) -> bool:
        return self._keyboard.pressed()

    def finish(self, loop: Loop, workers: list[Loop], publication: Publication | None = None) -> int:
        """Show the ending and what to do next, and return the exit code."""
        code = exit_code(loop)
        if publication and not publication.url and loop.state == "done":
            code = 1
        if self.as_json:
            url = publication.url if publication else ""
            end = output.RunEnd.of(loop, workers).model_copy(update={"exit_code": code, "pull_request": url or None})
            self._print(end.as_json())
        else:
            self._print_ending(loop, publication)
        if self.notifier:
            self.notifier.send(f"Ralph: {labels.state(loop).text}", _notice(loop, publication))
            self.notifier.close()
        return code

    def _print_ending(self, loop: Loop, publication: Publication | None) -> None:
        self._print(f"\n{messages.ending(loop)}", "green" if loop.proof == "proved" else "yellow")
        self._print(f"Spent:   {messages.spent(loop.tokens, loop.cost_usd, loop.seconds)}")
        if loop.branch:
            self._print(f"Branch:  {loop.branch}")
        self._print("Inspect: ralph report, ralph diff, ralph logs")
        if loop.pending:
            self._print(f"Approve: ralph approve --loop {loop.id}")
        if loop.state != "done":
            self._print(f"Resume:  {visible(labels.resume(loop))}")
        if publication and publication.url:
            self._print(f"Review:  {visible(publication.url)}")
        elif loop.branch:
            self._print(f"Publish: ralph pr {loop.id}")
        if loop.base:
            self._print(f"Undo:    ralph rollback 0 --loop {loop.id}")

    def _announce_wait(self, loop: Loop, why: str) -> str:
        """Say how long a wait is, and send a notice of a long one."""
        left = max(loop.wake_at - time.time(), 0)
        until = time.strftime("%H:%M:%S", time.localtime(loop.wake_at))
        text = f"{why}. Waiting {duration(left)}, until {until}."
        if self.notifier and left >= LONG_WAIT:
            self.notifier.send("Ralph is waiting", text)
        return text

    def _open_live_line(self) -> live_line.LiveLine:
        line = live_line.LiveLine()
        self._cleanup.enter_context(suppress(OSError))  # the terminal may be gone when the line is taken down
        self._cleanup.enter_context(line.shown())
        self._live_line = line
        self._cleanup.enter_context(self._keyboard.opened())
        return line

    def _print(self, text: str, colour: str = "") -> None:
        try:
            if self._live_line:
                self._live_line.print_above(text, colour)
            elif colour and not os.environ.get("NO_COLOR"):
                click.secho(text, fg=colour)
            else:
                click.echo(text)
        except OSError:
            # A closed pipe or terminal is no reason to stop the night's work, or to fail Python's last flush.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _notice(loop: Loop, publication: Publication | None) -> str:
    sentences = [loop.reason, *messages.task_grades(loop), *messages.changed_expectations(loop)]
    if publication:
        sentences.append(publication.sentence)
    return " ".join(sentences)


def _progress(loop: Loop, doing: str, now: float) -> str:
    parts = [messages.position(loop)]
    if loop.settings.plan:
        parts.append(f"{loop.plan.done}/{loop.plan.total} tasks")
    seconds = round(lifecycle.add_time(loop, now).seconds)
    parts.append(messages.spent(loop.tokens, loop.cost_usd, seconds))
    if doing.strip():
        parts.append(one_line(doing))
    return " · ".join(parts)
