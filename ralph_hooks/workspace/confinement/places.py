"""Reading a place that is written as `~/.ssh` or `$XDG_CONFIG_HOME/gh`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

_USUAL = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CACHE_HOME": ".cache",
}


def real(path: Path | str) -> Path:
    """Follow every link. Unlike `Path.resolve`, this does not fail on a loop of them."""
    return Path(os.path.realpath(path))


def home(env: Mapping[str, str]) -> Path:
    return real(env.get("HOME") or Path.home())


def find(template: str, env: Mapping[str, str]) -> list[Path]:
    """Return the paths that a template stands for, the one in use first. A variable that is not set gives none."""
    start, _, rest = template.partition("/")
    if start == "~":
        return [real(home(env) / rest)]
    name = start.removeprefix("$")
    values = re.split("[:,]", env.get(name, "").removeprefix("unix://"))  # KUBECONFIG and TMUX are lists
    folders = [Path(value) for value in values if os.path.isabs(value) and not value.startswith("//")]
    if name in _USUAL:
        folders.append(home(env) / _USUAL[name])
    return [real(folder / rest) for folder in folders]
