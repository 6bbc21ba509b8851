"""The files that each host is given: its own, and the standard-library part of this package, with no links."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ralph_hooks
from ralph_hooks.core.errors import RalphError
from ralph_hooks.setup.hosts import hook_commands
from ralph_hooks.setup.hosts.hook_commands import Json

Files = dict[str, bytes]  # by relative path

PACKAGE = Path(ralph_hooks.__file__).parent
HOOK_PATH = ("core", "system", "store", "plans", "workspace", "engine", "reports", "hosts")
HOOKS = "hooks/hooks.json"
PLUGIN = ".claude-plugin/plugin.json"


def extension() -> Files:
    """Return the files of the Gemini CLI extension."""
    return _shipped("gemini-extension.json") | gemini_commands() | code() | _hooks_for_user()


def plugin() -> Files:
    """Return the files of the Claude Code plugin."""
    files = _shipped(PLUGIN, "commands/*.md", "hooks/*.js", under="claude") | code() | _hooks_for_user("claude")
    # Claude Code caches a plugin by its version, so the version must change when the interpreter or a file does.
    digest = hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()
    manifest = json.loads(files[PLUGIN])
    manifest["version"] += f"+{digest[:8]}"
    return files | {PLUGIN: _encode(manifest)}


def marketplace() -> Files:
    """Return the files of the Claude Code marketplace, which holds the plugin."""
    return _shipped(".claude-plugin/marketplace.json") | inside("claude", plugin())


def code() -> Files:
    """Return the hook's code, from the real files: the plugin's links to them are plain text in a Windows checkout."""
    patterns = [f"{name}/**/*.py" for name in HOOK_PATH]
    package = _read(PACKAGE, "__init__.py", *patterns, "workspace/results/probes/node/*.cjs")
    return _shipped("hooks/launch.sh", "hooks/hook.py") | inside("ralph_hooks", package)


def gemini_commands() -> Files:
    return _shipped("commands/ralph/*.toml")


def shipped_hooks(under: str = "") -> Json:
    return dict(json.loads(_shipped(HOOKS, under=under)[HOOKS]))


def inside(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": data for name, data in files.items()}


def differences(folder: Path, files: Files) -> list[str]:
    """Name the files that the folder lacks, or has with other content."""
    different = []
    for name, data in files.items():
        path = folder / name
        if not path.is_file() or path.read_bytes() != data:
            different.append(name)
    return different


def write(folder: Path, files: Files) -> None:
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def remove(path: Path) -> None:
    """Remove a file, a folder or a link, but never what a link points at."""
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        shutil.rmtree(path)


@contextmanager
def set_aside(path: Path, within: Path) -> Iterator[None]:
    """Clear a place for something new. If the block fails, what was there comes back."""
    within.mkdir(parents=True, exist_ok=True)
    backup_folder = Path(tempfile.mkdtemp(prefix=".ralph-old-", dir=within))
    backup = backup_folder / path.name
    try:
        if os.path.lexists(path):
            path.rename(backup)
    except OSError:
        backup_folder.rmdir()
        raise
    try:
        yield
    except BaseException:
        _put_back(backup, path)
        backup_folder.rmdir()
        raise
    shutil.rmtree(backup_folder, ignore_errors=True)


def _put_back(backup: Path, path: Path) -> None:
    try:
        remove(path)
        if os.path.lexists(backup):
            backup.rename(path)
    except OSError as error:
        raise RalphError(f"Installing failed, and so did undoing it ({error}). Move {backup} to {path}.") from error


def _hooks_for_user(under: str = "") -> Files:
    manifest = hook_commands.for_user(shipped_hooks(under), hook_commands.interpreter(), sys.platform == "win32")
    return {HOOKS: _encode(manifest)}


def _shipped(*patterns: str, under: str = "") -> Files:
    """Read the hosts' own files. A wheel has them inside the package, and a checkout beside it."""
    root = PACKAGE / "host_files"
    if not root.is_dir():
        root = PACKAGE.parent
    return _read(root / under, *patterns)


def _read(root: Path, *patterns: str) -> Files:
    files: Files = {}
    for pattern in patterns:
        paths = sorted(root.glob(pattern))
        if not paths:
            raise RalphError(f"This copy of Ralph has no {root / pattern}. Install ralph-hooks again.")
        for path in paths:
            # A Windows checkout may have CRLF, which sh cannot read.
            files[path.relative_to(root).as_posix()] = path.read_bytes().replace(b"\r\n", b"\n")
    return files


def _encode(value: Json) -> bytes:
    return f"{json.dumps(value, indent=2)}\n".encode()
