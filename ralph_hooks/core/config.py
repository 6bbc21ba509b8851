"""Which value each setting takes: flags, then the environment, then .ralphrc, then the default."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ralph_hooks.core import rcfile
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import RC_FILE, SETTINGS, Settings
from ralph_hooks.core.text import one_line

_MOST_NOTICES = 20


class Config(NamedTuple):
    settings: Settings
    sources: dict[str, str]  # for the settings that were given: "flag", "environment" or ".ralphrc"
    notices: list[str]

    def needing_approval(self) -> list[str]:
        """The commands and permissions that come from the project's own file."""
        return [
            f"{setting.key}={setting.kind.show(self.settings.values[name])}"
            for name, setting in SETTINGS.items()
            if setting.risky and self.sources.get(name) == RC_FILE and self.settings.values[name] != setting.default
        ]


def resolve(flags: Mapping[str, Any], environment: Mapping[str, str], rc_text: str, runner: bool) -> Config:
    entries, notices = rcfile.parse(rc_text, environment)
    values, sources = {}, {}
    for name, setting in SETTINGS.items():
        entry = entries.pop(setting.key, None)
        if setting.scope != "loop" and not runner:
            continue
        if name in flags:
            values[name], sources[name] = flags[name], "flag"
        elif setting.key and environment.get(setting.key):
            values[name], sources[name] = setting.parse(environment[setting.key], f"${setting.key}"), "environment"
        elif entry and entry.value:
            where = f"{RC_FILE} line {entry.line}, {setting.key}"
            values[name], sources[name] = setting.parse(entry.value, where), RC_FILE
        elif runner and setting.run_default is not None:
            values[name] = setting.run_default

    provider = entries.pop("SANDBOX_PROVIDER", rcfile.Entry("", 0)).value
    provider = environment.get("SANDBOX_PROVIDER") or provider
    if runner and provider.lower() not in ("", "none", "local"):
        raise UsageError(
            f"SANDBOX_PROVIDER asks for '{one_line(provider, 40)}', which Ralph cannot provide, and it will not run "
            "unprotected instead. Remove the key, and use --sandbox or run Ralph inside that sandbox."
        )
    if len(notices) > _MOST_NOTICES:
        notices[_MOST_NOTICES:] = [f"{len(notices) - _MOST_NOTICES} more lines of {RC_FILE} are ignored."]
    if entries:
        notices.append(_unknown_keys(list(entries)))
    return Config(Settings(values), sources, notices)


def _unknown_keys(keys: list[str]) -> str:
    from difflib import get_close_matches  # slow to import, and rarely needed

    known = [setting.key for setting in SETTINGS.values() if setting.key]
    named = [
        f"{one_line(key, 60)} (nearest known key: {get_close_matches(key[:60].upper(), known, 1, 0)[0]})"
        for key in keys[:_MOST_NOTICES]
    ]
    return f"No effect in {RC_FILE}: {', '.join(named)}{', and more' if len(keys) > len(named) else ''}."
