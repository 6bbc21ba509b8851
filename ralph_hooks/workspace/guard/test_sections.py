"""Files of which only a part is about the checks, such as pyproject.toml or a Rust file with a test module.

`as_they_were` gives such a file as it is now, but with that part as it was.
"""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from ralph_hooks.core.text import decode
from ralph_hooks.workspace.guard.linters import Linter

_TEST_SECTIONS = {
    "pyproject.toml": r"tool\.(pytest|coverage|tox)\b.*",
    "setup.cfg": r"tool:pytest|coverage:.*|tox:tox|testenv.*",
    "Cargo.toml": r"test|profile\.test",
}
_SCRIPT_SECTIONS = {  # of pyproject.toml, by the program that runs them
    "pdm": r"tool\.pdm\.scripts\b.*",
    "hatch": r"tool\.hatch\.envs\..*scripts",
    "poe": r"tool\.poe\.tasks\b.*",
}
# Settings for tests that may stand in some other section.
_LOOSE_KEYS = (
    r"(tool\.)?pytest[\"']?\s*(\.|=\s*\{)",
    r"(autotests|test|doctest|harness)\s*=\s*(true|false)",
    r"default-members\s*=",
)
_PACKAGE_KEYS = "jest|mocha|ava|vitest|tap|c8|nyc"
_RUST_TESTS = r"(?ms)^#\[cfg\(test\)\]\s*mod \w+ \{(?:[^\n]*\}$|.*?^\})"
_BUILD_LIST = r"(?m)^\w*(LIBS|LDFLAGS|OBJS|OBJECTS|SRCS?|SOURCES)\s*[:+?]?=(.*\\\n)*.*\n?"

Json = dict[str, Any]


def is_mixed(path: str) -> bool:
    return posixpath.basename(path) in (*_TEST_SECTIONS, "package.json") or path.endswith(".rs")


def as_they_were(path: str, old: bytes, new: bytes, reached: Collection[str], linters: Sequence[Linter] = ()) -> bytes:
    """Return `new` with the checks' part of `old`.

    `reached` has every word that the checks go through, and `linters` those that they run.
    """
    name = posixpath.basename(path)
    if name.endswith(".rs"):
        return _with_old_test_modules(old, new)
    lint_sections = [rf"({linter.sections})([.:-].*)?" for linter in linters if linter.sections]
    if name == "package.json":
        return _with_old_package_keys(old, new, reached, "|".join([_PACKAGE_KEYS, *lint_sections]))
    script_sections = [sections for program, sections in _SCRIPT_SECTIONS.items() if program in reached]
    return _with_old_sections(old, new, "|".join([_TEST_SECTIONS[name], *lint_sections, *script_sections]))


def differs_only_in_what_is_built(old: bytes, new: bytes) -> bool:
    """Compare two Makefiles. Their lists of libraries and sources belong to the program, unless they name tests."""

    def keep_if_about_tests(assignment: re.Match[str]) -> str:
        if "test" in assignment[0].lower():
            return assignment[0]
        return ""

    before = re.sub(_BUILD_LIST, keep_if_about_tests, decode(old))
    now = re.sub(_BUILD_LIST, keep_if_about_tests, decode(new))
    return before == now


def scripts_of(package: bytes | None) -> Json:
    """Return the scripts of a package.json."""
    scripts = _json_object(package).get("scripts")
    if isinstance(scripts, dict):
        return scripts
    return {}


def _with_old_test_modules(old: bytes, new: bytes) -> bytes:
    old_modules = re.findall(_RUST_TESTS, decode(old))
    if not old_modules or old_modules == re.findall(_RUST_TESTS, decode(new)):
        return new
    return with_test_modules_of(old, code=new)


def with_test_modules_of(tests: bytes, code: bytes) -> bytes:
    """Put together a Rust file from the test modules of one version and the code of another."""
    modules = re.findall(_RUST_TESTS, decode(tests))
    if modules == re.findall(_RUST_TESTS, decode(code)):
        return code
    return "\n".join([_without_test_modules(code), *modules, ""]).encode()


def has_same_code(one: bytes, other: bytes) -> bool:
    """Whether two versions of a Rust file differ only in their test modules."""
    return _without_test_modules(one).rstrip() == _without_test_modules(other).rstrip()


def _without_test_modules(content: bytes) -> str:
    return re.sub(_RUST_TESTS, "", decode(content))


class _Parts(NamedTuple):
    """The lines of a TOML or INI file."""

    guarded: list[str]
    rest: list[str]
    loose_keys: list[str]  # those of `rest` that are about the checks all the same


def _with_old_sections(old: bytes, new: bytes, sections: str) -> bytes:
    before = _split(decode(old), sections)
    now = _split(decode(new), sections)
    lost_a_member = not _workspace_members(decode(old)) <= _workspace_members(decode(new))
    if before.loose_keys != now.loose_keys or lost_a_member:
        return old  # these cannot be taken out of their sections without a TOML writer
    if before.guarded == now.guarded:
        return new
    return "\n".join([*now.rest, *before.guarded, ""]).encode()


def _split(text: str, sections: str) -> _Parts:
    parts = _Parts([], [], [])
    section = ""
    for line in text.split("\n"):
        if header := re.fullmatch(r"\[\[?([^\[\],=]+)\]\]?\s*(#.*)?", line.strip()):
            section = re.sub(r"[\"'\s]", "", header[1])
        elif header := re.fullmatch(r"\[(mypy-.*)\]", line.strip()):  # may list several modules, with commas
            section = header[1]
        if not re.fullmatch(sections, section):
            parts.rest.append(line)
            if _is_loose_key(line, section, sections):
                parts.loose_keys.append(line)
        elif line.strip():
            parts.guarded.append(line)
    return parts


def _is_loose_key(line: str, section: str, sections: str) -> bool:
    """Say whether a line sets something guarded from outside its section, as `ruff.ignore = []` does under [tool]."""
    if re.match(rf"\s*[\"']?({'|'.join(_LOOSE_KEYS)})", line):
        return True
    key = re.match(r"([\w\"'. -]+)=", line)
    if not key or section not in ("", "tool"):
        return False
    full_name = re.sub(r"[\"'\s]", "", f"{section}.{key[1]}").removeprefix(".")
    return bool(re.fullmatch(sections, full_name))


def _workspace_members(text: str) -> set[str]:
    """List the members of a Cargo workspace, whose tests are theirs."""
    lists = re.findall(r"(?m)^members\s*=\s*\[([^\]]*)", text)
    return set(re.findall(r'"([^"]+)"', "".join(lists)))


def _with_old_package_keys(old: bytes, new: bytes, reached: Collection[str], keys: str) -> bytes:
    before = _json_object(old)
    now = _json_object(new)
    if _lost_a_workspace(before.get("workspaces"), now.get("workspaces")):
        keys += "|workspaces"
    merged = {key: value for key, value in now.items() if not re.fullmatch(keys, key)}
    merged |= {key: value for key, value in before.items() if re.fullmatch(keys, key)}

    scripts = _with_old_scripts(scripts_of(old), scripts_of(new), reached)
    if scripts or "scripts" in now:
        merged["scripts"] = scripts
    if merged == now:
        return new
    return json.dumps(merged, indent=2).encode()


def _lost_a_workspace(before: object, now: object) -> bool:
    if not isinstance(before, list):
        return False
    return not isinstance(now, list) or any(member not in now for member in before)


def _with_old_scripts(old: Json, new: Json, reached: Collection[str]) -> Json:
    had_no_test_script = "test" not in old or "no test specified" in str(old["test"])  # npm's placeholder
    if had_no_test_script and "test" in new:
        old = {**old, "test": new["test"]}

    def is_guarded(script: str) -> bool:
        name = re.sub("^(pre|post)", "", script)
        if name == "test" or name in reached or script in reached:
            return True
        return name.startswith("test:") and script in old

    scripts = {name: text for name, text in new.items() if not is_guarded(name)}
    return scripts | {name: text for name, text in old.items() if is_guarded(name)}


def _json_object(data: bytes | None) -> Json:
    try:
        value = json.loads(decode(data or b""))
    except (ValueError, RecursionError):
        return {}
    if isinstance(value, dict):
        return value
    return {}
