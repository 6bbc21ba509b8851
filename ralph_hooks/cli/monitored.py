"""`ralph run --monitor`: the run goes into the background, so that quitting the monitor leaves it running."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ralph_hooks import engine
from ralph_hooks.cli.common import ask_approval, say
from ralph_hooks.core import messages
from ralph_hooks.core.model import Loop
from ralph_hooks.engine import trust
from ralph_hooks.store import Store
from ralph_hooks.system.processes import OWN_GROUP, pid_of
from ralph_hooks.views import console, monitor

CHILD = "RALPH_MONITORED"
_RALPH = [sys.executable, "-I", "-m", "ralph_hooks"]


def run(store: Store, draft: engine.Draft) -> int:
    """Start this same command again in the background, watch it, and return an exit code."""
    project = Path(draft.loop.project)
    trust.require(store, project, draft.approvals, draft.loop.settings.trust, ask_approval)
    earlier = {loop.id for loop in store.loops(project, 5)}
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(
            [*_RALPH, *sys.argv[1:]],
            env={**os.environ, CHILD: "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            **OWN_GROUP,
        )
        say("Starting the run...")
        loop = _wait_for_start(store, project, earlier, child)
        if not loop:
            errors.seek(0)
            say(errors.read().decode(errors="replace").rstrip() or "See `ralph status`.", err=True)
            return child.returncode

    _watch(store, loop)
    loop = store.find(loop.id) or loop
    if loop.active:
        say(f"Loop {loop.id} goes on (pid {pid_of(loop.process)}). See `ralph monitor`; end it with `ralph cancel`.")
        return 0
    say(messages.ending(loop))
    return console.exit_code(loop)


def _wait_for_start(store: Store, project: Path, earlier: set[str], child: subprocess.Popen[bytes]) -> Loop | None:
    """Wait until the new loop's first checks are in, since they may yet refuse it. Return None if the child quits."""
    while True:
        has_exited = child.poll() is not None
        for loop in store.loops(project, 5):
            if loop.id not in earlier and store.iterations(loop.id, 0, 1):
                return loop
        if has_exited:
            return None
        time.sleep(0.1)


def _watch(store: Store, loop: Loop) -> None:
    """Show the monitor, in a tmux session if one can be opened."""
    tmux = shutil.which("tmux")
    if tmux and "TMUX" not in os.environ:
        # A tmux server that is already running has an environment of its own.
        inner = shlex.join(["env", f"RALPH_HOME={store.home}", *_RALPH, "monitor", loop.id])
        session = subprocess.run([tmux, "new-session", "-s", f"ralph-{loop.id}", "-c", loop.project, inner])
        if session.returncode == 0:
            return
    monitor.show(store.home, Path(loop.project), loop.id)
