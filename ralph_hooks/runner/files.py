"""The run's files in .ralph/: status.json and the logs. They are for people, so failing to write one stops nothing."""

from __future__ import annotations

import json
import time
from collections import deque
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ralph_hooks.core.model import Loop
from ralph_hooks.core.text import visible
from ralph_hooks.runner import pacing
from ralph_hooks.store import Store
from ralph_hooks.system import logs
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.workspace import layout

LOG_SIZE = 5_000_000
LOGS_KEPT = 100
_ITERATION_LOGS = "[0-9a-f]" * 8 + "-*.log"
# The words that scripts written for frankbria/ralph-claude-code's status.json look for.
_STATUS = {
    "running": "running",
    "waiting": "paused",
    "paused": "paused",
    "done": "completed",
    "failed": "error",
    "stalled": "halted",
    "blocked": "halted",
}


def status_json(store: Store, loop: Loop) -> str:
    now = time.time()
    usage = pacing.usage(store, loop, now)
    status = {
        "timestamp": datetime.fromtimestamp(now).astimezone().isoformat(timespec="seconds"),
        "loop_count": loop.iteration,
        "calls_made_this_hour": usage.calls,
        "max_calls_per_hour": loop.settings.calls,
        "tokens_used_this_hour": usage.tokens,
        "max_tokens_per_hour": loop.settings.hourly_tokens,
        "last_action": "executing" if loop.state == "running" else loop.state,
        "status": _STATUS.get(loop.state, "stopped"),
        "exit_reason": "" if loop.active else loop.reason,
        "next_reset": time.strftime("%H:%M:%S", time.localtime(loop.wake_at or usage.next_reset)),
        "id": loop.id,
        "state": loop.state,
    }
    return json.dumps(status, indent=2)


class RunFiles:
    def __init__(self, project: Path, output_root: Path) -> None:
        """The agent's output goes under `output_root`, which is usually the project."""
        self.project = project
        self.output_root = output_root
        self._iteration_logs: deque[Path] = deque()  # the oldest first
        with suppress(OSError):
            if output_root != project:
                output_root.mkdir(parents=True, exist_ok=True)
            earlier = (output_root / layout.LOGS).glob(_ITERATION_LOGS)
            self._iteration_logs.extend(sorted(earlier, key=lambda path: path.lstat().st_mtime))
            (output_root / layout.LIVE_LOG).unlink(missing_ok=True)

    def status(self, store: Store, loop: Loop) -> None:
        """Write status.json, and keep it and the logs out of git."""
        with suppress(OSError):
            ignore_file = self._prepare(self.project, layout.IGNORE)
            old_rules = read_if_present(ignore_file)
            rules = layout.ignore_rules(old_rules)
            if rules != old_rules:
                write_atomic(ignore_file, rules)
            write_atomic(self._prepare(self.project, layout.STATUS), f"{status_json(store, loop)}\n".encode())

    def log(self, text: str) -> None:
        self._append(self.project, layout.RUN_LOG, f"[{time.strftime('%Y-%m-%d %H:%M:%S')}] {text}\n")

    def live(self, text: str) -> None:
        self._append(self.output_root, layout.LIVE_LOG, text)

    def iteration_log(self, loop: Loop) -> Path | None:
        """Return the path for the coming iteration's log, and delete the oldest logs."""
        try:
            path = self._prepare(self.output_root, layout.iteration_log(loop.id, loop.finished + 1))
            if path not in self._iteration_logs:
                self._iteration_logs.append(path)
            while len(self._iteration_logs) > LOGS_KEPT:
                self._iteration_logs.popleft().unlink(missing_ok=True)
        except OSError:
            return None
        return path

    def _append(self, root: Path, name: str, text: str) -> None:
        with suppress(OSError):
            logs.append(self._prepare(root, name), visible(text), LOG_SIZE)

    def _prepare(self, root: Path, name: str) -> Path:
        """Return a file's path, with its folder in place. Raises OSError if it is not safe to write."""
        # The agent may have deleted .ralph/, or the user the whole project, which is not ours to make again.
        for folder in (layout.FOLDER, layout.LOGS):
            (root / folder).mkdir(exist_ok=True)
        path = root / name
        if path.is_symlink() or (root / layout.LOGS).is_symlink():  # a clone could aim it at any file
            raise OSError(f"{path} is a link")
        return path
