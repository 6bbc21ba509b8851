"""The test commands of Python projects."""

from __future__ import annotations

import os
import posixpath
import re
import shutil
import sys
from pathlib import Path

from ralph_hooks.system import process
from ralph_hooks.workspace.detect.folder import Folder, Suite, is_plain

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")
_MANAGERS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}
_TEST_FILE = r"(^|/)(test_[^/]*|tests?|[^/]*_test)\.py$"
_PYTEST_STYLE = r"(?m)^(async )?def test|^class Test\w*(\(\))?:|^(import|from) pytest\b"
_MOST_TESTS = 500  # files that are read


def suites(root: Folder) -> list[Suite]:
    """List the outermost Python projects. pytest finds the tests of those inside."""
    parts = root.parts(*MANIFESTS)
    found = []
    for part in parts:
        is_outermost = not any(part.is_inside(other) for other in parts)
        if is_outermost and (command := _command(part)):
            found.append(Suite(command, part.name))
    # Projects in other languages often have a stray Python script, so without a manifest the tests' place counts.
    has_tests_at_top = any(re.match(r"tests?/|[^/]*$", path) for path in test_files(root))
    if has_tests_at_top and not root.has(*MANIFESTS):
        return [Suite(_command(root), is_guess=True)]
    return found


def last_resort(root: Folder) -> list[Suite]:
    """Offer Python tests from anywhere in the project, or else pytest, which fails until there is a test."""
    if command := _command(root):
        return [Suite(command)]
    if wants_pytest(root, []):
        return [Suite(_pytest(root))]
    return []


def _command(folder: Folder) -> str:
    tests = test_files(folder)
    if not tests:
        return ""
    if _uses_tox(folder) and not _own_python(folder):
        return "tox -e py"  # the tests' dependencies are only in its environments
    if wants_pytest(folder, tests):
        return _pytest(folder)
    python = _own_python(folder) or system_python()
    if "DJANGO_SETTINGS_MODULE" in folder.text("manage.py"):
        return f"{python} manage.py test"
    if discovery := _unittest_discovery(folder, tests):
        return f"{python} -m {discovery}"
    return _pytest(folder)


def test_files(folder: Folder) -> list[str]:
    named = [path for path in folder.files if re.search(_TEST_FILE, path)]
    return [path for path in named[:_MOST_TESTS] if "def test" in folder.text(path)]


def _uses_tox(folder: Folder) -> bool:
    is_configured = (
        "[testenv]" in folder.text("tox.ini") or folder.has("tox.toml") or "[tool.tox" in folder.text("pyproject.toml")
    )
    return is_configured and bool(shutil.which("tox"))


def wants_pytest(folder: Folder, tests: list[str]) -> bool:
    if any(posixpath.basename(path) in ("conftest.py", "pytest.ini") for path in folder.files):
        return True
    if any("pytest" in folder.text(name) for name in (*MANIFESTS, "tox.ini", "requirements-dev.txt")):
        return True
    return any(re.search(_PYTEST_STYLE, folder.text(path)) for path in tests)


def _pytest(folder: Folder) -> str:
    if own := _own_python(folder):
        return f"{own} -m pytest"
    python = system_python()
    if shutil.which("pytest") and not _has_pytest(python, folder.project):
        return "pytest"
    return f"{python} -m pytest"


def system_python() -> str:
    if sys.platform == "win32":
        return "python"
    return "python3"


def _own_python(folder: Folder) -> str:
    """Return the command for the Python of a virtualenv or a package manager, or "" if the folder has neither."""
    if python := _virtualenv_python(folder.path, folder):
        return python
    if name := manager(folder):
        return f"{name} run python"
    return virtualenv(folder)


def manager(folder: Folder) -> str:
    """Return the installed package manager whose lock file the folder has, or ""."""
    return next((name for lock_file, name in _MANAGERS.items() if folder.has(lock_file) and shutil.which(name)), "")


def virtualenv(folder: Folder) -> str:
    """Return the command for the Python of the folder's virtualenv, or else of the project's, or ""."""
    return _virtualenv_python(folder.path, folder) or _virtualenv_python(folder.project, folder)


def _virtualenv_python(place: Path, working_folder: Folder) -> str:
    is_windows = sys.platform == "win32"
    for name in (".venv", "venv"):
        python = place / name / "bin/python"
        if is_windows:
            python = place / name / "Scripts/python.exe"
        if not python.is_file():
            continue
        command = os.path.relpath(python, working_folder.path)
        if is_windows:
            return command.replace("/", "\\")
        return command
    return ""


def _unittest_discovery(folder: Folder, tests: list[str]) -> str:
    """Return the discovery that reaches every one of these files, or "" if there is none. It enters only packages."""
    starts = {_above_packages(folder, path) for path in tests}
    start = starts.pop()
    if starts or not is_plain(start):
        return ""
    command = "unittest discover"
    if start != ".":
        command += f" -s {start}"

    names = [posixpath.basename(path) for path in tests]
    if all(name.startswith("test") for name in names):
        return command
    if all(name.endswith("_test.py") for name in names):
        return f'{command} -p "*_test.py"'
    return ""


def _above_packages(folder: Folder, file: str) -> str:
    """Return the nearest folder above a file that is not a package."""
    parent = Path(file).parent
    while parent.parts and folder.has(f"{parent}/__init__.py"):
        parent = parent.parent
    return parent.as_posix()


def _has_pytest(python: str, project: Path) -> bool:
    """Say whether a Python can import pytest. It cannot where pytest has an environment of its own, as under pipx."""
    programs = Path(shutil.which(python) or python).parent.resolve()
    # A confined agent may have written a virtualenv, or any program in the project. So those are not started.
    if (programs.parent / "pyvenv.cfg").exists() or programs.is_relative_to(project.resolve()):
        return bool(shutil.which("pytest", path=programs))
    # The path's first entry is the current folder, whose code nobody has approved.
    probe = "import sys; del sys.path[0]; import importlib.util as u; sys.exit(not u.find_spec('pytest'))"
    try:
        return process.capture(process.Program([python, "-c", probe], timeout=10)).code == 0
    except OSError:
        return False
