"""Following a check through the scripts and recipes that launch its tests or linters."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ralph_hooks.core.text import decode
from ralph_hooks.workspace.guard import linters, test_files, test_sections

_MOST_FILES = 50  # that are read at each step
_MOST_BYTES = 200_000

_RECIPE_FILES = {  # by the program that reads them
    "make": r"GNUmakefile|[Mm]akefile|.*\.mk",
    "just": r"\.?[Jj]ustfile",
    "task": r"Taskfile\.ya?ml",
    "tox": r"tox\.(ini|toml)",
    "nox": r"noxfile\.py",
    "pre-commit": r"\.pre-commit-config\.yaml",
}
_SHELL_NAME = r".*\.(sh|bash|ps1|bat|cmd)"
_LAUNCHER_STEM = r"(run[_-]?)?(all[_-]?)?(tests?|checks?|verify|ci)([_-][^.]*)?|[^.]*[_-]tests?"
_LAUNCHER_NAME = rf"({_LAUNCHER_STEM})(\.(sh|bash|ps1|bat|cmd|py|[cm]?js|rb|pl))?"
_STARTS_PROGRAMS = r"subprocess|pytest\.main|child_process|execa|node:test|Bun\.spawn"
_RUNS_CHECKS = (
    r"\b(pytest|unittest|tox|jest|vitest|mocha|rspec|ctest|bats|node:test)\b",
    r"--test\b",
    r"\b(npm|pnpm|yarn|bun|go|cargo|make) +(run +)?test",
    rf"\b({linters.PROGRAMS}|gofmt|go vet|cargo fmt|coverage (run|report))\b",
)

Reader = Callable[[str], "bytes | None"]


class Route(NamedTuple):
    """What the checks go through."""

    launchers: set[str]  # the scripts and recipe files
    words: set[str]  # every word of the commands, of those files and of the package.json scripts on the way


def is_recipe_file(path: str, words: Collection[str]) -> bool:
    """Say whether a file is a Makefile, or its like, for a program among these words."""
    name = posixpath.basename(path)
    return any(program in words and re.fullmatch(names, name) for program, names in _RECIPE_FILES.items())


def follow(commands: Sequence[str], files: set[str], read: Reader) -> Route:
    """Follow the commands into the files that they name, and those into the files that they name in turn."""
    route = Route(set(), set())
    manifests = [path for path in sorted(files) if posixpath.basename(path) == "package.json"]
    packages = [test_sections.scripts_of(read(path)) for path in manifests[:_MOST_FILES]]
    texts = list(commands)
    while texts:
        new_words = test_files.words(texts.pop()) - route.words
        route.words.update(new_words)
        for scripts in packages:
            texts += _scripts_named(new_words, scripts)
        for path in _files_named(new_words, files - route.launchers):
            content = decode((read(path) or b"")[:_MOST_BYTES])
            if is_recipe_file(path, route.words) or _is_launcher(path, content, files):
                route.launchers.add(path)
                texts.append(_commands_in(path, content, route.words))
    return route


def _scripts_named(words: set[str], scripts: dict[str, object]) -> list[str]:
    names = [name for word in words for name in (word, f"pre{word}", f"post{word}")]
    return [str(scripts[name]) for name in names if name in scripts]


def _files_named(words: set[str], files: set[str]) -> list[str]:
    # A script may be named from another folder, as after `cd` or with $(dirname "$0").
    names = {posixpath.basename(word) for word in words}
    named = [path for path in files if posixpath.basename(path) in names or is_recipe_file(path, words)]
    return sorted(named)[:_MOST_FILES]


def _commands_in(path: str, content: str, words: set[str]) -> str:
    """Return what to follow in a launcher. In a program that is not a shell script, that is only the linters' names."""
    if _is_shell(path, content) or is_recipe_file(path, words):
        return content
    return " ".join(found[0] for found in re.finditer(rf"\b({linters.PROGRAMS})\b", content))


def _is_shell(path: str, content: str) -> bool:
    return bool(re.fullmatch(_SHELL_NAME, path) or re.match(r"#!.*sh\b", content))


def _is_launcher(path: str, content: str, files: set[str]) -> bool:
    """Tell a launcher from the program under test, which a check may name too."""
    if re.fullmatch(_LAUNCHER_NAME, posixpath.basename(path)):
        return True
    if not _is_shell(path, content) and not re.search(_STARTS_PROGRAMS, content):
        return False
    names_a_test = any(map(test_files.is_test, test_files.words(content) & files))
    return names_a_test or bool(re.search("|".join(_RUNS_CHECKS), content))
