"""Idle hooks must not start Python, so hooks/launch.sh looks for these files instead of in the store.

A marker only says that a conversation may have a loop; the store has the truth. Those in starting/ hold back
Gemini's first model call, and those in next/ carry a prompt to Claude's mod.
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


class Marker:
    def __init__(self, host: str, key: str, folder: str = "armed") -> None:
        self._name = f"{folder}/{host}-{re.sub(r'[^A-Za-z0-9_.-]', '_', key)}"
        places = (place / self._name for place in home.candidates() if key)
        self.path: Path | None = None
        for path in places:
            with suppress(OSError):
                if path.exists() and home.is_ours(path.parents[1]):
                    self.path = path
                    break

    @property
    def home(self) -> Path | None:
        return self.path and self.path.parents[1]

    def read(self) -> dict[str, Any]:
        return _read(self.path) if self.path else {}

    def write(self, state_folder: Path, **content: Any) -> None:
        self.path = state_folder / self._name
        write_atomic(self.path, json.dumps(content).encode())

    def remove(self) -> None:
        if self.path:
            with suppress(OSError):
                self.path.unlink()
        self.path = None


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def sweep(state_folder: Path, is_wanted: Callable[[str], bool]) -> None:
    """Remove the markers that conversations left behind. `is_wanted` is asked about each one's loop."""
    for folder in ("armed", "starting", "next"):
        for path in (state_folder / folder).glob("[!.]*"):
            if not is_wanted(_read(path).get("loop", "")):
                path.unlink(missing_ok=True)
