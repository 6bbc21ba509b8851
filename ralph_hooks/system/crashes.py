"""Turning any exception into one sentence for the user, with the details in a log."""

from __future__ import annotations

import time
import traceback

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.text import one_line
from ralph_hooks.system import logs
from ralph_hooks.system.home import writable_home

LOG = "errors.log"
_LOG_SIZE = 1_000_000


def describe(error: BaseException) -> str:
    """Return a sentence about an error. Unless it is the user's own slip, log it too."""
    if isinstance(error, UsageError):
        return str(error)
    log = _record(error)
    if isinstance(error, RalphError):
        return str(error)
    where = f" Details are in {log}." if log else ""
    if isinstance(error, OSError):
        return f"{one_line(str(error))}. Check the path, its permissions and the free disk space.{where}"
    return f"Unexpected {type(error).__name__}: {one_line(str(error))}. This is a bug in Ralph.{where}"


def _record(error: BaseException) -> str:
    """Log a traceback, and return the log's path. Blank if it cannot be written."""
    details = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    try:
        path = writable_home() / LOG
        logs.append(path, f"{time.strftime('%Y-%m-%d %H:%M:%S')}\n{details}", _LOG_SIZE)
    except (OSError, RalphError):
        return ""
    return str(path)
