"""What follows /ralph:loop: options at either end, and between them the task, byte for byte."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any, NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import SETTINGS, Setting

_DOUBLE, _SINGLE = '"“”„', "'‘’"
_DASH = "(?:--|[—–]-?)"  # editors turn -- into a dash
_LONGEST = 1_000_000  # characters; far past any task that is allowed, with its options
_NEVER_TEXT = ("--max-iterations", "--completion-promise")
# Other programs' flags that are a letter or two from ours.
_REAL_WORDS = {"plain", "clear", "project", "rust", "util", "max-count", "process", "no-verify", "script", "cleanup"}
_SLIPS = {"max-iter": "max-iterations", "iterations": "max-iterations", "promise": "completion-promise"}


class Arguments(NamedTuple):
    task: str
    options: dict[str, Any]
    notices: tuple[str, ...] = ()


class _Option(NamedTuple):
    name: str
    value: slice | None  # not the text: many candidates may share one far closing quote
    next: int  # where the text after it starts


def parse(typed: str, settings: Iterable[Setting[Any]] | None = None) -> Arguments:
    if len(typed) > _LONGEST:
        raise UsageError(f"The task is over {_LONGEST // 1000:,} KB. Put it in a file, and name that in a short task.")
    if settings is None:
        settings = (setting for setting in SETTINGS.values() if setting.scope == "loop")
    known = {name: setting for setting in settings for name in (setting.option, setting.negation) if name}
    typed = typed.strip()
    found = _find_options(typed, known)

    leading, start = _chain(found, 0)
    reaches_end = {len(typed)}
    for at in reversed(found):
        if found[at].next in reaches_end:
            reaches_end.add(at)

    close = _closing_quote(typed, start)
    after = _skip_space(typed, close + 1)
    notices: tuple[str, ...] = ()
    if close > 0 and after in reaches_end:
        end, task = after, typed[start + 1 : close].replace('\\"', '"')
    else:
        end = min(at for at in reaches_end if at >= start)
        task = typed[start:end].rstrip()
        _refuse_misspelling(task, known)
        inside = [option for at, option in found.items() if start <= at < end]
        if close > 0 and after in found:  # after a quoted task, no option is meant as text
            _refuse_stray(_chain(found, after)[0][-1])
        for option in inside:
            if option.name in _NEVER_TEXT:
                _refuse_stray(option)
        if inside:
            notices = (f"{inside[0].name} stands inside the task, so it is text and not an option.",)
    return Arguments(task, _values(typed, [*leading, *_chain(found, end)[0]], known), notices)


def _skip_space(typed: str, at: int) -> int:
    while at < len(typed) and typed[at].isspace():
        at += 1
    return at


def _find_options(typed: str, known: dict[str, Setting[Any]]) -> dict[int, _Option]:
    """Everything that could be one of our options, by position."""
    names = re.compile(rf"(?<!\S){_DASH}({'|'.join(name[2:] for name in known)})(?![^\s=])")
    word = re.compile(r"\S*")
    closers = {  # each with the space after it, which is so passed over only once
        quotes: [quote.span() for quote in re.finditer(rf"(?<!\\)[{quotes}](?!\S)\s*", typed)]
        for quotes in (_DOUBLE, _SINGLE)
    }
    found = {}
    for match in names.finditer(typed):
        name, value, attached = f"--{match[1]}", None, typed.startswith("=", match.end())
        at = match.end() + 1 if attached else _skip_space(typed, match.end())
        after = match.end() if attached else at
        if at < len(typed) and (attached or not (known[name].is_switch or names.match(typed, at))):
            ends = next((closers[quotes] for quotes in closers if typed[at] in quotes), [])
            if (index := bisect_left(ends, (at + 1,))) < len(ends):
                value, after = slice(at, ends[index][0] + 1), ends[index][1]
            elif bare := word.match(typed, at):
                value, after = slice(at, bare.end()), _skip_space(typed, bare.end())
        found[match.start()] = _Option(name, value, after)
    return found


def _chain(found: dict[int, _Option], at: int) -> tuple[list[_Option], int]:
    options = []
    while at in found:
        options.append(found[at])
        at = found[at].next
    return options, at


def _closing_quote(typed: str, start: int) -> int:
    """The quote that matches the one at `start`, or -1. Quoted words inside it nest."""
    quotes = next((kind for kind in (_DOUBLE, _SINGLE) if typed[start:] and typed[start] in kind), None)
    if quotes is None:
        return -1
    depth = 1
    for match in re.compile(rf"(?<!\\)[{quotes}]").finditer(typed, start + 1):
        before, after = typed[match.start() - 1], typed[match.end() : match.end() + 1] or " "
        if before.isalnum() and after.isalnum():  # an apostrophe
            continue
        depth += 1 if (before.isspace() or before in "([{=") and not after.isspace() else -1
        if not depth:
            return match.start()
    return -1


def _refuse_stray(option: _Option) -> None:
    if option.name == "--max-iterations":
        raise UsageError("--max-iterations stands in the middle of the task. Move it to the end, or quote the task.")
    what = "promise" if option.name == "--completion-promise" else "value"
    raise UsageError(
        f"{option.name} is followed by more text. Quote a {what} of several words, and put options before or after "
        "the task; if it is part of the task, quote the whole task."
    )


def _refuse_misspelling(task: str, known: dict[str, Setting[Any]]) -> None:
    last = re.search(rf"(?<!\S)(\S+)\s+(?:[{_DOUBLE}][^{_DOUBLE}]*[{_DOUBLE}]|'[^']*')$", task[-500:])
    for word in (*task[:100].split()[:1], *task[-500:].split()[-2:], *(last.groups() if last else ())):
        match = re.fullmatch(rf"(?:{_DASH}|-)([A-Za-z][\w-]*)(=.*)?", word)
        if not match or (word.startswith("-") and not word.startswith("--") and len(match[1]) < 10):
            continue
        name = match[1].lower().replace("_", "-")
        if name in _REAL_WORDS or (f"--{match[1]}" in known and re.match(_DASH, word)):
            continue
        from difflib import get_close_matches  # slow to import, and rarely needed

        if close := get_close_matches(_SLIPS.get(name, name), [option[2:] for option in known], 1, 0.82):
            raise UsageError(
                f"Unknown option {word.partition('=')[0]}: did you mean --{close[0]}? "
                "If it is part of the task, quote the whole task."
            )


def _unquoted(name: str, text: str) -> str:
    quotes = next((kind for kind in (_DOUBLE, _SINGLE) if text and text[0] in kind), None)
    if quotes is None:
        return text
    if len(text) < 2 or text[-1] not in quotes:
        raise UsageError(f"The quote after {name} is never closed. Close it, with a space after it.")
    return text[1:-1] if quotes == _SINGLE else text[1:-1].replace('\\"', '"')


def _values(typed: str, options: list[_Option], known: dict[str, Setting[Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, span, _ in options:
        setting = known[name]
        if span is None and not setting.is_switch:
            raise UsageError(f"{name} is missing its value: write {name} {setting.kind.metavar}.")
        value = setting.parse(_unquoted(name, typed[span])) if span else True
        if isinstance(value, list):
            values.setdefault(setting.name, []).extend(value)
        else:
            values[setting.name] = not value if name == setting.negation else value
    return values
