"""The live monitor. It only reads the store and asks the engine, so quitting it never touches a loop."""

from __future__ import annotations

from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.store import Store
from ralph_hooks.views.monitor.app import Monitor


def show(home: Path, project: Path, loop_id: str = "") -> None:
    """Take over the terminal until the person quits. With no id, follow the project's latest loop."""
    with Store(home) as store:
        monitor = Monitor(store, project, loop_id)
        error = monitor.run()
    if error:
        raise error
    if monitor.return_code:
        raise RalphError("The monitor failed; the loop is not affected. See it with `ralph status`.")
