"""The targets of a project's Makefile."""

from __future__ import annotations

import re

from ralph_hooks.workspace.detect.folder import Folder


def targets(root: Folder) -> list[str]:
    rules = re.findall(r"(?m)^([\w.-]+(?: +[\w.-]+)*) *:(?!:?=)", _makefile(root))
    return list(dict.fromkeys(" ".join(rules).split()))


def test_command(root: Folder) -> str:
    target = next((name for name in ("test", "check") if name in targets(root)), "")
    if not target:
        return ""
    is_phony = re.search(rf"(?m)^\.PHONY\s*:(.*\\\n)*.*(?<![\w-]){target}(?![\w-])", _makefile(root))
    if (root.path / target).exists() and not is_phony:
        return f"make -B {target}"  # beside a folder of its name, the target is always up to date
    return f"make {target}"


def _makefile(root: Folder) -> str:
    names = [name for name in ("GNUmakefile", "makefile", "Makefile") if name in root.files]
    return root.text(names[0]) if names else ""
