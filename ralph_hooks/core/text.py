"""Text from people, agents and programs: decoding it, cutting it and making it safe to show."""

from __future__ import annotations

import codecs
import re

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Controls other than tab and newline, direction overrides, and the surrogates of undecodable file names.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def encoding_of(data: bytes) -> str:
    """The codec that decodes a saved file, and encodes it back to the same bytes. A BOM decodes to U+FEFF."""
    guesses = [name for bom, name in _BOMS if data.startswith(bom)]
    head = data[:1024]
    if head.count(0) > len(head) // 4:
        guesses.append("utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be")
    for name in (*guesses, "utf-8", "cp1252"):
        try:
            data.decode(name)
        except UnicodeError:
            continue
        return name
    return "latin-1"


def decode(data: bytes) -> str:
    """A saved file as clean text, whichever editor saved it."""
    return data.decode(encoding_of(data)).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def visible(text: str) -> str:
    """Spell out whatever a terminal would obey."""
    return re.sub(f"{_UNSAFE}+", lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text[: limit * 20].split())
    return visible(line if len(line) <= limit else line[: limit - 1] + "…")


def shorten(text: str, limit: int) -> str:
    """Keep a little of the start, where a compiler's first error is, and mostly the end, where a summary is."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 5]}\n[…]\n{text[-(limit - limit // 5 - 5) :]}"


def backticks(text: str, least: int) -> str:
    """For Markdown: a run that nothing in the text can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code_span(text: str) -> str:
    ticks, space = backticks(text, 1), " " * ("`" in text)
    return f"{ticks}{space}{text}{space}{ticks}"


def listed(names: list[str] | tuple[str, ...], limit: int = 5) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(one_line(name, 100) for name in names[:limit]) + more


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """The two largest units, in the form that options take: 45s, 1m30s, 8h."""
    if 0 < seconds < 1:
        return f"{seconds:.2g}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "m")] if hours else [(minutes, "m"), (rest, "s")]
    return "".join(f"{count}{unit}" for count, unit in parts if count) or "0s"
