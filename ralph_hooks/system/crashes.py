"""Turning any exception into one sentence for the user, with the details in a log."""

from __future__ import annotations

import time

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.text import one_line
from ralph_hooks.system.home import writable_home

LOG = "errors.log"
_LOG_SIZE = 1_000_000


def describe(error: BaseException) -> str:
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
    import traceback  # slow to import, and rarely needed

    try:
        path = writable_home() / LOG
        if path.exists() and path.stat().st_size > _LOG_SIZE:
            path.replace(path.with_suffix(".old"))
        with path.open("a", encoding="utf-8", errors="backslashreplace") as log:
            print(time.strftime("%Y-%m-%d %H:%M:%S"), file=log)
            traceback.print_exception(type(error), error, error.__traceback__, file=log)
    except (OSError, RalphError):
        return ""
    return str(path)
