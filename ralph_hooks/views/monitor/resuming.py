"""Resuming a loop in a process that outlives the monitor."""

from __future__ import annotations

import asyncio
import os
import subprocess
import sys
import tempfile

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import RUNNER, Loop
from ralph_hooks.core.text import decode, one_line
from ralph_hooks.store import Store
from ralph_hooks.system.processes import OWN_GROUP
from ralph_hooks.views import labels


async def resume(store: Store, loop: Loop) -> None:
    """Returns once the loop runs again. Raises the runner's own words if it refuses."""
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
            gone = runner.poll() is not None
            if (store.find(loop.id) or loop).epoch != loop.epoch:
                return
            if gone:
                errors.seek(0)
                said = decode(errors.read()).rpartition("Error: ")[2]
                raise UsageError(one_line(said, 500) or f"It did not resume. Run `{labels.resume(loop)}` to see why.")
            await asyncio.sleep(0.1)
