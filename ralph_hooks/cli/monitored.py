"""`ralph run --monitor`: the run goes into the background, so that quitting the monitor leaves it running."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from ralph_hooks.cli import background
from ralph_hooks.cli.common import ask_approval, say
from ralph_hooks.core import messages
from ralph_hooks.core.model import Loop
from ralph_hooks.store import Store
from ralph_hooks.system.processes import pid_of
from ralph_hooks.views import console, monitor


def run(store: Store) -> int:
    """Start this same command again in the background, watch it, and return an exit code."""
    say("Starting the run...")
    result = background.launch(store, ask_approval)
    if isinstance(result, background.NotStarted):
        return result.exit_code

    _watch(store, result.loop)
    loop = store.find(result.loop.id) or result.loop
    if loop.active:
        say(f"Loop {loop.id} goes on (pid {pid_of(loop.process)}). See `ralph monitor`; end it with `ralph cancel`.")
        return 0
    say(messages.ending(loop))
    return console.exit_code(loop)


def _watch(store: Store, loop: Loop) -> None:
    """Show the monitor, in a tmux session if one can be opened."""
    tmux = shutil.which("tmux")
    if tmux and "TMUX" not in os.environ:
        # A tmux server that is already running has an environment of its own.
        inner = shlex.join(["env", f"RALPH_HOME={store.home}", *background.RALPH, "monitor", loop.id])
        session = subprocess.run([tmux, "new-session", "-s", f"ralph-{loop.id}", "-c", loop.user_folder, inner])
        if session.returncode == 0:
            return
    monitor.show(store.home, Path(loop.user_folder), loop.id)
