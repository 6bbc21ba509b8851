"""Log files that never grow without bound."""

from __future__ import annotations

import logging
from contextlib import closing
from logging.handlers import RotatingFileHandler
from pathlib import Path


class _Handler(RotatingFileHandler):
    terminator = ""

    def handleError(self, record: logging.LogRecord) -> None:
        raise  # noqa: PLE0704  # the caller decides; `logging` would print to stderr


def append(path: Path, text: str, most_bytes: int) -> None:
    """Add text to a log. A full log first moves to the same name with `.1`. Raises OSError.

    The file is opened each time, since an agent or another process may have removed it.
    """
    handler = _Handler(path, maxBytes=most_bytes, backupCount=1, encoding="utf-8", errors="backslashreplace")
    with closing(handler):
        handler.emit(logging.makeLogRecord({"msg": text}))
