"""The test commands of JavaScript projects. None of them waits for files to change."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from ralph_hooks.workspace.detect.folder import Folder, Suite, head

_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_TEST_FILE = r"(^|/)((test|tests|__tests__)/.*|test(-[^/]*)?|[^/]*[._-](test|spec))\.[cm]?[jt]sx?$"
_QUOTED = r"\"[^\"]*\"|'[^']*'"
_STEP_END = r"&&|\|\||;"
_DOES_NOTHING = r"\s*($|(echo|exit|true|false|:)(\s|$))"

_SCRIPTS_THAT_RUN_ONCE = ("test:ci", "test:run", "test:once", "test:unit")
_WATCH_FLAG = r" --watch(All)?(=true)?(?![\w=-]| false)"
_ASKS_TO_WATCH = rf"{_WATCH_FLAG}|\b(vitest|mocha|ava)\b.* (-w|watch|dev)(\s|$)|\b(nodemon|cypress open)\b"
_WATCHES_BY_DEFAULT = r"(?<![\w.-])(vitest|(react-scripts|react-app-rewired|craco|ng) test|karma start)(?![\w.-])"
_ASKS_TO_RUN_ONCE = r"vitest run\b|--(run|no-watch|single-run)\b|--watch(All)?[= ]false|\bCI=(true|1)\b"
_FLAGS_TO_RUN_ONCE = {
    r"\bvitest\b": "--run",
    r"\b(jest|react-scripts|react-app-rewired|craco)\b": "--watch=false --watchAll=false",
    r"\b(ng test|mocha|ava)\b": "--watch=false",
    r"\bkarma start\b": "--single-run",
}


def suites(root: Folder) -> list[Suite]:
    """List each package that has tests. A workspace's own test script is taken to run those of its members."""
    found = []
    workspaces: list[Folder] = []
    for part in root.parts("package.json"):
        if any(part.is_inside(workspace) for workspace in workspaces):
            continue
        if command := _command(part):
            found.append(Suite(command, part.name))
            if "workspaces" in _package(part.path) or part.has("pnpm-workspace.yaml", "lerna.json"):
                workspaces.append(part)
    return found


def package_table(folder: Path, name: str) -> dict[str, Any]:
    """Return a table of package.json, such as its scripts."""
    table = _package(folder).get(name)
    if isinstance(table, dict):
        return table
    return {}


def scripts_of(folder: Folder) -> dict[str, str]:
    return {name: text for name, text in package_table(folder.path, "scripts").items() if isinstance(text, str)}


def package_manager(*folders: Path) -> str:
    """Return the package manager that the first of these folders to have one declares, or has a lock file of."""
    for folder in folders:
        declared = str(_package(folder).get("packageManager")).partition("@")[0]
        if declared in ("npm", *_LOCK_FILES.values()):
            return declared
        for name, manager in _LOCK_FILES.items():
            if (folder / name).is_file():
                return manager
        if (folder / "package-lock.json").is_file():
            break
    return "npm"


def _package(folder: Path) -> dict[str, Any]:
    try:
        package = json.loads(head(folder / "package.json"))
    except (ValueError, RecursionError):
        return {}
    if isinstance(package, dict):
        return package
    return {}


def _command(folder: Folder) -> str:
    manager = package_manager(folder.path, folder.project)
    scripts = scripts_of(folder)
    script = scripts.get("test", "")
    has_test_files = any(re.search(_TEST_FILE, path) for path in folder.files)
    steps = re.split(_STEP_END, re.sub(_QUOTED, "", script))

    if all(re.match(_DOES_NOTHING, step) for step in steps):
        has_bun_tests = folder.any_file(_TEST_FILE, "bun:test") or (manager == "bun" and has_test_files)
        return "bun test" if has_bun_tests else ""
    if re.search(r"--test(\s|$)|--passWithNoTests", script) and not has_test_files:
        return ""
    if watches("test", scripts):
        return _without_watching(manager, scripts)
    return _run(manager, "test")


def _run(manager: str, script: str) -> str:
    if script == "test" and manager != "bun":  # `bun test` is Bun's own runner, whatever the script says
        return f"{manager} test"
    return f"{manager} run {script}"


def watches(name: str, scripts: dict[str, str]) -> bool:
    """Say whether a script, or one that it calls, would wait for files to change."""
    script = scripts[name]
    if any(map(_step_watches, re.split(_STEP_END, script))):
        return True
    others = {other: text for other, text in scripts.items() if other != name}
    called = re.findall(r"\b(?:npm|pnpm|yarn|bun)(?: run)?(?: -\S+)* ([\w:-]+)(?! (?:-- )?--run\b)(?![\w:-])", script)
    return any(watches(other, others) for other in called if other in others)


def _step_watches(step: str) -> bool:
    if re.search(_ASKS_TO_WATCH, step):
        return True
    return bool(re.search(_WATCHES_BY_DEFAULT, step)) and not re.search(_ASKS_TO_RUN_ONCE, step)


def _without_watching(manager: str, scripts: dict[str, str]) -> str:
    """Return a command that runs the tests once, or "" if there is no safe way."""
    script = scripts["test"]
    *earlier_steps, last_step = re.split(_STEP_END, script)
    earlier_steps_watch = watches("test", {**scripts, "test": ";".join(earlier_steps)})
    if not earlier_steps_watch and "nodemon" not in last_step:
        # More flags reach only the last step. npm needs `--` before them, and pnpm would pass that on.
        separator = " --" if manager == "npm" else ""
        for runner, flags in _FLAGS_TO_RUN_ONCE.items():
            if re.search(runner, last_step):
                return f"{_run(manager, 'test')}{separator} {flags}"
    for name in _SCRIPTS_THAT_RUN_ONCE:
        if name in scripts and not watches(name, scripts):
            return _run(manager, name)
    if re.fullmatch(r"(node|bun) [\w ./*=-]+", script) and re.search(_WATCH_FLAG, script):
        return re.sub(_WATCH_FLAG, "", script)  # these two have no flag that undoes it
    return ""
