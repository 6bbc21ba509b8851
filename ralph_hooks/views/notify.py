"""Notices for a person who has walked away. Nothing here raises, or holds up the loop."""

from __future__ import annotations

import html
import importlib.util
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from ralph_hooks.core.text import one_line

URLS = "RALPH_NOTIFY_URLS"
_DESKTOP_PATIENCE = 3
_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


class Notifier:
    def __init__(self, urls: Sequence[str] = ()) -> None:
        """Each item, like the variable, may hold several Apprise URLs."""
        self._urls = [url for url in (*urls, os.environ.get(URLS, "")) if url.strip()]
        self._sends: list[threading.Thread] = []
        if self._urls and not importlib.util.find_spec("apprise"):
            _warn("notification URLs need Apprise; install ralph-hooks[notify].")
            self._urls = []

    def send(self, title: str, body: str) -> None:
        self._sends = [thread for thread in self._sends if thread.is_alive()]
        for way in (_desktop, self._apprise) if self._urls else (_desktop,):
            thread = threading.Thread(target=_attempt, args=(way, one_line(title), one_line(body, 1000)), daemon=True)
            with suppress(RuntimeError):  # the system has no thread to spare
                thread.start()
                self._sends.append(thread)

    def close(self, patience: float = 8) -> None:
        give_up = time.monotonic() + patience
        for thread in self._sends:
            thread.join(max(0, give_up - time.monotonic()))

    def _apprise(self, title: str, body: str) -> None:
        import apprise  # slow, so it is done off the loop's thread

        # A URL holds a password or a token, so no warning repeats one.
        services = apprise.Apprise()
        if not all([services.add(url) for url in self._urls]):  # noqa: C419 (every one must be tried)
            _warn(f"Apprise does not understand one of the notification URLs; check {URLS} and your options.")
        if len(services) and not services.notify(body or title, title, body_format=apprise.NotifyFormat.TEXT):
            _warn("a notification could not be delivered; check its URL and the network.")


def _attempt(way: Callable[[str, str], None], title: str, body: str) -> None:
    try:
        way(title, body)
    except Exception as error:
        _warn(f"a notification failed with {type(error).__name__}.")


def _warn(text: str) -> None:
    with suppress(OSError, ValueError):
        print(f"Ralph: {text}", file=sys.stderr)


def desktop_command(platform: str, title: str, body: str) -> list[str]:
    """The text goes in arguments, never in a script."""
    if platform == "darwin":
        return ["osascript", *(word for line in _APPLESCRIPT for word in ("-e", line)), "--", title, body]
    if platform == "win32":
        return []
    # In the body, notify-send reads backslash escapes and the desktop reads markup.
    return ["notify-send", "--app-name=Ralph", "--", title, html.escape(body, quote=False).replace("\\", "\\\\")]


def _desktop(title: str, body: str) -> None:
    with suppress(OSError, subprocess.SubprocessError):
        if command := desktop_command(sys.platform, title, body):
            quiet = subprocess.DEVNULL
            subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet, timeout=_DESKTOP_PATIENCE, check=True)
            return
    if sys.stderr.isatty():
        print("\a", end="", file=sys.stderr, flush=True)
