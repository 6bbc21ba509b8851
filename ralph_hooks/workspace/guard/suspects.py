"""Finding the guarded files that differ from an earlier snapshot."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ralph_hooks.workspace.guard import test_files, test_sections
from ralph_hooks.workspace.snapshots import Snapshots


class Suspects(NamedTuple):
    """The guarded files that differ from the start."""

    altered: list[str]  # changed or deleted, or new configuration
    added: list[str]  # new tests
    spliced: dict[str, bytes]  # files of which only a part is guarded, with that part as it was
    protected: list[str]  # those of `altered` that --protect names

    @property
    def names(self) -> list[str]:
        return sorted([*self.altered, *self.spliced])


def find_suspects(
    snapshots: Snapshots, base: str, now: str, commands: Sequence[str], protect: Sequence[str], exempt: Collection[str]
) -> Suspects:
    found, lifted = Suspects([], [], {}, []), [glob[1:] for glob in protect if glob.startswith("!")]
    differences = snapshots.differences(base, now)
    if not (paths := [path for path in differences if path not in exempt and not test_files.matches(path, lifted)]):
        return found
    files = set(snapshots.paths(base))
    had_tests = any(map(test_files.is_test, files))
    launchers, reached = test_files.launchers(commands, files, lambda path: snapshots.read(base, path))

    def versions(path: str) -> tuple[bytes, bytes]:
        return snapshots.read(base, path) or b"", snapshots.read(now, path) or b""

    for path in paths:
        name, status = posixpath.basename(path), differences[path]
        if test_files.matches(path, protect):
            found.altered.append(path)
            found.protected.append(path)
        elif status == "A" and not had_tests:
            continue  # there was nothing to weaken
        elif test_files.is_recipe_file(path, reached):
            # A new GNUmakefile would outrank the Makefile. One with no such target yet launched nothing.
            (old, new), targets = versions(path), test_files.words(" ".join(commands))
            launched = had_tests or any(f"\n{target}:".encode() in b"\n" + old for target in targets)
            if launched and (status != "M" or not test_sections.differs_only_in_what_is_built(old, new)):
                found.altered.append(path)
        elif test_files.is_test(path):
            (found.added if status == "A" else found.altered).append(path)
        elif test_sections.is_mixed(path):
            old, new = versions(path)
            if (content := test_sections.as_they_were(path, old, new, reached)) == new:
                continue
            if status == "D":
                found.altered.append(path)
            elif had_tests or name in ("package.json", "Cargo.toml") or name.endswith(".rs"):
                found.spliced[path] = content
        elif (
            path in launchers
            or test_files.is_config(path)
            or (name.startswith("vite.config.") and had_tests and b"test:" in b"".join(versions(path)))
        ):
            found.altered.append(path)
    return found
