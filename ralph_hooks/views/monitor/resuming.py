"""Resuming a loop in a process that outlives the monitor."""

from __future__ import annotations

import asyncio
import os
import subprocess
import sys
import tempfile

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import RUNNER, Loop
from ralph_hooks.core.text import one_line
from ralph_hooks.reports import labels
from ralph_hooks.store import Store
from ralph_hooks.system.processes import OWN_GROUP


async def resume(store: Store, loop: Loop) -> None:
    """Start a runner, and wait until the loop runs again. If the runner refuses, raise what it printed."""
    if loop.driver != RUNNER:
        raise UsageError(f"This loop belongs to {labels.where(loop)}. Type {labels.resume(loop)} there.")
    with tempfile.TemporaryFile() as errors:
        runner = subprocess.Popen(
            [sys.executable, "-m", "ralph_hooks", "resume", loop.id],
            cwd=store.home,  # `-m` imports from the current folder, so it must not be the project
            env={**os.environ, "RALPH_HOME": str(store.home)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            **OWN_GROUP,
        )
        while True:
            has_exited = runner.poll() is not None
            if (store.find(loop.id) or loop).epoch != loop.epoch:
                return
            if has_exited:
                errors.seek(0)
                printed = one_line(errors.read().decode(errors="replace").removeprefix("Error: "), 500)
                raise UsageError(printed or f"It did not resume. Run `{labels.resume(loop)}` to see why.")
            await asyncio.sleep(0.1)
