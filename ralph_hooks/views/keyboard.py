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
        return bool(msvcrt.kbhit() and msvcrt.getwch())
else:
    import select
    import termios
    import tty

    def _in_foreground() -> bool:
        """A background job that touches its terminal is stopped by the system."""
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
        with suppress(OSError):
            return bool(_in_foreground() and select.select([0], [], [], 0)[0] and os.read(0, 4096))
        return False


class Keyboard:
    is_open = False

    @contextmanager
    def opened(self) -> Iterator[None]:
        if not os.isatty(0):
            yield
            return
        with _unbuffered() as self.is_open:
            yield

    def pressed(self) -> bool:
        return self.is_open and _read()
