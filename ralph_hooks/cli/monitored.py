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

CHILD = "RALPH_MONITORED"
_RALPH = [sys.executable, "-I", "-m", "ralph_hooks"]


def run(store: Store, draft: engine.Draft) -> int:
    project = Path(draft.loop.project)
    trust.require(store, project, draft.approvals, draft.loop.settings.trust, ask_approval)
    known = {loop.id for loop in store.loops(project, 5)}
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
        while True:  # until its first checks are in, since they may yet refuse it
            code = child.poll()
            new = [loop for loop in store.loops(project, 5) if loop.id not in known and store.iterations(loop.id, 0, 1)]
            if new:
                break
            if code is not None:
                errors.seek(0)
                say(errors.read().decode(errors="replace").rstrip() or "See `ralph status`.", err=True)
                return code
            time.sleep(0.1)
    _watch(store, new[0])
    loop = store.find(new[0].id) or new[0]
    if loop.active:
        say(f"Loop {loop.id} goes on (pid {pid_of(loop.process)}). See `ralph monitor`; end it with `ralph cancel`.")
        return 0
    from ralph_hooks.views.console import exit_code

    say(messages.ending(loop))
    return exit_code(loop)


def _watch(store: Store, loop: Loop) -> None:
    if (tmux := shutil.which("tmux")) and "TMUX" not in os.environ:
        # A tmux server that is already running has an environment of its own.
        inner = shlex.join(["env", f"RALPH_HOME={store.home}", *_RALPH, "monitor", loop.id])
        if not subprocess.run([tmux, "new-session", "-s", f"ralph-{loop.id}", "-c", loop.project, inner]).returncode:
            return
    from ralph_hooks.views.monitor import show

    show(store.home, Path(loop.project), loop.id)
