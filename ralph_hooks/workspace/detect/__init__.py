"""Finding the commands that run a project's tests, for `--verify auto` and `ralph init`.

Several test runners succeed when they find nothing to run, so a command is offered only where there are tests for it.
"""

from __future__ import annotations

import re
import sys
from pathlib import Path

from ralph_hooks.workspace.detect import compiled, node, python
from ralph_hooks.workspace.detect.folder import Folder, Suite, head
from ralph_hooks.workspace.detect.node import package_manager, package_table
from ralph_hooks.workspace.detect.python import MANIFESTS as PYTHON_MANIFESTS

__all__ = ["PYTHON_MANIFESTS", "Suite", "check_command", "head", "package_manager", "package_table", "suites"]


def suites(project: Path) -> list[Suite]:
    """List every test suite of a project: one for each language, and one for each part that has its own manifest."""
    root = Folder.read(project)
    found = [*python.suites(root), *node.suites(root), *compiled.suites(root)]
    # Where the top folder has no suite of its own, its Makefile is taken to run those of the parts.
    is_declared_at_top = any(not suite.folder and not suite.is_guess for suite in found)
    if not is_declared_at_top and (make := _make_command(root)):
        return [Suite(make)]
    return found or python.last_resort(root)


def check_command(project: Path) -> str:
    """Return one shell command that runs every suite, or "" if there is none."""
    found = suites(project)
    if len(found) == 1:
        return found[0].check
    return " && ".join(map(_leaving_folder_unchanged, found))


def _leaving_folder_unchanged(suite: Suite) -> str:
    if not suite.folder:
        return suite.command
    if sys.platform == "win32":  # cmd.exe's brackets start no new shell
        return f"pushd {suite.folder} && {suite.command} && popd"
    return f"({suite.check})"


def _make_command(root: Folder) -> str:
    names = [name for name in ("GNUmakefile", "makefile", "Makefile") if name in root.files]
    if not names:
        return ""
    makefile = root.text(names[0])
    for target in ("test", "check"):
        if not re.search(rf"(?m)^([\w.-]+ +)*{target}( +[\w.-]+)* *:(?!:?=)", makefile):
            continue
        is_phony = re.search(rf"(?m)^\.PHONY\s*:(.*\\\n)*.*(?<![\w-]){target}(?![\w-])", makefile)
        if (root.path / target).exists() and not is_phony:
            return f"make -B {target}"  # beside a folder of its name, the target is always up to date
        return f"make {target}"
    return ""
