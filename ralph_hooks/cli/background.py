"""Running a loop in the background, for --detach and --monitor.

The command starts itself again as a child that no terminal can end. The parent stays until the loop is under way, to
put the child's questions to the user and to show why it did not start. They talk through files in a temporary folder.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click

from ralph_hooks.core.model import Event, Loop
from ralph_hooks.store import Store
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.views import console

RALPH = [sys.executable, "-I", "-m", "ralph_hooks"]
_FOLDER_VARIABLE = "RALPH_BACKGROUND_FOLDER"  # set only for the child
_POLL = 0.05

_APART: dict[str, Any]
if sys.platform == "win32":
    # A hidden console of its own, so that closing the user's does not end it.
    _APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    _APART = {"start_new_session": True}


class NotStarted(NamedTuple):
    """The child has quit, and what it printed has been shown."""

    exit_code: int


class Started(NamedTuple):
    loop: Loop
    events: list[Event]  # so far, such as the start line and the warnings


def launch(store: Store, ask: Callable[[list[str]], bool] | None) -> Started | NotStarted:
    """Start this same command in the background, and wait until its loop calls an agent or begins a wait."""
    with tempfile.TemporaryDirectory(prefix="ralph-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        with (folder / "output").open("wb") as output, (folder / "errors").open("wb") as errors:
            child = subprocess.Popen(
                [*RALPH, *sys.argv[1:]],
                env={**os.environ, _FOLDER_VARIABLE: name},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=errors,
                **_APART,
            )
        try:
            started = _wait_for_start(child, folder, ask)
        except BaseException:  # such as Ctrl+C, by which the user means the run too
            child.terminate()
            child.communicate()
            raise
        if started and (loop := store.find(started["loop"])):
            return Started(loop, [Event(kind, text) for kind, text in started["events"]])
        click.echo((folder / "output").read_bytes(), nl=False)
        click.echo((folder / "errors").read_bytes(), nl=False, err=True)
        return NotStarted(child.wait())


def _wait_for_start(child: subprocess.Popen[bytes], folder: Path, ask: Callable[[list[str]], bool] | None) -> Any:
    """Return the child's word that it has started, or None if it quits first."""
    assert child.stdin
    while True:
        has_quit = child.poll() is not None
        if started := read_if_present(folder / "started"):
            return json.loads(started)
        if has_quit:
            return None
        if question := read_if_present(folder / "question"):
            (folder / "question").unlink()
            is_approved = ask is not None and ask(json.loads(question))
            child.stdin.write(b"yes\n" if is_approved else b"no\n")
            child.stdin.flush()
        time.sleep(_POLL)


def parents_folder() -> Path | None:
    """In the child, return the folder that the parent reads. Call it once: it hides the folder from the agent."""
    name = os.environ.pop(_FOLDER_VARIABLE, "")
    return Path(name) if name else None


class Child:
    """The child's display. Until the loop is under way it passes everything on, and then it tells the parent."""

    def __init__(self, folder: Path, display: console.Console) -> None:
        self.folder = folder
        self.display = display
        self.events: list[tuple[str, str]] = []
        self.has_started = False

    def ask(self, items: list[str]) -> bool:
        write_atomic(self.folder / "question", json.dumps(items).encode())
        return sys.stdin.readline() == "yes\n"

    def event(self, loop: Loop, event: Event, text: str) -> None:
        self.display.event(loop, event, text)
        if self.has_started:
            return
        if event.kind != "begin":
            self.events.append((event.kind, text))
        if event.kind in ("begin", "wait"):
            self._tell_parent(loop.parent or loop.id)

    def _tell_parent(self, loop_id: str) -> None:
        self.has_started = True
        with open(os.devnull, "wb") as nowhere:  # the logs in the project have it all from here on
            for stream in (sys.stdout, sys.stderr):
                os.dup2(nowhere.fileno(), stream.fileno())
        write_atomic(self.folder / "started", json.dumps({"loop": loop_id, "events": self.events}).encode())

    def stream(self, text: str) -> None:
        """Nobody is watching."""

    def refresh(self, loop: Loop, doing: str) -> None:
        """Nobody is watching."""

    def key_pressed(self) -> bool:
        return False
