"""The command that runs a project's tests, for `--verify auto` and `ralph init`.

Several test runners succeed when they find nothing to run, so a command is offered only where there are tests for it.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from ralph_hooks.core.text import decode

PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")
_NOT_SOURCE = {"node_modules", "venv", "site-packages", "target", "vendor", "build", "dist", "__pycache__"}
_MOST_FILES = 50_000
_PYTEST_SIGNS = re.compile(r"^(async )?def test|^class Test\w*(\(\))?:|^(import|from) pytest\b", re.MULTILINE)


def check_command(project: Path) -> str:
    """A shell command, to be run in the project's root. Blank if there is none."""
    paths = list(islice(_files(project), _MOST_FILES))
    # Other languages' projects often have a stray Python script.
    declared = any((project / name).is_file() for name in PYTHON_MANIFESTS)
    finders = (_python, _node, _cargo, _go, _make) if declared else (_node, _cargo, _go, _make, _python)
    return next(filter(None, (find(project, paths) for find in (*finders, _pytest_to_come))), "")


def head(path: Path) -> str:
    """The text of a file, or enough of it to judge by. Blank if it cannot be read."""
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            return ""
        with path.open("rb") as file:
            return decode(file.read(1_000_000))
    except OSError:
        return ""


def package_table(project: Path, name: str) -> dict[str, Any]:
    """A table of package.json, such as its scripts."""
    try:
        table = json.loads(head(project / "package.json"))[name]
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}
    return table if isinstance(table, dict) else {}


def package_manager(project: Path) -> str:
    locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
    return next((tool for name, tool in locks.items() if (project / name).is_file()), "npm")


def _files(project: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(project):
        folders[:] = sorted(
            (name for name in folders if name[0] != "." and name not in _NOT_SOURCE),
            key=lambda name: (not name.startswith("test"), name),  # reached before a data folder uses up the limit
        )
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(project).parts)
        yield from (prefix + name for name in sorted(names))


def _python(project: Path, paths: list[str]) -> str:
    tests = [path for path in paths if re.search(r"(^|/)(test_[^/]*|tests?|[^/]*_test)\.py$", path)]
    sources = {path: text for path in tests[:500] if "def test" in (text := head(project / path))}
    if not sources:
        return ""
    python = _own_python(project) or _system_python()
    if not _wants_pytest(project, paths, list(sources.values())):
        if "DJANGO_SETTINGS_MODULE" in head(project / "manage.py"):
            return f"{python} manage.py test"
        if discovery := _unittest(project, list(sources)):
            return f"{python} -m {discovery}"
    return _pytest(project)


def _pytest_to_come(project: Path, paths: list[str]) -> str:
    """Unlike the others, pytest fails until there is a test."""
    return _pytest(project) if _wants_pytest(project, paths, []) else ""


def _pytest(project: Path) -> str:
    own = _own_python(project)
    python = own or _system_python()
    return f"{python} -m pytest" if own or not shutil.which("pytest") or _has_pytest(python) else "pytest"


def _system_python() -> str:
    return "python" if sys.platform == "win32" else "python3"


def _own_python(project: Path) -> str:
    for folder in (".venv", "venv"):
        python = f"{folder}\\Scripts\\python.exe" if sys.platform == "win32" else f"{folder}/bin/python"
        if (project / python.replace("\\", "/")).is_file():
            return python
    locks = {"uv.lock": "uv", "poetry.lock": "poetry", "Pipfile.lock": "pipenv"}
    tools = (tool for name, tool in locks.items() if (project / name).is_file() and shutil.which(tool))
    return next((f"{tool} run python" for tool in tools), "")


def _wants_pytest(project: Path, paths: list[str], sources: list[str]) -> bool:
    return (
        any(path.rpartition("/")[2] in ("conftest.py", "pytest.ini") for path in paths)
        or any("pytest" in head(project / name) for name in (*PYTHON_MANIFESTS, "tox.ini", "requirements-dev.txt"))
        or any(_PYTEST_SIGNS.search(text) for text in sources)
    )


def _unittest(project: Path, tests: list[str]) -> str:
    """The discovery that reaches every one of these files, if there is one. It enters only packages."""
    names = [path.rpartition("/")[2] for path in tests]
    if all(name.startswith("test") for name in names):
        pattern = ""
    elif all(name.endswith("_test.py") for name in names):
        pattern = ' -p "*_test.py"'
    else:
        return ""
    starts = set()
    for path in tests:
        folder = Path(path).parent
        while folder.parts and (project / folder / "__init__.py").is_file():
            folder = folder.parent
        starts.add(folder.as_posix())
    start = starts.pop()
    if starts or not re.fullmatch(r"[\w.][\w./-]*", start):  # a folder's name must not be read by the shell
        return ""
    return f"unittest discover{'' if start == '.' else f' -s {start}'}{pattern}"


def _has_pytest(python: str) -> bool:
    """False where pytest has an environment of its own, as under pipx."""
    # The path's first entry is the current folder, whose code nobody has approved.
    probe = "import sys; del sys.path[0]; import importlib.util as u; sys.exit(not u.find_spec('pytest'))"
    try:
        return not subprocess.run([python, "-c", probe], input=b"", capture_output=True, timeout=10).returncode
    except (OSError, subprocess.TimeoutExpired):
        return False


def _node(project: Path, paths: list[str]) -> str:
    script = package_table(project, "scripts").get("test")
    if not isinstance(script, str):
        return ""
    steps = re.split(r"&&|\|\||;", re.sub(r"\"[^\"]*\"|'[^']*'", "", script))
    if all(re.match(r"\s*($|(echo|exit|true|false|:)(\s|$))", step) for step in steps):
        return ""
    is_test = re.compile(r"(^|/)((test|tests|__tests__)/.*|test(-[^/]*)?|[^/]*[._-](test|spec))\.[cm]?[jt]sx?$").search
    if re.search(r"--test(\s|$)|--passWithNoTests", script) and not any(map(is_test, paths)):
        return ""
    return f"{package_manager(project)} test"


def _cargo(project: Path, paths: list[str]) -> str:
    manifest = head(project / "Cargo.toml")
    sources = (head(project / path) for path in paths if path.endswith(".rs"))
    if not manifest or not any(re.search(r"#\[(\w+::)*(rs)?test\b", text) for text in sources):
        return ""
    return "cargo test --workspace" if "[workspace]" in manifest else "cargo test"


def _go(project: Path, paths: list[str]) -> str:
    sources = (head(project / path) for path in paths if path.endswith("_test.go"))
    found = "go.mod" in paths and any(re.search(r"^func (Test|Example|Fuzz)", text, re.MULTILINE) for text in sources)
    return "go test ./..." if found else ""


def _make(project: Path, paths: list[str]) -> str:
    makefile = next((head(project / name) for name in ("GNUmakefile", "makefile", "Makefile") if name in paths), "")
    for target in ("test", "check"):
        # Beside a folder of its name, a target that is not phony is always up to date.
        phony = re.search(rf"^\.PHONY\s*:(.*\\\n)*.*(?<![\w-]){target}(?![\w-])", makefile, re.MULTILINE)
        if re.search(rf"^([\w.-]+ +)*{target}( +[\w.-]+)* *:(?!:?=)", makefile, re.MULTILINE):
            return f"make {target}" if phony or not (project / target).exists() else f"make -B {target}"
    return ""
