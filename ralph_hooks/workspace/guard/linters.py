"""The linters, formatters and type checkers that a check may run, and where each keeps its settings."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from typing import NamedTuple

_PYTHON = (".py", ".pyi")
_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts", ".vue")
_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", *_TYPESCRIPT)


class Linter(NamedTuple):
    """Each field but `sources` is a regular expression."""

    program: str  # a word of a command that runs it
    sources: tuple[str, ...]  # the endings of the files that it checks
    files: str = ""  # the names of files that hold only its settings
    sections: str = ""  # its sections of pyproject.toml, setup.cfg and Cargo.toml, or its keys in package.json


LINTERS = (
    Linter("ruff", _PYTHON, r"\.?ruff\.toml", r"tool\.ruff"),
    Linter("flake8|pycodestyle", _PYTHON, r"\.flake8|tox\.ini", r"(tool\.)?(flake8|pycodestyle)"),
    Linter("pylint", _PYTHON, r"\.?pylintrc(\.toml)?", r"(tool\.)?pylint"),
    Linter("d?mypy", _PYTHON, r"\.?mypy\.ini", r"(tool\.)?mypy"),
    Linter("(based)?pyright", _PYTHON, r"pyrightconfig\.json", r"tool\.(based)?pyright"),
    Linter("ty", _PYTHON, r"ty\.toml", r"tool\.ty"),
    Linter("black", _PYTHON, sections=r"tool\.black"),
    Linter("isort", _PYTHON, r"\.isort\.cfg", r"(tool[.:])?isort"),
    Linter("eslint", _JAVASCRIPT, r"eslint\.config\.\w+|\.eslint(rc.*|ignore)|eslint-suppressions\.json", r"eslint\w+"),
    Linter("oxlint", _JAVASCRIPT, r"\.oxlintrc\.json"),
    Linter("biome", _JAVASCRIPT, r"biome\.jsonc?"),
    Linter("prettier", _JAVASCRIPT, r"prettier\.config\.\w+|\.prettier(rc.*|ignore)", "prettier"),
    Linter("(vue-)?tsc", _TYPESCRIPT, r"[jt]sconfig(\..+)?\.json"),
    Linter("clippy", (".rs",), r"\.?clippy\.toml", r"(workspace\.)?lints"),
    Linter("rustfmt|fmt", (".rs",), r"\.?rustfmt\.toml"),
    Linter("golangci-lint", (".go",), r"\.golangci\.\w+"),
    Linter("staticcheck", (".go",), r"staticcheck\.conf"),
    Linter("shellcheck", (".sh", ".bash"), r"\.?shellcheckrc"),
    Linter("rubocop", (".rb",), r"\.rubocop.*\.yml"),
)

# Only in the presence of `cargo` is "fmt" a linter, and `_LINT_STEP` spells that out.
PROGRAMS = "|".join(linter.program for linter in LINTERS).replace("|fmt", "")
_RUN_THROUGH = r"\S*python3? -m |npx |(uv|poetry|pdm) run |\S*/"
_LINT_TARGET = r"(make|(npm|pnpm|yarn|bun)( run)?) (lint|format|typecheck)"
_LINT_STEP = rf"({_RUN_THROUGH})?({PROGRAMS}|gofmt|cargo (clippy|fmt)|go vet|{_LINT_TARGET})\b[^;|]*"


def in_use(reached: Collection[str], files: Collection[str]) -> list[Linter]:
    """List the linters that the checks run, given every word on their way and the files that were there at the start.

    A linter that had nothing to check is left out, since there was nothing to hide from it.
    """
    programs = {posixpath.basename(word) for word in reached}
    named = [linter for linter in LINTERS if any(re.fullmatch(linter.program, program) for program in programs)]
    return [linter for linter in named if any(path.endswith(linter.sources) for path in files)]


def is_settings_file(path: str, linters: Collection[Linter]) -> bool:
    name = posixpath.basename(path)
    return any(re.fullmatch(linter.files, name) for linter in linters)


def without_linters(command: str) -> str:
    """Return the steps of a check that may run tests. A linter may rightly fail on a test that was since tidied."""
    steps = _steps(command)
    kept = [step for step in steps if not re.fullmatch(_LINT_STEP, step)]
    if kept == steps:
        return command
    if all(map(_is_cd, kept)):
        return ""
    return " && ".join(kept)


def only_linters(command: str) -> str:
    """Return the steps of a check that `without_linters` leaves out, or "" if there are none."""
    if without_linters(command) == command:
        return ""
    return " && ".join(step for step in _steps(command) if re.fullmatch(_LINT_STEP, step) or _is_cd(step))


def _steps(command: str) -> list[str]:
    """Split a command at `&&`. One that has quotes or brackets cannot be split safely, and is given back whole."""
    if "&&" in command and re.search("[\"'(]", command):
        return [f"({command})"]
    return [step.strip() for step in command.split("&&")]


def _is_cd(step: str) -> bool:
    return step.startswith("cd ")
