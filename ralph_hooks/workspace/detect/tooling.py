"""The commands that test, lint, format and build a project, and those that install its packages.

Each is the start of a command, to which more words may be added. None is copied from the project's files, apart from
the names of its parts and of its scripts, so a manifest cannot put a command of its own on the list.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from ralph_hooks.workspace.detect import compiled, make, node, python
from ralph_hooks.workspace.detect.folder import Folder

# What a script of package.json or a target of a Makefile is called, such as `lint` or `test:unit`.
_JOB = r"(test|lint|format|fmt|prettier|check|typecheck|type-check|types|tsc|build|compile)([:_-][\w:-]+)?"
_REACHES_OUT = r"deploy|publish|release|push|upload|install|clean"
_MOST_JOBS = 12  # of one manifest
_MOST_PARTS = 10

_PYTHON_TOOLS = ("pytest", "ruff", "black", "isort", "flake8", "pylint", "mypy", "pyright")
_PYTHON_SETTINGS = r"(requirements[\w-]*\.txt|tox\.ini|\.pre-commit-config\.yaml)"
_NODE_TOOLS = ("jest", "vitest", "mocha", "eslint", "prettier", "biome", "oxlint", "tsc")
_NODE_LAUNCHERS = {"npm": ["npx"], "pnpm": ["pnpm exec", "pnpm"], "yarn": ["yarn"], "bun": ["bunx"]}
_INSTALLS = {
    "npm": ("install", "ci"),
    "pnpm": ("install", "add"),
    "yarn": ("install", "add"),
    "bun": ("install", "add"),
    "uv": ("sync", "add"),
    "poetry": ("install", "add"),
    "pdm": ("install", "add"),
    "pipenv": ("install", "sync"),
}


class Command(NamedTuple):
    usual: str
    others: tuple[str, ...] = ()  # other ways to start the same tool


def tools(root: Folder) -> list[Command]:
    found = _make(root)
    for manifests, find in (
        (python.MANIFESTS, _python),
        (("package.json",), _node),
        (("Cargo.toml",), _cargo),
        (("go.mod",), _go),
        (compiled.JVM_MANIFESTS, _jvm),
    ):
        for part in root.parts(*manifests)[:_MOST_PARTS]:
            if part.name:
                found.append(Command(f"cd {part.name}"))
            found += find(part)
    if not root.has(*python.MANIFESTS) and python.test_files(root):  # Python needs no manifest
        found += _python(root)
    return list(dict.fromkeys(found))


def installs(root: Folder) -> list[str]:
    found = []
    for part in root.parts(*python.MANIFESTS):
        if manager := python.manager(part):
            found += [f"{manager} {verb}" for verb in _INSTALLS[manager]]
        elif own := python.virtualenv(part):  # a bare `pip` would install somewhere else
            found += [f"{_beside(own)}pip install", f"{own} -m pip install"]
        else:
            found += ["pip install", f"{python.system_python()} -m pip install"]
    for part in root.parts("package.json"):
        manager = node.package_manager(part.path, part.project)
        found += [f"{manager} {verb}" for verb in _INSTALLS[manager]]
    if root.parts("Cargo.toml"):
        found.append("cargo add")
    if root.parts("go.mod"):
        found += ["go get", "go mod tidy"]
    return list(dict.fromkeys(found))


def _jobs(names: list[str]) -> list[str]:
    jobs = [name for name in names if re.fullmatch(_JOB, name, re.ASCII) and not re.search(_REACHES_OUT, name)]
    return sorted(jobs, key=len)[:_MOST_JOBS]


def _make(root: Folder) -> list[Command]:
    return [Command(f"make {target}") for target in _jobs(make.targets(root))]


def _python(folder: Folder) -> list[Command]:
    """List the tools that the project's settings name, each as a program and as a module."""
    interpreters = ["python", "python3"]
    launchers = [""]  # what stands before a program's name
    if own := python.virtualenv(folder):
        interpreters.insert(0, own)
        launchers.insert(0, _beside(own))
    if manager := python.manager(folder):
        interpreters.insert(0, f"{manager} run python")
        launchers.insert(0, f"{manager} run ")

    top = [name for name in folder.files if "/" not in name]
    settings = [name for name in top if name in python.MANIFESTS or re.fullmatch(_PYTHON_SETTINGS, name)]
    named = " ".join([*top, *map(folder.text, settings)])  # a file such as ruff.toml names its tool too
    named = re.sub(r"#.*|\blint\.[\w-]+|\bflake8-[\w-]+", "", named)  # ruff's rules are named after other tools
    tests = python.test_files(folder)
    if python.wants_pytest(folder, tests):
        named += " pytest"

    found = []
    for tool in _PYTHON_TOOLS:
        if re.search(rf"\b{tool}(rc|config)?\b", named):
            usual, *others = [f"{launcher}{tool}" for launcher in launchers]
            found.append(Command(usual, (*others, *(f"{each} -m {tool}" for each in interpreters))))
    endings = ["-m unittest"] if tests else []
    if folder.has("manage.py"):
        endings.append("manage.py test")
    if "[build-system]" in folder.text("pyproject.toml"):
        endings.append("-m build")
    for ending in endings:
        usual, *others = [f"{each} {ending}" for each in interpreters]
        found.append(Command(usual, tuple(others)))
    return found


def _beside(interpreter: str) -> str:
    """Give the folder of a virtualenv's programs, with its last slash."""
    return interpreter.rpartition("python")[0]


def _node(folder: Folder) -> list[Command]:
    manager = node.package_manager(folder.path, folder.project)
    scripts = node.scripts_of(folder)
    found = []
    for job in _jobs(list(scripts)):
        if node.watches(job, scripts):
            continue
        has_short_form = manager in ("pnpm", "yarn") or job == "test"
        found.append(Command(f"{manager} run {job}", (f"{manager} {job}",) if has_short_form else ()))
    if any(re.search(r"\bnode .*--test\b", script) for script in scripts.values()):
        found.append(Command("node --test"))
    for tool in _NODE_TOOLS:
        # Only what is installed, since `npx` would download the rest.
        if any((place / "node_modules/.bin" / tool).exists() for place in (folder.path, folder.project)):
            usual, *others = [f"{launcher} {tool}" for launcher in dict.fromkeys([*_NODE_LAUNCHERS[manager], "npx"])]
            found.append(Command(usual, tuple(others)))
    return found


def _cargo(folder: Folder) -> list[Command]:
    return [Command(f"cargo {verb}") for verb in ("test", "build", "check", "clippy", "fmt")]


def _go(folder: Folder) -> list[Command]:
    found = [Command(f"go {verb}") for verb in ("test", "build", "vet")]
    found.append(Command("gofmt", ("go fmt",)))
    if any(name.startswith(".golangci.") for name in folder.files):
        found.append(Command("golangci-lint run"))
    return found


def _jvm(folder: Folder) -> list[Command]:
    goals = ("test", "compile", "package", "verify") if folder.has("pom.xml") else ("test", "build", "check")
    return [Command(f"{compiled.jvm_program(folder)} {goal}") for goal in goals]
