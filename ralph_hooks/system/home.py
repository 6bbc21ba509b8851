"""Where Ralph keeps its state. hooks/launch.sh looks in the same folders, and a test holds the two together."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from ralph_hooks.core.errors import StoreError
from ralph_hooks.system.digest import sha1

CONFINED_JOURNAL = "confined.json"  # in a project's folder, while a confined command runs there


def candidates() -> list[Path]:
    """List the user's state folder, then the fallbacks for a sandbox that forbids it."""
    if chosen := os.environ.get("RALPH_HOME"):
        return [Path(chosen).expanduser().absolute()]
    user = Path.home()
    if sys.platform == "win32":
        state = Path(os.environ.get("LOCALAPPDATA") or user / "AppData/Local")
        return [state / "ralph", Path(os.environ.get("TEMP") or user) / "ralph"]
    usual = "Library/Application Support" if sys.platform == "darwin" else ".local/state"
    state = Path(os.environ.get("XDG_STATE_HOME") or user / usual)
    return [state / "ralph", user / ".cache/ralph", Path(os.environ.get("TMPDIR") or "/tmp") / f"ralph-{os.getuid()}"]


def is_ours(folder: Path) -> bool:
    """Say whether a folder is this user's. Anyone can make one in the temp folder, and so plant a loop."""
    return folder.is_dir() and (sys.platform == "win32" or folder.stat().st_uid == os.getuid())


def writable_home() -> Path:
    """Return the first state folder that can be written, and make it if need be."""
    problems = []
    for folder in candidates():
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not is_ours(folder):
                raise PermissionError(0, "it belongs to another user")
            if folder.stat().st_mode & 0o077:
                folder.chmod(0o700)
            (folder / ".writable").touch()  # os.access does not know what a sandbox forbids
        except OSError as error:
            problems.append(f"{folder} ({error.strerror})")
        else:
            return folder
    raise StoreError(f"Cannot keep state in {' or '.join(problems)}. Set RALPH_HOME to a folder that you can write.")


def project_folder(home: Path, project: Path) -> Path:
    """Return where a project's snapshots and locks are."""
    return home / "projects" / sha1(os.fsencode(project)).hexdigest()[:16]
