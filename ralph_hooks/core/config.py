"""Which value each setting takes: flags, then the environment, then .ralphrc, then the default."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ralph_hooks.core import rcfile
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import RC_FILE, SETTINGS, Setting, Settings
from ralph_hooks.core.text import one_line

_MOST_NOTICES = 20
_PREFIX = "RALPH_"
_LIMIT_WORDS = {"MAX", "MAXIMUM", "LIMIT", "BUDGET", "TIMEOUT", "UNTIL", "DEADLINE", "ITERATIONS", "COST", "CAP"}
# frankbria/ralph-claude-code's keys for its sandboxes. They limit nothing without a provider, which is refused.
_SANDBOX_KEYS = ("SANDBOX_", "SYNC_")
# `KEY=` anywhere in a line, or a line such as `KEY: 5`, `"key": 5`, `key-name=5` or `--key-name 5`.
_ATTEMPTED_KEY = (
    r"(?<![\w${-])(?P<assigned>\w+)[ \t]*="
    r"|^\s*(?:export\s+)?[\"']?(?P<first>[\w-]+)[\"']?(?::|[ \t]*=|[ \t]+\$?\d)"
)
# Limits that have none of those words on its own.
_OTHER_LIMITS = r"MAX(?:COST|TIME|TOKENS|ITER|LOOPS|CALLS|TURNS|BUDGET)|(?:CALLS|TOKENS)_PER_HOUR"
_NEAR = 0.75  # how alike a known key must be, to be suggested


class Config(NamedTuple):
    settings: Settings
    sources: dict[str, str]  # for the settings that were given: "flag", "environment" or ".ralphrc"
    notices: list[str]

    def needing_approval(self) -> list[str]:
        """Return the commands and permissions that come from the project's own file."""
        items = []
        for name, setting in SETTINGS.items():
            if setting.risky and self.sources.get(name) == RC_FILE:
                value = self.settings.values[name]
                if value != setting.default:
                    items.append(f"{setting.key}={setting.kind.show(value)}")
        return items


class _Given(NamedTuple):
    value: Any
    source: str


def resolve(flags: Mapping[str, Any], environment: Mapping[str, str], rc_text: str, runner: bool) -> Config:
    """Work out the settings of a loop in a host or, with `runner`, of `ralph run`."""
    file = rcfile.parse(rc_text, environment)
    if runner:
        _refuse_sandbox_provider(environment, file)
    unknown = _unknown_keys(file)
    _refuse_ignored_limits(file, unknown, rc_text)

    config = Config(Settings(), {}, _file_notices(file, unknown))
    for name, setting in SETTINGS.items():
        if setting.scope != "loop" and not runner:
            continue
        given = _from_flags(setting, flags) or _from_environment(setting, environment) or _from_file(setting, file)
        if given:
            config.settings.values[name] = given.value
            config.sources[name] = given.source
        elif runner and setting.run_default is not None:
            config.settings.values[name] = setting.run_default
    return config


def spellings(setting: Setting[Any]) -> list[str]:
    """Return a setting's keys in .ralphrc, its own first. A limit's key works with or without RALPH_."""
    if not setting.key:
        return []
    if not _looks_like_limit(setting.key):
        return [setting.key]
    if setting.key.startswith(_PREFIX):
        return [setting.key, setting.key.removeprefix(_PREFIX)]
    return [setting.key, _PREFIX + setting.key]


def _looks_like_limit(key: str) -> bool:
    words = re.sub("(?<=[a-z])(?=[A-Z])", "_", key).upper().replace("-", "_").split("_")
    is_breaker_limit = "CB" in words and "THRESHOLD" in words
    return is_breaker_limit or not _LIMIT_WORDS.isdisjoint(words)


def _from_flags(setting: Setting[Any], flags: Mapping[str, Any]) -> _Given | None:
    if setting.name not in flags:
        return None
    return _Given(flags[setting.name], "flag")


def _from_environment(setting: Setting[Any], environment: Mapping[str, str]) -> _Given | None:
    for key in spellings(setting):
        # In the environment, a bare name such as MAX_TOKENS is likely to be another program's.
        is_ours = key == setting.key or key.startswith(_PREFIX)
        if is_ours and environment.get(key):
            return _Given(setting.parse(environment[key], f"${key}"), "environment")
    return None


def _from_file(setting: Setting[Any], file: rcfile.Contents) -> _Given | None:
    keys = [key for key in spellings(setting) if key in file.entries and file.entries[key].value]
    if not keys:
        return None
    last = max(keys, key=lambda key: file.entries[key].line)
    entry = file.entries[last]
    return _Given(setting.parse(entry.value, f"{RC_FILE} line {entry.line}, {last}"), RC_FILE)


def _refuse_sandbox_provider(environment: Mapping[str, str], file: rcfile.Contents) -> None:
    provider = environment.get("SANDBOX_PROVIDER", "")
    if not provider and "SANDBOX_PROVIDER" in file.entries:
        provider = file.entries["SANDBOX_PROVIDER"].value
    if provider.lower() not in ("", "none", "local"):
        raise UsageError(
            f"SANDBOX_PROVIDER asks for '{one_line(provider, 40)}', which Ralph cannot provide, and it will not run "
            "unprotected instead. Remove the key, and use --sandbox or run Ralph inside that sandbox."
        )


def _known_keys() -> list[str]:
    return [key for setting in SETTINGS.values() for key in spellings(setting)]


def _unknown_keys(file: rcfile.Contents) -> list[str]:
    known = {*_known_keys(), "SANDBOX_PROVIDER"}
    return [key for key in file.entries if key not in known]


def _refuse_ignored_limits(file: rcfile.Contents, unknown: list[str], rc_text: str) -> None:
    """Refuse a file in which something that looks like a limit would have no effect."""
    for ignored in file.ignored:
        for found in re.finditer(_ATTEMPTED_KEY, ignored.text):
            key = found["assigned"] or found["first"]
            if _is_meant_as_limit(key):
                raise UsageError(
                    f"{RC_FILE} line {ignored.line} needs a shell, so the limit {one_line(key, 60)} would not hold. "
                    "Write KEY='value' on a line of its own, outside any `if`."
                )
    variables = rcfile.variables_used(rc_text)
    for key in unknown:
        entry = file.entries[key]
        if entry.value and key not in variables and _is_meant_as_limit(key):
            raise UsageError(
                f"{RC_FILE} line {entry.line}: {_with_nearest(key)} looks like a limit, but Ralph has no such key, so "
                "it would not hold. Correct it or remove it. Limits include MAX_ITERATIONS, MAX_TIME, MAX_TOKENS "
                "and MAX_COST."
            )


def _is_meant_as_limit(key: str) -> bool:
    if key.startswith(_SANDBOX_KEYS):
        return False
    return _looks_like_limit(key) or bool(re.search(_OTHER_LIMITS, key.upper()))


def _file_notices(file: rcfile.Contents, unknown: list[str]) -> list[str]:
    notices = [
        f"{RC_FILE} line {ignored.line} needs a shell, so it is ignored. Write KEY='value' instead."
        for ignored in file.ignored[:_MOST_NOTICES]
    ]
    if len(file.ignored) > _MOST_NOTICES:
        notices.append(f"{len(file.ignored) - _MOST_NOTICES} more lines of {RC_FILE} are ignored.")
    if unknown:
        names = [_with_nearest(key) for key in unknown[:_MOST_NOTICES]]
        if len(unknown) > _MOST_NOTICES:
            names.append("and more")
        notices.append(f"No effect in {RC_FILE}: {', '.join(names)}.")
    return notices


def _with_nearest(key: str) -> str:
    """Name an unknown key, with the known one that was probably meant if there is one."""
    name = one_line(key, 60)
    near = difflib.get_close_matches(name.upper(), _known_keys(), n=1, cutoff=_NEAR)
    if not near:
        return name
    return f"{name} (nearest known key: {near[0]})"
