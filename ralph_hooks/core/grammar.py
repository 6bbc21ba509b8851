"""What follows /ralph:loop: options at either end, and between them the task, byte for byte.

First everything that could be an option is found. A chain of options that starts at the beginning of the text, or
runs to its end, is taken as options. The rest is the task.
"""

from __future__ import annotations

import difflib
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import SETTINGS, Setting

_DOUBLE_QUOTES = '"“”„'
_SINGLE_QUOTES = "'‘’"
_DASH = "(?:--|[—–]-?)"  # editors turn -- into a dash
_LONGEST = 1_000_000  # characters; far past any task that is allowed, with its options
_NEVER_TEXT = ("--max-iterations", "--completion-promise")
# Other programs' flags that are a letter or two from ours.
_REAL_WORDS = {
    *("plain", "clear", "project", "rust", "util", "max-count", "process", "no-verify", "script", "cleanup"),
    *("preview", "reviewer", "result", "targets"),
}
# A misspelling of one of these is refused. Words that are like any other option were text in 0.1.0, and stay text.
_FIRST_OPTIONS = {
    *("max-iterations", "completion-promise", "prompt", "plan", "verify", "verify-timeout", "protect", "trust"),
    *("allow-test-changes", "max-time", "until", "max-tokens", "max-cost", "stall-after", "clean"),
    *("strict", "no-strict", "commit", "no-commit", "progress", "no-progress"),
}
_MEASURES = ("--minimize", "--maximize")
_SLIPS = {"max-iter": "max-iterations", "iterations": "max-iterations", "promise": "completion-promise"}

_Known = dict[str, Setting[Any]]  # by option, such as "--verify"


class Arguments(NamedTuple):
    task: str
    options: dict[str, Any]
    notices: tuple[str, ...] = ()


class _Option(NamedTuple):
    name: str
    value: slice | None  # not the text: many candidates may share one far closing quote
    next: int  # where the text after it starts


def parse(
    typed: str,
    settings: Iterable[Setting[Any]] | None = None,
    has_measure: Callable[[], bool] = lambda: False,
    takes_task: bool = True,
) -> Arguments:
    """Split what was typed into the task and its options. `settings` are those allowed; by default, a loop's.

    `has_measure` says whether the loop has a number to improve though none is typed. Only then is --target ours.
    A command that takes no task has no words that could be mistaken for options.
    """
    if len(typed) > _LONGEST:
        raise UsageError(f"The task is over {_LONGEST // 1000:,} KB. Put it in a file, and name that in a short task.")
    if settings is None:
        settings = [setting for setting in SETTINGS.values() if setting.scope == "loop"]
    known = {name: setting for setting in settings for name in (setting.option, setting.negation) if name}
    typed = typed.strip()
    candidates = _OptionFinder(typed, known).find_all()
    found = candidates
    if takes_task:
        found = _without_words_of_the_task(typed, found)
        found = _without_build_targets(found, has_measure)
        found |= _after_a_first_option(candidates)

    leading = _chain(found, 0)
    start = _end_of_leading(found)
    possible_ends = _starts_of_last_chains(found, len(typed))
    closing = _closing_quote(typed, start)
    after_quote = None if closing is None else _skip_space(typed, closing + 1)

    notices: tuple[str, ...] = ()
    if after_quote is not None and after_quote in possible_ends:
        end = after_quote
        task = typed[start + 1 : closing].replace('\\"', '"')
    else:
        end = min(position for position in possible_ends if position >= start)
        task = typed[start:end].rstrip()
        notices = _check_spelling(task, known)
        if after_quote is not None and after_quote in found:  # after a quoted task, no option is meant as text
            _refuse_stray(_chain(found, after_quote)[-1])
        notices += _take_as_text([option for position, option in candidates.items() if start <= position < end])
    return Arguments(task, _values(typed, leading + _chain(found, end), known), notices)


class _OptionFinder:
    """Finds everything that could be one of our options, with its value."""

    def __init__(self, typed: str, known: _Known) -> None:
        self.typed = typed
        self.known = known
        names = "|".join(name.removeprefix("--") for name in known)
        self.name = re.compile(rf"(?<!\S){_DASH}({names})(?![^\s=])")
        self.word = re.compile(r"\S*")
        # Each span has the space after the quote too, so that the space is passed over only once.
        self.closing_quotes = {
            quotes: [quote.span() for quote in re.finditer(rf"(?<!\\)[{quotes}](?!\S)\s*", typed)]
            for quotes in (_DOUBLE_QUOTES, _SINGLE_QUOTES)
        }

    def find_all(self) -> dict[int, _Option]:
        """Return the candidates by their position."""
        return {match.start(): self._option(match) for match in self.name.finditer(self.typed)}

    def _option(self, match: re.Match[str]) -> _Option:
        name = f"--{match[1]}"
        if self.typed.startswith("=", match.end()):
            if match.end() + 1 == len(self.typed):
                return _Option(name, None, match.end())
            return self._with_value(name, match.end() + 1)
        following = _skip_space(self.typed, match.end())
        if following == len(self.typed) or self.known[name].is_switch or self.name.match(self.typed, following):
            return _Option(name, None, following)
        return self._with_value(name, following)

    def _with_value(self, name: str, start: int) -> _Option:
        closers = self.closing_quotes.get(_quotes_at(self.typed, start), [])
        index = bisect_left(closers, (start + 1,))
        if index < len(closers):
            quote, following = closers[index]
            return _Option(name, slice(start, quote + 1), following)
        word = self.word.match(self.typed, start)
        assert word  # it matches an empty text too
        return _Option(name, slice(start, word.end()), _skip_space(self.typed, word.end()))


def _without_words_of_the_task(typed: str, found: dict[int, _Option]) -> dict[int, _Option]:
    """Leave out an option that lacks its command or file, as in `add a --results flag`, unless the task is quoted."""
    closing = _closing_quote(typed, _end_of_leading(found))
    if closing is not None and _skip_space(typed, closing + 1) in (*found, len(typed)):
        return found
    plain_word = re.compile(r"[^\W_]+[.,;:!?]?")

    def is_text(option: _Option) -> bool:
        if option.name not in (*_MEASURES, "--results"):
            return False
        return not option.value or bool(plain_word.fullmatch(typed, option.value.start, option.value.stop))

    return {position: option for position, option in found.items() if not is_text(option)}


def _without_build_targets(found: dict[int, _Option], has_measure: Callable[[], bool]) -> dict[int, _Option]:
    """Leave out --target where there is no number to improve, as in `compile with --target 11`."""
    names = {option.name for option in found.values()}
    if "--target" not in names or names.intersection(_MEASURES) or has_measure():
        return found
    return {position: option for position, option in found.items() if option.name != "--target"}


def _after_a_first_option(found: dict[int, _Option]) -> dict[int, _Option]:
    """Return the options that follow one such as --max-cost after the task. As text, they would make that text too."""
    task_start = _end_of_leading(found)
    following: dict[int, _Option] = {}
    expected = set()
    for position, option in sorted(found.items()):
        if position in expected or (position >= task_start and option.name[2:] in _FIRST_OPTIONS):
            following[position] = option
            expected.add(option.next)
    return following


def _skip_space(typed: str, position: int) -> int:
    while position < len(typed) and typed[position].isspace():
        position += 1
    return position


def _quotes_at(text: str, position: int) -> str:
    """Return the family of quotes that the character at this position belongs to, if any."""
    for quotes in (_DOUBLE_QUOTES, _SINGLE_QUOTES):
        if text.startswith(tuple(quotes), position):
            return quotes
    return ""


def _chain(found: dict[int, _Option], position: int) -> list[_Option]:
    """Return the options that follow one another from this position."""
    options = []
    while position in found:
        options.append(found[position])
        position = found[position].next
    return options


def _end_of_leading(found: dict[int, _Option]) -> int:
    """Return where the text after the first chain of options starts."""
    leading = _chain(found, 0)
    return leading[-1].next if leading else 0


def _starts_of_last_chains(found: dict[int, _Option], length: int) -> set[int]:
    """Return the positions after which there is nothing but options."""
    starts = {length}
    for position in reversed(found):
        if found[position].next in starts:
            starts.add(position)
    return starts


def _closing_quote(typed: str, start: int) -> int | None:
    """Find the quote that matches the one at `start`. Quoted words inside it nest."""
    quotes = _quotes_at(typed, start)
    if not quotes:
        return None
    depth = 1
    for match in re.compile(rf"(?<!\\)[{quotes}]").finditer(typed, start + 1):
        before = typed[match.start() - 1]
        after = typed[match.end() : match.end() + 1] or " "
        if before.isalnum() and after.isalnum():  # an apostrophe
            continue
        opens = (before.isspace() or before in "([{=") and not after.isspace()
        depth += 1 if opens else -1
        if not depth:
            return match.start()
    return None


def _take_as_text(inside: list[_Option]) -> tuple[str, ...]:
    """Accept options in the middle of a task as part of it, and return a notice that says so."""
    for option in inside:
        if option.name in _NEVER_TEXT:
            _refuse_stray(option)
    if not inside:
        return ()
    return (f"{inside[0].name} stands inside the task, so it is text and not an option.",)


def _refuse_stray(option: _Option) -> None:
    if option.name == "--max-iterations":
        raise UsageError("--max-iterations stands in the middle of the task. Move it to the end, or quote the task.")
    what = "promise" if option.name == "--completion-promise" else "value"
    raise UsageError(
        f"{option.name} is followed by more text. Quote a {what} of several words, and put options before or after "
        "the task; if it is part of the task, quote the whole task."
    )


def _check_spelling(task: str, known: _Known) -> tuple[str, ...]:
    """Refuse a task that starts or ends with something very like one of our options, or return a notice of it."""
    tail = task[-500:]
    words = task[:100].split()[:1] + tail.split()[-2:]
    quoted_value = rf"[{_DOUBLE_QUOTES}][^{_DOUBLE_QUOTES}]*[{_DOUBLE_QUOTES}]|'[^']*'"
    if before_value := re.search(rf"(?<!\S)(\S+)\s+(?:{quoted_value})$", tail):
        words.append(before_value[1])
    notices: tuple[str, ...] = ()
    for word in words:
        name = word.partition("=")[0]
        meant = _option_meant_by(word, known)
        if meant in _FIRST_OPTIONS:
            raise UsageError(
                f"Unknown option {name}: did you mean --{meant}? If it is part of the task, quote the whole task."
            )
        if meant:
            notices = (f"{name} is no option, so it is part of the task. Did you mean --{meant}?",)
    return notices


def _option_meant_by(word: str, known: _Known) -> str:
    match = re.fullmatch(rf"({_DASH}|-)([A-Za-z][\w-]*)(=.*)?", word)
    if not match:
        return ""
    has_one_hyphen = match[1] == "-"
    if has_one_hyphen and len(match[2]) < 10:  # another program's short flags
        return ""
    if not has_one_hyphen and f"--{match[2]}" in known:
        return ""
    name = match[2].lower().replace("_", "-")
    if name in _REAL_WORDS:
        return ""
    names = [option.removeprefix("--") for option in known]
    close = difflib.get_close_matches(_SLIPS.get(name, name), names, n=1, cutoff=0.82)
    return close[0] if close else ""


def _unquote(name: str, text: str) -> str:
    quotes = _quotes_at(text, 0)
    if not quotes:
        return text
    if len(text) < 2 or text[-1] not in quotes:
        raise UsageError(f"The quote after {name} is never closed. Close it, with a space after it.")
    if quotes == _SINGLE_QUOTES:
        return text[1:-1]
    return text[1:-1].replace('\\"', '"')


def _values(typed: str, options: list[_Option], known: _Known) -> dict[str, Any]:
    """Parse the options' values, and return them by the name of their setting."""
    values: dict[str, Any] = {}
    for option in options:
        setting = known[option.name]
        if option.value is not None:
            value = setting.parse(_unquote(option.name, typed[option.value]))
        elif setting.is_switch:
            value = True
        else:
            raise UsageError(f"{option.name} is missing its value: write {option.name} {setting.kind.metavar}.")
        if isinstance(value, list):
            values.setdefault(setting.name, []).extend(value)
        elif option.name == setting.negation:
            values[setting.name] = not value
        else:
            values[setting.name] = value
    return values
