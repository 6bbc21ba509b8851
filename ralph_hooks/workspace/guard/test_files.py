"""Which files decide what "the tests pass" means: tests, their configuration, and the scripts that launch them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from ralph_hooks.core.text import decode
from ralph_hooks.workspace.guard.test_sections import scripts_of

# Patterns are compiled on first use, as most hooks never get this far.
_TEST_FOLDER = r"[Tt]ests?|__(tests|snapshots|mocks|fixtures)__|testdata|fixtures|golden|expected|e2e|cypress"
_TEST_NAME = (
    r"tests?\.\w+|test[_-].*|.*[._-]tests?\.\w+|.*[._]spec\.([cm]?[jt]sx?|rb|lua)|.*[a-z](Tests?|Spec)\.(java|kt|cs|swift"
    r"|php|scala)|.*\.(snap|golden|bats|feature|expected)|expected([._-].*)?\.(txt|out|json|csv)"
)
_CONFIG = (
    r"(.*/)?(conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|(site|user)customize\.py"
    r"|(jest|vitest|playwright|cypress|karma|ava)\.(config|conf|setup|workspace)\.\w+|setupTests\.\w+|\.mocharc.*"
    r"|\.npmrc|\.rspec|phpunit\.xml(\.dist)?|nextest\.toml|\.cargo/config(\.toml)?)"
    r"|_?(pytest|unittest)(\.py|/.*)"  # `python -m pytest` would run these instead
)
_SHELL_NAME = r".*\.(sh|bash|ps1|bat|cmd)"
_LAUNCHER_NAME = r"((run[_-]?)?(all[_-]?)?(tests?|checks?|verify|ci)([_-][^.]*)?|[^.]*[_-]tests?)"
_SCRIPT_ENDING = r"(\.(sh|bash|ps1|bat|cmd|py|[cm]?js|rb|pl))?"
_STARTS_PROGRAMS = r"subprocess|pytest\.main|child_process|execa|node:test|Bun\.spawn"
_RUNS_TESTS = (
    r"\b(pytest|unittest|tox|jest|vitest|mocha|rspec|ctest|bats|node:test)\b|--test\b"
    r"|\b(npm|pnpm|yarn|bun|go|cargo|make) +(run +)?test"
)
_RECIPE_FILES = {"make": r"GNUmakefile|[Mm]akefile|.*\.mk", "just": r"\.?[Jj]ustfile", "task": r"Taskfile\.ya?ml"}
_LINTER = (
    r"(\S*python3? -m |npx |(uv|poetry) run |\S*/)?(ruff|black|isort|flake8|pylint|mypy|pyright|eslint|prettier|biome"
    r"|tsc|gofmt|shellcheck|cargo (clippy|fmt)|go vet|(make|(npm|pnpm|yarn)( run)?) (lint|format|typecheck))\b[^;|]*"
)

Reader = Callable[[str], "bytes | None"]


def matches(path: str, globs: Iterable[str]) -> bool:
    """As in .gitignore: a glob without a slash matches at any depth, and a folder takes all that is in it."""
    for glob in globs:
        bare = glob.replace("\\", "/").removeprefix("./").strip("/")
        forms = {bare, bare.replace("**/", "")} | ({f"*/{bare}"} if "/" not in glob.rstrip("/") else set())
        if any(fnmatchcase(path, form) or fnmatchcase(path, f"{form}/*") for form in forms):
            return True
    return False


def is_config(path: str) -> bool:
    return bool(re.fullmatch(_CONFIG, path))


def is_test(path: str) -> bool:
    *folders, name = path.split("/")
    if folders[:1] == [".ralph"] or (name.endswith(".md") and "tests" not in folders):
        return False
    in_folder = folders[:1] == ["spec"] or any(re.fullmatch(_TEST_FOLDER, folder) for folder in folders)
    return (in_folder or bool(re.fullmatch(_TEST_NAME, name))) and not is_config(path)


def is_recipe_file(path: str, reached: set[str]) -> bool:
    """A Makefile, or its like, of a tool that the checks use."""
    return any(re.fullmatch(_RECIPE_FILES[tool], posixpath.basename(path)) for tool in reached & _RECIPE_FILES.keys())


def without_linters(command: str) -> str:
    """What is left of a check that runs tests. A linter may rightly fail on a test that has since been tidied."""
    steps = [step.strip() for step in command.split("&&")]
    kept = [step for step in steps if not re.fullmatch(_LINTER, step)]
    return command if kept == steps or (re.search("[\"'(]", command) and len(steps) > 1) else " && ".join(kept)


def words(text: str) -> set[str]:
    return {word.removeprefix("./") for word in re.findall(r"[\w.:@/+-]+", text.replace("\\", "/"))}


def launchers(commands: Sequence[str], files: set[str], read: Reader) -> tuple[set[str], set[str]]:
    """The scripts that the checks go through, and every word on the way, which takes in package.json's scripts."""
    found: set[str] = set()
    reached: set[str] = set()
    packages = [scripts_of(read(path)) for path in sorted(files) if posixpath.basename(path) == "package.json"][:50]
    texts = list(commands)
    while texts:
        new = words(texts.pop()) - reached
        reached |= new
        names = [name for word in new for name in (word, f"pre{word}", f"post{word}")]
        texts += [str(scripts[name]) for scripts in packages for name in names if name in scripts]
        # A script may be named from another folder, as after `cd` or with $(dirname "$0").
        ends = {posixpath.basename(word) for word in new}
        named = [path for path in files - found if posixpath.basename(path) in ends or is_recipe_file(path, new)]
        for path in sorted(named)[:50]:
            name, content = posixpath.basename(path), decode((read(path) or b"")[:200_000])
            is_shell = bool(re.fullmatch(_SHELL_NAME, name) or re.match(r"#!.*sh\b", content))
            starts_tests = (is_shell or re.search(_STARTS_PROGRAMS, content)) and (
                re.search(_RUNS_TESTS, content) or any(map(is_test, words(content) & files))
            )
            if is_recipe_file(path, reached) or re.fullmatch(_LAUNCHER_NAME + _SCRIPT_ENDING, name) or starts_tests:
                found.add(path)
                texts += [content] if is_shell or is_recipe_file(path, reached) else []
    return found, reached


def test_names(content: bytes | None) -> set[str]:
    pattern = r"""\b(?:def|func|fn) ([Tt]est\w*)|\b(?:it|test)\(\s*["'`]([^"'`\n]{1,200})"""
    return {function or title for function, title in re.findall(pattern, decode(content or b""))}
