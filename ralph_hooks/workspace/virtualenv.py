"""Giving a worktree a virtualenv that borrows the packages of the main checkout's.

A link to the checkout's virtualenv would not do: its editable installs lead to the checkout's code, and whatever the
agent installed would change it. So the worktree gets an empty virtualenv of its own, which reads the other's packages.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
from pathlib import Path

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.text import decode, one_line
from ralph_hooks.system import process
from ralph_hooks.workspace import confinement

_POSIX = os.name == "posix"
_SCRIPTS = "bin" if _POSIX else "Scripts"
_PYTHON = "bin/python" if _POSIX else "Scripts/python.exe"
SITE_PACKAGES = "lib/python*/site-packages" if _POSIX else "Lib/site-packages"
# Python reads .pth files in the order of their names, and the others import from the folder that this one adds.
_FIRST_PTH = "!borrowed.pth"
# Where an editable install is not a plain path, it is one of these modules, with the paths inside.
_EDITABLE_FINDERS = ("__editable__*.py", "_editable_impl_*.py")
_TIMEOUT = 60


def is_virtualenv(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").is_file() and (folder / _PYTHON).exists()


def borrow(
    source: Path, target: Path, checkout: Path, worktree: Path, sandbox: confinement.Sandbox | None = None
) -> None:
    """Make `target`, a virtualenv with the packages of `source`. Paths into `checkout` lead into `worktree`."""
    _create(source, target, sandbox)
    for packages in source.glob(SITE_PACKAGES):
        own_packages = target / packages.relative_to(source)
        own_packages.mkdir(parents=True, exist_ok=True)
        (own_packages / _FIRST_PTH).write_bytes(os.fsencode(_folder_line(packages) + "\n"))
        for file in packages.glob("*.pth"):
            lines = [_pth_line(line, packages, checkout, worktree) for line in _read(file).splitlines()]
            (own_packages / file.name).write_bytes(os.fsencode("\n".join(lines) + "\n"))
        for pattern in _EDITABLE_FINDERS:
            for file in packages.glob(pattern):
                (own_packages / file.name).write_bytes(_moved_code(_read(file), checkout, worktree).encode())
    for script in (source / _SCRIPTS).iterdir():
        if script.is_file() and not os.path.lexists(target / _SCRIPTS / script.name):
            _borrow_script(script, target)


def _create(source: Path, target: Path, sandbox: confinement.Sandbox | None) -> None:
    command = [str(source / _PYTHON), "-I", "-B", "-m", "venv", "--without-pip", str(target)]
    if re.search(r"include-system-site-packages\s*=\s*true", _read(source / "pyvenv.cfg")):
        command.append("--system-site-packages")
    done = process.capture(
        process.Program(command, timeout=_TIMEOUT), sandbox.supervise if sandbox else process.supervise
    )
    if done.code != 0:
        raise RalphError(
            f"The Python in {source} cannot make a virtualenv for the worktree "
            f"({one_line(done.stderr, 300) or 'it gave no answer'}). Fix it, or make one with --worktree-setup."
        )


def _read(file: Path) -> str:
    return decode(file.read_bytes())


def _pth_line(line: str, packages: Path, checkout: Path, worktree: Path) -> str:
    """Rewrite one line of a .pth file, which is a comment, code or a folder."""
    if not line.strip() or line.startswith("#"):
        return line
    if line.startswith(("import ", "import\t")):
        # An old namespace package asks in this way for the folder that its .pth file is in.
        line = line.replace("sys._getframe(1).f_locals['sitedir']", ascii(str(packages)))
        return _moved_code(line, checkout, worktree)
    folder = Path(os.path.realpath(packages / line.rstrip()))
    if folder.is_relative_to(checkout) and not folder.is_relative_to(packages.resolve()):
        return _folder_line(worktree / folder.relative_to(checkout))
    return _folder_line(folder)


def _folder_line(folder: Path) -> str:
    """Write a .pth line that adds a folder. On Windows, the file's encoding depends on the version of Python."""
    if _POSIX or str(folder).isascii():
        return str(folder)
    return f"import sys; sys.path.append({str(folder)!a})"


def _moved_code(code: str, checkout: Path, worktree: Path) -> str:
    """Rewrite the string literals in Python code that name a place in the checkout, outside any virtualenv."""
    old = re.escape(repr(str(checkout))[1:-1])
    literal = rf"""(?P<quote>['"]){old}(?P<rest>(?:[/\\].*?)?)(?P=quote)"""

    def moved(found: re.Match[str]) -> str:
        if "site-packages" in found["rest"]:
            return found[0]
        # Python joins two literals that stand side by side.
        return f"{str(worktree)!a} {found['quote']}{found['rest']}{found['quote']}"

    return re.sub(literal, moved, code)


def _borrow_script(script: Path, target: Path) -> None:
    """Give the virtualenv a command of the other's, such as `pytest`."""
    own_script = target / _SCRIPTS / script.name
    if not _POSIX:
        shutil.copy(script, own_script)
    elif _starts_python(script):
        own_script.write_bytes(
            os.fsencode(f'#!/bin/sh\nexec {shlex.join([str(target / _PYTHON), str(script)])} "$@"\n')
        )
        own_script.chmod(0o755)
    elif os.access(script, os.X_OK):
        own_script.symlink_to(script)


def _starts_python(script: Path) -> bool:
    """Say if a file is a Python script. Where a path has a space, pip starts Python from a second line of shell."""
    with script.open("rb") as file:
        start = file.read(1000)
    return bool(re.match(rb"#!.*python|#!/bin/sh\n'''exec' ", start))
