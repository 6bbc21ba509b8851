"""Small files that tell hooks/launch.sh when to start Python, which an idle hook must not do.

A marker only says that a conversation may have a loop. The store has the truth. A marker also carries a few
facts from one event to the next.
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

_FOLDER = "armed"


class Marker:
    """One conversation's marker. `path` is None while there is none."""

    def __init__(self, host: str, key: str) -> None:
        safe_key = re.sub(r"[^A-Za-z0-9_.-]", "_", key)
        self._name = f"{_FOLDER}/{host}-{safe_key}"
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
    for path in (state_folder / _FOLDER).glob("[!.]*"):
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
