"""Small files that tell hooks/launch.sh when to start Python, which an idle hook must not do.

A marker only says that a conversation may have a loop. The store has the truth. Each folder has one purpose:

    armed/     the conversation has a loop, so its prompts and turns are Ralph's business
    starting/  Gemini's next model call is to be held back
    next/      carries a prompt or an ending to Claude's mod
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ralph_hooks.system import home
from ralph_hooks.system.files import write_atomic

ARMED = "armed"
STARTING = "starting"
HANDOFF = "next"


class Marker:
    """One conversation's marker in one folder. `path` is None while there is none."""

    def __init__(self, host: str, key: str, folder: str = ARMED) -> None:
        safe_key = re.sub(r"[^A-Za-z0-9_.-]", "_", key)
        self._name = f"{folder}/{host}-{safe_key}"
        self.path: Path | None = None
        if key:
            self.path = _find(self._name)

    @property
    def home(self) -> Path | None:
        """The state folder that the marker is in."""
        if not self.path:
            return None
        return self.path.parents[1]

    def read(self) -> dict[str, Any]:
        if not self.path:
            return {}
        return _read(self.path)

    def write(self, state_folder: Path, **content: Any) -> None:
        self.path = state_folder / self._name
        write_atomic(self.path, json.dumps(content).encode())

    def remove(self) -> None:
        if self.path:
            with suppress(OSError):
                self.path.unlink()
        self.path = None


def sweep(state_folder: Path, is_wanted: Callable[[str], bool]) -> None:
    """Remove the markers that conversations left behind. `is_wanted` is asked about each one's loop."""
    for folder in (ARMED, STARTING, HANDOFF):
        for path in (state_folder / folder).glob("[!.]*"):
            if not is_wanted(_read(path).get("loop", "")):
                path.unlink(missing_ok=True)


def _find(name: str) -> Path | None:
    for state_folder in home.candidates():
        with suppress(OSError):
            if (state_folder / name).exists() and home.is_ours(state_folder):
                return state_folder / name
    return None


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
