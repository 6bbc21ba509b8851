"""Finding the commands that run a project's tests, for `--verify auto` and `ralph init`.

Several test runners succeed when they find nothing to run, so a command is offered only where there are tests for it.
"""

from __future__ import annotations

import sys
from pathlib import Path

from ralph_hooks.workspace.detect import compiled, make, node, python, tooling
from ralph_hooks.workspace.detect.folder import Folder, Suite, head
from ralph_hooks.workspace.detect.node import package_manager, package_table
from ralph_hooks.workspace.detect.python import MANIFESTS as PYTHON_MANIFESTS

__all__ = [
    "PYTHON_MANIFESTS",
    "Suite",
    "check_command",
    "head",
    "install_commands",
    "package_manager",
    "package_table",
    "suites",
    "tools",
]


def suites(project: Path) -> list[Suite]:
    """List every test suite of a project: one for each language, and one for each part that has its own manifest."""
    root = Folder.read(project)
    found = [*python.suites(root), *node.suites(root), *compiled.suites(root)]
    # Where the top folder has no suite of its own, its Makefile is taken to run those of the parts.
    is_declared_at_top = any(not suite.folder and not suite.is_guess for suite in found)
    if not is_declared_at_top and (command := make.test_command(root)):
        return [Suite(command)]
    return found or python.last_resort(root)


def check_command(project: Path) -> str:
    """Return one shell command that runs every suite, or "" if there is none."""
    found = suites(project)
    if len(found) == 1:
        return found[0].check
    return " && ".join(map(_leaving_folder_unchanged, found))


def tools(project: Path) -> list[tooling.Command]:
    """List the commands that test, lint, format and build a project."""
    return tooling.tools(Folder.read(project))


def install_commands(project: Path) -> list[str]:
    """List the commands that install a project's packages."""
    return tooling.installs(Folder.read(project))


def _leaving_folder_unchanged(suite: Suite) -> str:
    if not suite.folder:
        return suite.command
    if sys.platform == "win32":  # cmd.exe's brackets start no new shell
        return f"pushd {suite.folder} && {suite.command} && popd"
    return f"({suite.check})"
