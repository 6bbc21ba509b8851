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
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.workspace import layout

LOG_SIZE, LOGS_KEPT = 5_000_000, 100
# The words that scripts written for frankbria/ralph-claude-code's status.json look for.
_STATUS = {"running": "running", "done": "completed", "failed": "error", "stalled": "halted", "blocked": "halted",
           "waiting": "paused", "paused": "paused"}  # fmt: skip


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
    def __init__(self, project: Path) -> None:
        self.project = project
        self._logs: deque[Path] = deque()
        with suppress(OSError):
            self._logs.extend(sorted((project / layout.LOGS).glob(f"{'[0-9a-f]' * 8}-*.log"), key=_age))
            (project / layout.LIVE_LOG).unlink(missing_ok=True)

    def _place(self, name: str) -> Path:
        """The agent may have deleted .ralph/, or the user the whole project, which is not ours to make again."""
        path = self.project / name
        for folder in (layout.FOLDER, layout.LOGS):
            (self.project / folder).mkdir(exist_ok=True)
        if path.is_symlink() or (self.project / layout.LOGS).is_symlink():  # a clone could aim it at any file
            raise OSError(f"{path} is a link")
        return path

    def status(self, store: Store, loop: Loop) -> None:
        with suppress(OSError):
            old = read_if_present(self._place(layout.IGNORE))
            if (rules := layout.ignore_rules(old)) != old:
                write_atomic(self.project / layout.IGNORE, rules)
            write_atomic(self._place(layout.STATUS), f"{status_json(store, loop)}\n".encode())

    def log(self, text: str) -> None:
        self._append(layout.RUN_LOG, f"[{time.strftime('%Y-%m-%d %H:%M:%S')}] {text}\n")

    def live(self, text: str) -> None:
        self._append(layout.LIVE_LOG, text)

    def _append(self, name: str, text: str) -> None:
        with suppress(OSError):
            path = self._place(name)
            with path.open("a", encoding="utf-8") as file:
                file.write(visible(text))
                is_full = file.tell() > LOG_SIZE
            if is_full:
                path.replace(f"{path}.1")

    def iteration_log(self, loop: Loop) -> Path | None:
        try:
            path = self._place(layout.iteration_log(loop.id, loop.finished + 1))
            if path not in self._logs:
                self._logs.append(path)
            while len(self._logs) > LOGS_KEPT:
                self._logs.popleft().unlink(missing_ok=True)
        except OSError:
            return None
        return path


def _age(path: Path) -> float:
    return path.lstat().st_mtime
