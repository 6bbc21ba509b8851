"""Telling tests and their configuration from other files, by their names."""

from __future__ import annotations

import re

from ralph_hooks.core.text import decode

_TEST_FOLDERS = {
    *("test", "tests", "Test", "Tests", "e2e", "cypress"),
    *("__tests__", "__snapshots__", "__mocks__", "__fixtures__"),
    *("testdata", "fixtures", "golden", "expected"),
}
_TEST_ENDINGS = (".snap", ".golden", ".bats", ".feature", ".expected")
# Compiling a pattern is slow, so each is tried only on a name that has its word.
_TEST_NAMES = (
    ("test", r"(.*[._-])?tests?\.\w+"),
    ("test", r"test[_-].*"),
    ("Test", r".*[a-z]Tests?\.(java|kt|cs|swift|php|scala)"),
    ("Spec", r".*[a-z]Spec\.(java|kt|cs|swift|php|scala)"),
    ("spec", r".*[._]spec\.([cm]?[jt]sx?|rb|lua)"),
    ("expected", r"expected([._-].*)?\.(txt|out|json|csv)"),
)
_CONFIG_NAMES = (
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|(site|user)customize\.py",
    r"(jest|vitest|playwright|cypress|karma|ava)\.(config|conf|setup|workspace)\.\w+",
    r"setupTests\.\w+|\.mocharc.*|\.npmrc|bunfig\.toml",
    r"\.coveragerc(\.toml)?|\.(nyc|c8)rc(\.\w+)?|(nyc|c8)\.config\.\w+|\.?tarpaulin\.toml",
    r"\.rspec|phpunit\.xml(\.dist)?",
    r"nextest\.toml|\.cargo/config(\.toml)?",
)
_SHADOWS_RUNNER = r"_?(pytest|unittest)(\.py|/.*)"  # `python -m pytest` would run these instead

_TEST_FUNCTION = r"\b(?:def|func|fn) ([Tt]est\w*)"
_TEST_TITLE = r"""\b(?:it|test)\(\s*["'`]([^"'`\n]{1,200})"""


def is_config(path: str) -> bool:
    """Say whether a file is wholly about how tests are run."""
    names = "|".join(_CONFIG_NAMES)
    return bool(re.fullmatch(f"(.*/)?({names})", path) or re.fullmatch(_SHADOWS_RUNNER, path))


def is_test(path: str) -> bool:
    """Say whether a file is a test, or data for one."""
    return _looks_like_a_test(path) and not is_config(path)


def _looks_like_a_test(path: str) -> bool:
    *folders, name = path.split("/")
    if path.startswith(".ralph/"):
        return False
    if name.endswith(".md") and "tests" not in folders:
        return False
    if path.startswith("spec/"):
        return True
    if _TEST_FOLDERS.intersection(folders) or name.endswith(_TEST_ENDINGS):
        return True
    return any(word in name and re.fullmatch(pattern, name) for word, pattern in _TEST_NAMES)


def test_names(content: bytes | None) -> set[str]:
    """Find the names of the tests that a file defines."""
    text = decode(content or b"")
    return {*re.findall(_TEST_FUNCTION, text), *re.findall(_TEST_TITLE, text)}


def words(text: str) -> set[str]:
    """Split a command or a script into the words that could name a program or a file."""
    return {word.removeprefix("./") for word in re.findall(r"[\w.:@/+-]+", text.replace("\\", "/"))}
