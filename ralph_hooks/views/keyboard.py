"""Noticing a key press at a terminal, without ever waiting for one."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def _unbuffered() -> Iterator[bool]:
        yield True

    def _read() -> bool:
        if not msvcrt.kbhit():
            return False
        msvcrt.getwch()
        return True
else:
    import select
    import termios
    import tty

    def _in_foreground() -> bool:
        """Whether the terminal may be touched. The system stops a background job that does."""
        with suppress(OSError):
            return os.tcgetpgrp(0) == os.getpgrp()
        return False

    @contextmanager
    def _unbuffered() -> Iterator[bool]:
        if not _in_foreground():
            yield False
            return
        saved = termios.tcgetattr(0)
        tty.setcbreak(0)
        try:
            yield True
        finally:
            with suppress(termios.error):
                if _in_foreground():
                    termios.tcsetattr(0, termios.TCSAFLUSH, saved)

    def _read() -> bool:
        if not _in_foreground():
            return False
        with suppress(OSError):
            readable, _, _ = select.select([0], [], [], 0)
            if readable:
                return bool(os.read(0, 4096))
        return False


class Keyboard:
    is_open = False

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Let keys through one by one, without Enter, while the block runs."""
        if not os.isatty(0):
            yield
            return
        with _unbuffered() as self.is_open:
            yield

    def pressed(self) -> bool:
        return self.is_open and _read()
