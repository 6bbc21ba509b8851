"""Deleting Python's cached modules for files that have changed."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def forget_bytecode(project: Path, paths: Iterable[str]) -> None:
    """Delete the cached modules of these sources. Python trusts one whose source has the same size and second."""
    modules_by_cache: dict[Path, set[str]] = {}
    for path in paths:
        if path.endswith(".py"):
            source = project / path
            for cache in _bytecode_folders(source):
                modules_by_cache.setdefault(cache, set()).add(_module_name(source))
    for cache, modules in modules_by_cache.items():
        with suppress(OSError):
            for cached in cache.glob("*.pyc"):
                if _module_name(cached) in modules:
                    cached.unlink()
            cache.rmdir()


def _bytecode_folders(source: Path) -> list[Path]:
    from_root = source.parent.parts[1:]
    if prefix := os.environ.get("PYTHONPYCACHEPREFIX"):
        return [Path(prefix, *from_root)]
    folders = [source.parent / "__pycache__"]
    if sys.platform == "darwin":  # Apple's own python3 has a prefix built in
        folders.append(Path.home().joinpath("Library/Caches/com.apple.python", *from_root))
    return folders


def _module_name(file: Path) -> str:
    return file.name.partition(".")[0]
