"""Telling a command from prose in the value of a `verify:` or `check:` field."""

from __future__ import annotations

import re

_CODE_SPAN = r"(?<!`)(`{1,9})(?!`)(.+?)(?<!`)\1(?!`)"
_LONGEST = 10_000  # characters; a longer value is read only if it is one code span
_SENTENCE = r"(?i)(the|an?|that|it|its|all|each|every|no|there|whether|make sure|ensure|manually|users?|we|you)\s"
# Words beside a command that ask for nothing but its success.
_HARMLESS = frozenset(
    re.split(
        r"\s+",
        "run runs and then also both all must should still pass passes passing succeed succeeds successfully "
        "work works is are green clean cleanly ok exit exits return returns with code status 0 zero",
    )
)
_NO_FAULTS = r"(?i)\b(?:with no|without|with 0|with zero) (?:errors?|warnings?|failures?)\b"
_DOUBT = r"(?i)\b(?:fails?|failing|not|never|non-?zero|exits? (?:with |code )?[1-9])"


def unquote(value: str) -> str:
    """Return the inside of a value that is one code span, and any other value as it is."""
    quote = "`" * (len(value) - len(value.lstrip("`")))
    if not quote or not value.endswith(quote):
        return value
    inside = value[len(quote) : -len(quote)]
    if not inside.strip() or inside.endswith("`") or quote in re.findall("`+", inside):
        return value
    return inside.strip()


def quoted_commands(value: str) -> list[str]:
    """Return the commands in a value such as "`a` and `b` pass.", or none if it says anything more."""
    if unquote(value) != value:
        return [unquote(value)]
    if len(value) > _LONGEST:
        return []
    commands = [found[2].strip() for found in re.finditer(_CODE_SPAN, value)]
    prose = re.sub(_CODE_SPAN, " ", value)
    if "`" in prose or "|" in prose or re.search(_DOUBT, prose) or not all(commands):
        return []
    prose = re.sub(r"\([^()]*\)", " ", re.sub(_NO_FAULTS, " ", prose))
    has_code_in_brackets = re.search(r"\([^()]*\0", re.sub(_CODE_SPAN, "\0", value))
    if has_code_in_brackets or not _HARMLESS.issuperset(re.findall(r"\w+", prose.lower())):
        return []
    return commands


def is_bare_command(value: str) -> bool:
    """Say whether a value with no backticks around it reads as a command rather than as a sentence."""
    return bool(value) and not re.match(r"(?i)(?:run\s+)?`", value) and not re.match(_SENTENCE, value)
