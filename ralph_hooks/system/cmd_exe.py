"""What Ralph has to know of cmd.exe, the shell that runs a check or an --agent-cmd on Windows."""

from __future__ import annotations

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

UNKNOWN_PROGRAM = 9009  # what cmd.exe calls it inside a script; `cmd /c` itself exits with a plain 1
_BUILTINS = (
    "assoc|break|call|cd|chdir|cls|color|copy|date|del|dir|echo|endlocal|erase|exit|for|ftype|goto|if|md|mkdir|mklink|"
    "move|path|pause|popd|prompt|pushd|rd|rem|ren|rename|rmdir|set|setlocal|shift|start|time|title|type|ver|verify|vol"
)
_ONE_COMMAND = r'(?:"(?P<quoted>[^"%]+)"|(?P<plain>[\w.:\\-]+))(?: [^|&\n]*)?'


def finds(program: str, folder: Path, env: Mapping[str, str]) -> bool:
    """Say whether cmd.exe, started in a folder, would know a program."""
    if re.match(rf"(?:{_BUILTINS})(?:$|[.:\\])", program, re.IGNORECASE):
        return True
    if (folder / program).is_file():  # it opens any file with the program for its type
        return True
    return any(shutil.which(name, path=env.get("PATH")) for name in (program, str(folder / program)))


def lacks_program(line: str, folder: Path, env: Mapping[str, str]) -> bool:
    """Say whether a line is one command, whose program cmd.exe would not know. Its own complaint is translated."""
    found = re.fullmatch(_ONE_COMMAND, line.strip())
    return found is not None and not finds(found["quoted"] or found["plain"], folder, env)
