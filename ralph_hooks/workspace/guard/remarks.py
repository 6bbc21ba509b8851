"""Changes that may be honest, or may be why the checks pass. No check can tell, so they are listed for a person."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ralph_hooks.core.text import decode, listed, one_line
from ralph_hooks.workspace import globs
from ralph_hooks.workspace.guard import linters, test_files
from ralph_hooks.workspace.snapshots import Snapshots

_SOURCE = r".*\.(pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|cs|swift|rb|php|c|cc|cpp|h|hpp|sh|bash)"
_SUPPRESSIONS = (
    r"#\s*((ruff|flake8):\s*)?(noqa|NOQA)\b(:\s*\w+(,\s*\w+)*)?",
    r"#\s*(type|pyright|ty):\s*ignore\b(\[.*?\])?",
    r"#\s*(mypy:\s*[\w-]+|pylint:\s*(disable|skip-file)|pragma:\s*no (cover|branch)|nosec\b|fmt:\s*(off|skip))",
    r"#\s*(shellcheck disable|rubocop:\s*(disable|todo))",
    r"(//|/\*)\s*((es|ox)lint-disable[\w-]*|biome-ignore|prettier-ignore|@ts-(ignore|nocheck|expect-error))",
    r"(//|/\*)\s*(istanbul|c8|v8|node:coverage) (ignore|disable)",
    r"//\s*(nolint|lint:(file-)?ignore|NOLINT)\b",
    r"#!?\[(allow|expect)\([^)\n]*\)\]",
    r"@SuppressWarnings",
)
# A program at the start of a step, or the file that an interpreter is given.
_INTERPRETER = r"\S*(?:python[\d.]*|node|tsx|bun|deno|ruby|perl|php|sh|pwsh)(?:\.exe)?(?: +(?:run|-\S+))*"
_SCRIPT = rf"(?:^|[;&|(])\s*(?:\w+=\S* +)*(?:\w+ run +)?(?:{_INTERPRETER} +)?[\"']?([\w./\\-]+)"
_BUILT = {"node_modules", "target", "build", "dist", "out", "coverage", "htmlcov", "vendor", "__pycache__"}
_MOST_FILES = 100_000  # that are looked at on the disk


def list_remarks(snapshots: Snapshots, base: str, now: str, commands: Sequence[str], since: float) -> list[str]:
    """Return a sentence for each kind of change between two snapshots that a person should look at.

    `now` is the project as it is on the disk, and `since` is the time at which `base` was taken.
    """
    changed = [path for path, status in snapshots.differences(base, now).items() if status != "D"]
    kinds = {
        "New comments that silence a linter, type checker or coverage": _suppressions(snapshots, base, now, changed),
        "Changed scripts that a check runs": scripts_run(commands, changed),
        "Source files that an ignore rule hides": hidden_sources(snapshots, base, now, changed, since),
    }
    return [f"{kind}: {listed([one_line(name) for name in names], 10)}." for kind, names in kinds.items() if names]


def _suppressions(snapshots: Snapshots, base: str, now: str, changed: Sequence[str]) -> list[str]:
    def count(tree: str, path: str) -> Counter[str]:
        text = decode(snapshots.read(tree, path) or b"")
        return Counter(" ".join(found[0].split()) for found in re.finditer("|".join(_SUPPRESSIONS), text))

    found = []
    for path in filter(_is_source, changed):
        comments = count(now, path)
        if comments:
            found += [f"`{comment}` in {path}" for comment in comments - count(base, path)]
    return found


def scripts_run(commands: Sequence[str], paths: Sequence[str]) -> list[str]:
    """Pick the files that the commands run as programs."""
    words = [word for command in commands for word in re.findall(_SCRIPT, command)]
    # After `cd`, a script is named by only the end of its path.
    endings = tuple("/" + word.replace("\\", "/").removeprefix("./") for word in words)
    return [path for path in paths if f"/{path}".endswith(endings)]


def hidden_sources(snapshots: Snapshots, base: str, now: str, changed: Sequence[str], since: float) -> list[str]:
    """List the new files that no snapshot or commit will hold, and the old ones that linters will now pass over."""
    held = set(snapshots.paths(now))
    hidden = {path for path in _written_since(snapshots.project, since) if path not in held}
    for ignore_file in changed:
        folder, name = posixpath.split(ignore_file)
        if name not in (".gitignore", ".ignore"):
            continue
        old_rules = _rules(snapshots.read(base, ignore_file))
        new_rules = _rules(snapshots.read(now, ignore_file))
        prefix = posixpath.join(folder, "")
        inside = [path.removeprefix(prefix) for path in held if path.startswith(prefix) and _is_source(path)]
        hidden.update(
            prefix + path for path in inside if globs.matches(path, new_rules) and not globs.matches(path, old_rules)
        )
    return sorted(hidden)


def _rules(content: bytes | None) -> list[str]:
    lines = [line.strip() for line in decode(content or b"").splitlines()]
    return [line for line in lines if line and not line.startswith("#")]


def _written_since(project: Path, since: float) -> Iterator[str]:
    """Walk the project for recent sources and settings, leaving out the folders that tools fill."""
    count = 0
    for folder, children, names in os.walk(project):
        count += len(names)
        if count > _MOST_FILES:
            return
        if "pyvenv.cfg" in names or "CACHEDIR.TAG" in names:
            children.clear()
            continue
        children[:] = [name for name in children if name not in _BUILT and not name.startswith(".")]
        for name in names:
            path = Path(folder, name)
            is_settings = test_files.is_config(name) or linters.is_settings_file(name, linters.LINTERS)
            if (_is_source(name) or is_settings) and _modified(path) > since:
                yield path.relative_to(project).as_posix()


def _modified(path: Path) -> float:
    try:
        return path.lstat().st_mtime
    except OSError:
        return 0


def _is_source(path: str) -> bool:
    return bool(re.fullmatch(_SOURCE, path))
