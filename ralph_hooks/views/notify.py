"""Notices for a person who has walked away. Nothing here raises, or holds up the loop."""

from __future__ import annotations

import html
import importlib.util
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from ralph_hooks.core.text import one_line
from ralph_hooks.system import process

URLS = "RALPH_NOTIFY_URLS"
_DESKTOP_TIMEOUT = 3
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
        """Start sending a notice in the background, by every channel."""
        self._sends = [thread for thread in self._sends if thread.is_alive()]
        channels: list[Callable[[str, str], None]] = [_desktop]
        if self._urls:
            channels.append(self._apprise)
        for channel in channels:
            arguments = (channel, one_line(title), one_line(body, 1000))
            thread = threading.Thread(target=_attempt, args=arguments, daemon=True)
            with suppress(RuntimeError):  # the system has no thread to spare
                thread.start()
                self._sends.append(thread)

    def close(self, timeout: float = 8) -> None:
        """Wait for the notices that are still on their way."""
        give_up = time.monotonic() + timeout
        for thread in self._sends:
            thread.join(max(0, give_up - time.monotonic()))

    def _apprise(self, title: str, body: str) -> None:
        import apprise  # it is optional, and so slow to load that the loop's thread must not do it

        # A URL holds a password or a token, so no warning repeats one.
        services = apprise.Apprise()
        understood = [services.add(url) for url in self._urls]
        if not all(understood):
            _warn(f"Apprise does not understand one of the notification URLs; check {URLS} and your options.")
        if len(services) and not services.notify(body or title, title, body_format=apprise.NotifyFormat.TEXT):
            _warn("a notification could not be delivered; check its URL and the network.")


def _attempt(channel: Callable[[str, str], None], title: str, body: str) -> None:
    try:
        channel(title, body)
    except Exception as error:
        _warn(f"a notification failed with {type(error).__name__}.")


def _warn(text: str) -> None:
    with suppress(OSError, ValueError):
        print(f"Ralph: {text}", file=sys.stderr)


def desktop_command(platform: str, title: str, body: str) -> list[str]:
    """Build the command that shows a notice, if there is one. The text goes in arguments, never in a script."""
    if platform == "darwin":
        script = [word for line in _APPLESCRIPT for word in ("-e", line)]
        return ["osascript", *script, "--", title, body]
    if platform == "win32":
        return []
    # In the body, notify-send reads backslash escapes and the desktop reads markup.
    escaped = html.escape(body, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=Ralph", "--", title, escaped]


def _desktop(title: str, body: str) -> None:
    """Show a notice on the desktop, or else ring the terminal's bell."""
    if command := desktop_command(sys.platform, title, body):
        program = process.Program(command, timeout=_DESKTOP_TIMEOUT, spare_descendants=True)
        with suppress(OSError):
            if process.capture(program).code == 0:
                return
    if sys.stderr.isatty():
        print("\a", end="", file=sys.stderr, flush=True)
