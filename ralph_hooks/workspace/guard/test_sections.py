"""Files of which only a part is about tests: the file as it is now, but with that part as it was."""

from __future__ import annotations

import json
import posixpath
import re
from contextlib import suppress
from typing import Any

from ralph_hooks.core.text import decode

_TEST_SECTIONS = {
    "pyproject.toml": r"tool\.(pytest|coverage|tox)\b.*",
    "setup.cfg": r"tool:pytest|coverage:.*|tox:tox|testenv.*",
    "Cargo.toml": r"test|profile\.test",
}
_TEST_KEY = (
    r"\s*[\"']?(tool\.)?(pytest[\"']?\s*(\.|=\s*\{)|(autotests|test|doctest|harness)\s*=\s*(true|false)"
    r"|default-members\s*=)"
)
_PACKAGE_KEYS = ("jest", "mocha", "ava", "vitest", "tap", "c8", "nyc")
_RUST_TESTS = r"(?ms)^#\[cfg\(test\)\]\s*mod \w+ \{(?:[^\n]*\}$|.*?^\})"
_BUILD_LIST = r"(?m)^\w*(LIBS|LDFLAGS|OBJS|OBJECTS|SRCS?|SOURCES)\s*[:+?]?=(.*\\\n)*.*\n?"


def is_mixed(path: str) -> bool:
    return posixpath.basename(path) in (*_TEST_SECTIONS, "package.json") or path.endswith(".rs")


def as_they_were(path: str, old: bytes, new: bytes, reached: set[str]) -> bytes:
    """`reached` has the names of the package scripts that the checks go through."""
    name, before, now = posixpath.basename(path), decode(old), decode(new)
    if name == "package.json":
        return _package(old, new, reached)
    if name.endswith(".rs"):
        modules = re.findall(_RUST_TESTS, before)
        unchanged = not modules or modules == re.findall(_RUST_TESTS, now)
        return new if unchanged else "\n".join([re.sub(_RUST_TESTS, "", now), *modules, ""]).encode()
    (old_tests, old_rest), (new_tests, new_rest) = (_sections(text, _TEST_SECTIONS[name]) for text in (before, now))
    old_keys, new_keys = ([line for line in rest if re.match(_TEST_KEY, line)] for rest in (old_rest, new_rest))
    # These stand among other keys, and cannot be taken apart without a TOML writer.
    if old_keys != new_keys or not _members(before) <= _members(now):
        return old
    return new if old_tests == new_tests else "\n".join([*new_rest, *old_tests, ""]).encode()


def differs_only_in_what_is_built(old: bytes, new: bytes) -> bool:
    """A Makefile's lists of libraries and sources belong to the program, unless they name tests."""
    before, now = decode(old), decode(new)

    def rest(text: str) -> str:
        return re.sub(_BUILD_LIST, lambda line: line[0] if "test" in line[0].lower() else "", text)

    return rest(before) == rest(now)


def _members(text: str) -> set[str]:
    """A workspace's tests are those of its members."""
    return set(re.findall(r'"([^"]+)"', "".join(re.findall(r"(?m)^members\s*=\s*\[([^\]]*)", text))))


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


def scripts_of(package: bytes | None) -> dict[str, Any]:
    scripts = _object(package).get("scripts")
    return scripts if isinstance(scripts, dict) else {}


def _package(old: bytes, new: bytes, reached: set[str]) -> bytes:
    before, now, old_scripts, new_scripts = _object(old), _object(new), scripts_of(old), scripts_of(new)
    if "no test specified" in str(old_scripts.get("test", "no test specified")):  # npm's placeholder launches nothing
        old_scripts = {**old_scripts, **{name: text for name, text in new_scripts.items() if name == "test"}}

    def about_tests(script: str) -> bool:
        name = re.sub("^(pre|post)", "", script)
        return name == "test" or name in reached or script in reached or (name[:5] == "test:" and script in old_scripts)

    scripts = {name: text for name, text in new_scripts.items() if not about_tests(name)}
    scripts |= {name: text for name, text in old_scripts.items() if about_tests(name)}
    keys, members, members_now = [*_PACKAGE_KEYS], before.get("workspaces"), now.get("workspaces")
    if isinstance(members, list) and not (isinstance(members_now, list) and all(m in members_now for m in members)):
        keys.append("workspaces")
    merged = {key: value for key, value in now.items() if key not in keys}
    merged |= {key: before[key] for key in keys if key in before}
    merged |= {"scripts": scripts} if scripts or "scripts" in now else {}
    return new if merged == now else json.dumps(merged, indent=2).encode()
