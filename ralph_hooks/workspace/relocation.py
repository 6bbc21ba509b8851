"""Pointing a command at a worktree, where it would otherwise test the main checkout's code.

`origin` is the project in the main checkout, and `project` the same folder in a worktree.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ralph_hooks.workspace.git import Git, top_level

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")
_POSIX = os.name == "posix"
_PATH_START = r"(?:(?<![\w./-])|(?<=\s-[A-Z]))"  # as in cc -I/path
_PATH_REST = r"""((?:['"]?[/\\][^\s'"`:;&|()<>]*)?)(?![\w.-])"""
_QUOTED = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(['"])""" if _POSIX else r'"[^"]*"|(")'


def _tops(origin: str, project: Path) -> tuple[Path, Path]:
    """All of the repository moves, and not only the project's folder."""
    old, new = top_level(Path(origin)), top_level(project)
    return (old, new) if old and new else (Path(origin), project)


def _stays(old: Path, new: Path, rest: str) -> bool:
    """What only the main checkout has and git does not track, such as a virtualenv; not what a task deleted."""
    if not (old / rest).exists() or (new / rest).exists():
        return False
    return not Git(old, {"GIT_LITERAL_PATHSPECS": "1"})("ls-files", "--", rest, ok=(0, 128))


def _spellings(folder: Path) -> Iterator[str]:
    yield str(folder)
    if Path.home().resolve() in folder.parents:
        yield from (f"{home}/{folder.relative_to(Path.home().resolve())}" for home in ("~", "$HOME", "${HOME}"))


def _written(folder: Path, before: str) -> str:
    """The folder as one word, whichever quotes are open after `before`. The usual one on macOS has a space."""
    quote, text = next((found[1] for found in re.finditer(_QUOTED, before, re.DOTALL) if found[1]), ""), str(folder)
    if not _POSIX:
        return text if quote else f'"{text}"'
    if quote:
        return text.replace("'", "'\\''") if quote == "'" else re.sub(r'([$`"\\])', r"\\\1", text)
    return shlex.quote(text)


def command(text: str, origin: str, project: Path) -> str:
    if not origin:
        return text
    old, new = _tops(origin, project)

    def moved(found: re.Match[str]) -> str:
        stays = _stays(old, new, found[1].lstrip("'\"/\\"))
        return found[0] if stays else _written(new, text[: found.start()]) + found[1]

    names = "|".join(re.escape(name).replace(r"\ ", r"\\?\ ") for name in _spellings(old))
    return re.sub(f"{_PATH_START}(?:{names}){_PATH_REST}", moved, text)


def variables(origin: str, project: Path) -> dict[str, str]:
    if not origin:
        return {}
    old, new = _tops(origin, project)

    def moved(entry: str) -> str:
        path = Path(os.path.realpath(entry))
        if not (os.path.isabs(entry) and path.is_relative_to(old)) or _stays(old, new, str(path.relative_to(old))):
            return entry
        return str(new / path.relative_to(old))

    paths = {name: [*map(moved, os.environ[name].split(os.pathsep))] for name in _SEARCH_PATHS if os.environ.get(name)}
    # PYTHONPATH outranks an editable install, which leads to the main checkout.
    code = [moved(entry) for entry in _installed(Path(origin)) if moved(entry) != entry]
    if (project / "pyproject.toml").exists() or (project / "setup.py").exists():
        code.append(str(project / "src" if any(project.glob("src/**/*.py")) else project))
    if code:
        paths["PYTHONPATH"] = [*dict.fromkeys([*paths.get("PYTHONPATH", ()), *code])]
    return {**{name: os.pathsep.join(entries) for name, entries in paths.items()}, "PWD": str(project)}


def _installed(origin: Path) -> Iterator[str]:
    """The folders that .pth files add, in the project's virtualenv and in those on PATH."""
    for prefix in dict.fromkeys([origin / ".venv", origin / "venv", *(Path(x).parent for x in os.get_exec_path())]):
        with suppress(OSError):
            for file in sorted(prefix.glob("lib/python*/site-packages/*.pth" if _POSIX else "Lib/site-packages/*.pth")):
                yield from filter(os.path.isabs, os.fsdecode(file.read_bytes()).splitlines())
