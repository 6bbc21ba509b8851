"""Pointing a command at a worktree, where it would otherwise test the main checkout's code.

`origin` is the project in the main checkout, and `project` the same folder in a worktree. A blank `origin` means
that the project is no worktree, so nothing moves.
"""

from __future__ import annotations

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from ralph_hooks.core.text import decode
from ralph_hooks.workspace.git import Git, top_level

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")
_POSIX = os.name == "posix"
# A path starts a word, or follows a flag, as in `cc -I/path`.
_PATH_START = r"(?:(?<![\w./-])|(?<=\s-[A-Z]))"
# What follows the checkout's folder in a path. A longer name, such as `code-old`, is another folder.
_PATH_REST = r"""(?P<rest>(?:['"]?[/\\][^\s'"`:;&|()<>]*)?)(?![\w.-])"""
# These match an escape or a whole quotation, and failing that a quote that is still open.
_POSIX_QUOTING = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?P<open>['"])"""
_WINDOWS_QUOTING = r'"[^"]*"|(?P<open>")'


class _Move:
    """The move from the main checkout to a worktree. All of the repository moves, not only the project's folder."""

    def __init__(self, origin: str, project: Path) -> None:
        self.old = Path(origin)
        self.new = project
        old_top = top_level(self.old)
        new_top = top_level(self.new)
        if old_top and new_top:
            self.old = old_top
            self.new = new_top

    def leaves(self, path: str) -> bool:
        """Say if only the main checkout has a path, as with an ignored tool. A file that a task deleted does move."""
        if not (self.old / path).exists() or (self.new / path).exists():
            return False
        is_tracked = Git(self.old, {"GIT_LITERAL_PATHSPECS": "1"})("ls-files", "--", path, ok=(0, 128))
        return not is_tracked

    def search_path_entry(self, entry: str) -> str:
        """Return the worktree's counterpart of a folder, or else the entry as it is."""
        folder = Path(os.path.realpath(entry))
        if not os.path.isabs(entry) or not folder.is_relative_to(self.old):
            return entry
        inside = folder.relative_to(self.old)
        if self.leaves(str(inside)):
            return entry
        return str(self.new / inside)


def command(text: str, origin: str, project: Path) -> str:
    """Rewrite the paths in a shell command that lead into the main checkout."""
    if not origin:
        return text
    move = _Move(origin, project)

    def moved(found: re.Match[str]) -> str:
        if move.leaves(found["rest"].lstrip("'\"/\\")):
            return found[0]
        return _as_one_word(move.new, _open_quote(text[: found.start()])) + found["rest"]

    # A space may be written with a backslash before it.
    names = "|".join(re.escape(name).replace(r"\ ", r"\\?\ ") for name in _spellings(move.old))
    return re.sub(f"{_PATH_START}(?:{names}){_PATH_REST}", moved, text, flags=0 if _POSIX else re.IGNORECASE)


def _spellings(folder: Path) -> list[str]:
    """List the ways in which a command can name a folder."""
    spellings = [str(folder), folder.as_posix()]  # which differ on Windows
    home = Path.home().resolve()
    if home in folder.parents:
        spellings += [f"{prefix}/{folder.relative_to(home)}" for prefix in ("~", "$HOME", "${HOME}")]
    return spellings


def _open_quote(text: str) -> str:
    """Return the quote that is open at the end of a piece of a command, if any."""
    quoting = _POSIX_QUOTING if _POSIX else _WINDOWS_QUOTING
    for found in re.finditer(quoting, text, re.DOTALL):
        if found["open"]:
            return found["open"]
    return ""


def _as_one_word(folder: Path, open_quote: str) -> str:
    """Quote a folder for the shell. The usual state folder on macOS has a space in its name."""
    text = str(folder)
    if not _POSIX:
        return text if open_quote else f'"{text}"'
    if open_quote == "'":
        return text.replace("'", "'\\''")
    if open_quote == '"':
        return re.sub(r'([$`"\\])', r"\\\1", text)
    return shlex.quote(text)


def variables(origin: str, project: Path) -> dict[str, str]:
    """Return the environment variables that make a command find the worktree's code."""
    if not origin:
        return {}
    move = _Move(origin, project)
    search_paths = {}
    for name in _SEARCH_PATHS:
        if value := os.environ.get(name):
            search_paths[name] = [move.search_path_entry(entry) for entry in value.split(os.pathsep)]

    # PYTHONPATH outranks an editable install, which leads to the main checkout.
    if folders := _python_folders(move, Path(origin), project):
        search_paths["PYTHONPATH"] = list(dict.fromkeys(search_paths.get("PYTHONPATH", []) + folders))

    result = {name: os.pathsep.join(entries) for name, entries in search_paths.items()}
    if virtualenv := os.environ.get("VIRTUAL_ENV"):
        result["VIRTUAL_ENV"] = move.search_path_entry(virtualenv)
    result["PWD"] = str(project)
    return result


def _python_folders(move: _Move, origin: Path, project: Path) -> list[str]:
    """List the worktree's folders that Python must import from."""
    folders = []
    for entry in _editable_installs(origin):
        moved = move.search_path_entry(entry)
        if moved != entry:
            folders.append(moved)
    if (project / "pyproject.toml").exists() or (project / "setup.py").exists():
        has_src_layout = any(project.glob("src/**/*.py"))
        folders.append(str(project / "src" if has_src_layout else project))
    return folders


def _editable_installs(origin: Path) -> list[str]:
    """List the folders that .pth files add, in the project's virtualenv and in those on PATH."""
    virtualenvs = [origin / ".venv", origin / "venv", *(Path(folder).parent for folder in os.get_exec_path())]
    pattern = "lib/python*/site-packages/*.pth" if _POSIX else "Lib/site-packages/*.pth"
    folders = []
    for virtualenv in dict.fromkeys(virtualenvs):
        with suppress(OSError):
            for file in sorted(virtualenv.glob(pattern)):
                lines = decode(file.read_bytes()).splitlines()
                folders += [line for line in lines if os.path.isabs(line)]
    return folders
