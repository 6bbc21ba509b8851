"""What each host is given: its own files and the standard-library part of this package, with no links."""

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
from ralph_hooks.setup.hosts import host_hooks
from ralph_hooks.setup.hosts.host_hooks import Json

Files = dict[str, bytes]

PACKAGE = Path(ralph_hooks.__file__).parent
HOOK_PATH = ("core", "system", "store", "plans", "workspace", "engine", "hosts")
HOOKS = "hooks/hooks.json"
PLUGIN = ".claude-plugin/plugin.json"


def _shipped(*patterns: str, under: str = "") -> Files:
    root = PACKAGE / "host_files" if (PACKAGE / "host_files").is_dir() else PACKAGE.parent
    return _read(root / under, *patterns)


def _read(root: Path, *patterns: str) -> Files:
    files: Files = {}
    for pattern in patterns:
        if not (paths := sorted(root.glob(pattern))):
            raise RalphError(f"This copy of Ralph has no {root / pattern}. Install ralph-hooks again.")
        # A Windows checkout may have CRLF, which sh cannot read.
        files |= {path.relative_to(root).as_posix(): path.read_bytes().replace(b"\r\n", b"\n") for path in paths}
    return files


def _encode(value: Json) -> bytes:
    return f"{json.dumps(value, indent=2)}\n".encode()


def code() -> Files:
    """Read from the real files: the plugin's links to them are plain text in a Windows checkout."""
    package = _read(PACKAGE, "__init__.py", *(f"{name}/**/*.py" for name in HOOK_PATH))
    return _shipped("hooks/launch.sh", "hooks/hook.py") | {
        f"ralph_hooks/{name}": data for name, data in package.items()
    }


def gemini_commands() -> Files:
    return _shipped("commands/ralph/*.toml")


def shipped_hooks(under: str = "") -> Json:
    return dict(json.loads(_shipped(HOOKS, under=under)[HOOKS]))


def _hooks(under: str = "") -> Files:
    windows = sys.platform == "win32"
    return {HOOKS: _encode(host_hooks.for_user(shipped_hooks(under), host_hooks.interpreter(), windows))}


def extension() -> Files:
    return _shipped("gemini-extension.json") | gemini_commands() | code() | _hooks()


def plugin() -> Files:
    files = _shipped(PLUGIN, "commands/*.md", "hooks/*.js", under="claude") | code() | _hooks("claude")
    # Claude Code caches a plugin by its version, so the version must change when the interpreter or a file does.
    manifest = json.loads(files[PLUGIN])
    manifest["version"] += f"+{hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()[:8]}"
    return files | {PLUGIN: _encode(manifest)}


def marketplace() -> Files:
    return _shipped(".claude-plugin/marketplace.json") | {f"claude/{name}": data for name, data in plugin().items()}


def differences(folder: Path, files: Files) -> list[str]:
    return [
        name for name, data in files.items() if not (folder / name).is_file() or (folder / name).read_bytes() != data
    ]


def write(folder: Path, files: Files) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def remove(path: Path) -> None:
    """A link is removed, never what it points at."""
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        shutil.rmtree(path)


@contextmanager
def set_aside(path: Path, within: Path) -> Iterator[None]:
    """Clear a place for something new. If the block fails, what was there comes back."""
    within.mkdir(parents=True, exist_ok=True)
    keep = Path(tempfile.mkdtemp(prefix=".ralph-old-", dir=within))
    old = keep / path.name
    try:
        if os.path.lexists(path):
            path.rename(old)
    except OSError:
        keep.rmdir()
        raise
    try:
        yield
    except BaseException:
        try:
            remove(path)
            if os.path.lexists(old):
                old.rename(path)
        except OSError as error:
            raise RalphError(f"Installing failed, and so did undoing it ({error}). Move {old} to {path}.") from error
        keep.rmdir()
        raise
    shutil.rmtree(keep, ignore_errors=True)
