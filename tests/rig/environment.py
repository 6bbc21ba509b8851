"""The environment that every test starts from. It is built from nothing, on each of the three systems."""

import os
import shutil
import sys
from pathlib import Path

from tests.rig.box import GITCONFIG, RALPH, write

_WINDOWS = sys.platform == "win32"
_COMMANDS = {"python3": "", "pytest": "-m pytest -p no:cacheprovider -p no:hypothesispytest"}
# These two are read before a test empties the environment. Without these variables, Windows starts no program.
_ESSENTIALS = {name: os.environ.get(name, "") for name in ("SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT")}
_GIT = shutil.which("git")


def write_tools(folder):
    """Fill a folder for PATH with this environment's Python and commands."""
    if _WINDOWS:
        for name, words in _COMMANDS.items():
            write(folder / f"{name}.cmd", f'@"{sys.executable}" {words} %*\r\n')
        return
    for command in RALPH.parent.glob("ralph*"):
        (folder / command.name).symlink_to(command)
    commands = dict(_COMMANDS)
    if sys.platform == "darwin":
        commands["setsid"] = "-c 'import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])'"
    for name, words in commands.items():
        write(folder / name, f'#!/bin/sh\nexec "{sys.executable}" {words} "$@"\n').chmod(0o755)


def variables(folder, tools):
    """Make a throw-away home in `folder`, and return all the variables of a test."""
    home = folder / "home"
    write(home / ".gitconfig", GITCONFIG)
    common = {
        "HOME": str(home),
        "RALPH_HOME": str(folder / "state"),
        "GIT_CONFIG_NOSYSTEM": "1",  # Git for Windows has settings of its own there
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "TZ": "UTC",
    }
    if _WINDOWS:
        return common | _windows_variables(home, tools)
    return common | {"PATH": f"{tools}:/usr/bin:/bin", "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"}


def _windows_variables(home, tools):
    temporary = home / "AppData/Local/Temp"
    temporary.mkdir(parents=True)
    system = Path(_ESSENTIALS["SYSTEMROOT"], "System32")
    folders = [tools, RALPH.parent, Path(sys.executable).parent, Path(_GIT).parent, system]
    return _ESSENTIALS | {
        "PATH": os.pathsep.join(map(str, folders)),
        "USERPROFILE": str(home),
        "APPDATA": str(home / "AppData/Roaming"),
        "LOCALAPPDATA": str(temporary.parent),
        "TEMP": str(temporary),
        "TMP": str(temporary),
    }
