"""Naming a command so that its reader can type it. A host's install has the slash commands, but no `ralph`."""

from __future__ import annotations

import re

from ralph_hooks.core.model import RUNNER

TERMINAL = RUNNER  # any other place is the name of a host


def typed_in(place: str, command: str) -> str:
    """Spell a command, such as "diff --stat", for the terminal or for a host. A loop's `driver` is such a place."""
    if place == TERMINAL:
        return f"ralph {command}"
    return f"/ralph:{command}"


def respelt_for_host(text: str) -> str:
    """Turn a message's commands into slash commands, where any loop has them. A resume may need the terminal."""
    return re.sub(r"`ralph (approve|cancel|diff|rescue|rollback|status(?=`))", r"`/ralph:\1", text)
