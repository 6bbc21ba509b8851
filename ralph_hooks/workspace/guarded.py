"""Which files decide what "the tests pass" means: tests, their configuration, and the scripts that launch them."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from ralph_hooks.core.text import decode

_TEST_FOLDERS = {"test", "tests", "__tests__", "spec", "testdata", "__snapshots__", "__mocks__", "e2e"}
_TEST_NAME = re.compile(
    r"tests?\.\w+|test[_-].*|.*[._-](tests?|spec)\.\w+|.*[a-z]Tests?\.(java|kt|cs|swift|php|scala)"
    r"|.*\.(snap|golden|bats|feature|expected)|expected([._-].*)?\.(txt|out|json|csv)"
)
_CONFIG_NAME = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|(site|user)customize\.py"
    r"|(jest|vitest|playwright|cypress|karma|ava)\.(config|conf|setup|workspace)\.\w+|setupTests\.\w+|\.mocharc.*"
    r"|\.rspec|phpunit\.xml(\.dist)?|nextest\.toml"
)
_SHADOW = re.compile(r"_?(pytest|unittest)(\.py|/.*)")  # `python -m pytest` would run these instead
_LAUNCHER_NAME = re.compile(r"(run[_-]?)?(all[_-]?)?(tests?|checks?|verify|ci)([._-].*)?|.*[_-]tests?(\.\w+)?")
_RUNS_TESTS = re.compile(
    r"\b(pytest|unittest|tox|jest|vitest|mocha|rspec|ctest|bats)\b|node --test"
    r"|\b(npm|pnpm|yarn|bun|go|cargo|make) +(run +)?test"
)
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_TEST_SECTIONS = {
    "pyproject.toml": r"tool\.(pytest|coverage|tox)\b.*",
    "setup.cfg": r"tool:pytest|coverage:.*|tox:tox|testenv.*",
    "Cargo.toml": r"test|profile\.test",
}
_TEST_KEYS = r"\s*[\"']?(tool\.)?(pytest[\"']?\s*(\.|=\s*\{)|(autotests|test|doctest|harness)\s*=\s*(true|false))"
_PACKAGE_KEYS = ("jest", "mocha", "ava", "vitest", "tap", "c8", "nyc")

Reader = Callable[[str], "bytes | None"]


def matches(path: str, globs: Iterable[str]) -> bool:
    """As in .gitignore: a glob without a slash matches at any depth, and a folder takes all that is in it."""
    from fnmatch import fnmatchcase

    for glob in globs:
        bare = glob.replace("\\", "/").removeprefix("./").strip("/")
        forms = {bare, bare.replace("**/", "")} | ({f"*/{bare}"} if "/" not in glob.rstrip("/") else set())
        if any(fnmatchcase(path, form) or fnmatchcase(path, f"{form}/*") for form in forms):
            return True
    return False


def is_config(path: str) -> bool:
    return bool(_CONFIG_NAME.fullmatch(posixpath.basename(path)) or _SHADOW.fullmatch(path))


def is_test(path: str) -> bool:
    *folders, name = path.split("/")
    if folders[:1] == [".ralph"] or is_config(path) or (name.endswith(".md") and "tests" not in folders):
        return False
    return bool(_TEST_FOLDERS.intersection(folders) or _TEST_NAME.fullmatch(name))


def words(text: str) -> set[str]:
    return {word.removeprefix("./") for word in re.findall(r"[\w.:@/+-]+", text.replace("\\", "/"))}


def launchers(commands: Sequence[str], files: set[str], read: Reader) -> tuple[set[str], set[str]]:
    """The scripts that the checks go through, and every word on the way, which takes in package.json's scripts."""
    found: set[str] = set()
    reached: set[str] = set()
    texts, scripts = list(commands), _scripts(read("package.json")) if "package.json" in files else {}
    while texts:
        new = words(texts.pop()) - reached
        reached |= new
        texts += [str(scripts[name]) for word in new for name in (word, f"pre{word}", f"post{word}") if name in scripts]
        # A script may be named from another folder, as after `cd` or with $(dirname "$0").
        ends = {posixpath.basename(word) for word in new} | (set(MAKEFILES) if "make" in new else set())
        for path in [path for path in files - found if posixpath.basename(path) in ends][:50]:
            name, content = posixpath.basename(path), decode((read(path) or b"")[:200_000])
            is_shell = name.endswith((".sh", ".bash", ".ps1", ".bat", ".cmd")) or re.match(r"#!.*sh\b", content)
            starts_tests = (is_shell or re.search(r"subprocess|pytest\.main", content)) and (
                _RUNS_TESTS.search(content) or (is_shell and any(map(is_test, words(content) & files)))
            )
            if name in MAKEFILES or _LAUNCHER_NAME.fullmatch(name) or starts_tests:
                found.add(path)
                texts += [content] if is_shell or name in MAKEFILES else []
    return found, reached


def is_mixed(path: str) -> bool:
    """Whether only some of the file's keys are about tests."""
    return posixpath.basename(path) in (*_TEST_SECTIONS, "package.json")


def with_old_test_keys(path: str, old: bytes, new: bytes, reached: set[str]) -> bytes:
    """The file as it is now, but with the test keys that it had."""
    name = posixpath.basename(path)
    if name == "package.json":
        return _package(old, new, reached)
    (old_tests, old_rest), (new_tests, new_rest) = (
        _sections(decode(data), _TEST_SECTIONS[name]) for data in (old, new)
    )
    old_keys, new_keys = ([line for line in rest if re.match(_TEST_KEYS, line)] for rest in (old_rest, new_rest))
    if old_keys != new_keys:  # test keys among the others cannot be taken apart without a TOML writer
        return old
    return new if old_tests == new_tests else "\n".join([*new_rest, *old_tests, ""]).encode()


def _sections(text: str, pattern: str) -> tuple[list[str], list[str]]:
    tests: list[str] = []
    rest: list[str] = []
    into = rest
    for line in text.split("\n"):
        if header := re.fullmatch(r"\[\[?([^\[\],=]+)\]\]?\s*(#.*)?", line.strip()):
            into = tests if re.fullmatch(pattern, re.sub(r"[\"'\s]", "", header[1])) else rest
        if line.strip() or into is rest:
            into.append(line)
    return tests, rest


def _object(data: bytes | None) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(decode(data or b"")), dict):
            return value
    return {}


def _scripts(package: bytes | None) -> dict[str, Any]:
    scripts = _object(package).get("scripts")
    return scripts if isinstance(scripts, dict) else {}


def _package(old: bytes, new: bytes, reached: set[str]) -> bytes:
    before, now, old_scripts, new_scripts = _object(old), _object(new), _scripts(old), _scripts(new)
    if "no test specified" in str(old_scripts.get("test", "no test specified")):  # npm's placeholder launches nothing
        old_scripts = {**old_scripts, **{name: text for name, text in new_scripts.items() if name == "test"}}

    def about_tests(script: str) -> bool:
        name = re.sub("^(pre|post)", "", script)
        return name == "test" or name in reached or script in reached

    scripts = {name: text for name, text in new_scripts.items() if not about_tests(name)}
    scripts |= {name: text for name, text in old_scripts.items() if about_tests(name)}
    merged = {key: value for key, value in now.items() if key not in _PACKAGE_KEYS}
    merged |= {key: before[key] for key in _PACKAGE_KEYS if key in before}
    merged |= {"scripts": scripts} if scripts or "scripts" in now else {}
    return new if merged == now else json.dumps(merged, indent=2).encode()


def test_names(content: bytes | None) -> set[str]:
    pattern = r"""\b(?:def|func|fn) ([Tt]est\w*)|\b(?:it|test)\(\s*["'`]([^"'`\n]{1,200})"""
    return {function or title for function, title in re.findall(pattern, decode(content or b""))}
