"""Text from people, agents and programs: decoding it, cutting it and making it safe to show."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Sequence

_WINDOWS_1252 = "cp1252"
# Controls other than tab and newline, direction overrides, and the surrogates of undecodable file names.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def encoding_of(data: bytes) -> str:
    """Return the codec of a saved file: a form of Unicode, or else Windows-1252.

    The codec keeps a byte order mark as U+FEFF, so that the text encodes back to the same bytes.
    """
    encoding = json.detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if data.startswith(codecs.BOM_LE) else "-be"
    try:
        data.decode(encoding)
    except UnicodeError:
        return _WINDOWS_1252
    return encoding


def decode(data: bytes) -> str:
    """Return a saved file as clean text, with no byte order mark and with plain line ends."""
    text = data.decode(encoding_of(data), errors="replace")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def decode_exactly(data: bytes) -> str:
    """Return a saved file as text that can be edited and given to `encode_like`."""
    return data.decode(encoding_of(data), errors="surrogateescape")


def encode_like(text: str, original: bytes) -> bytes:
    """Encode edited text as its file was encoded."""
    return text.encode(encoding_of(original), errors="surrogateescape")


def encoding_notices(name: str, data: bytes) -> list[str]:
    """Return a line for the user if a file is not Unicode, since its text may then be garbled."""
    if encoding_of(data) != _WINDOWS_1252:
        return []
    return [f"{one_line(name)} is not Unicode, so it was read as Windows-1252 and may be garbled. Save it as UTF-8."]


def visible(text: str) -> str:
    """Spell out whatever a terminal would obey."""
    if text.isprintable():  # as most text is, and the pattern is slow to compile
        return text
    return re.sub(f"{_UNSAFE}+", lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def single_spaced(text: str) -> str:
    """Turn each run of white space into one space, and drop those at the ends."""
    return " ".join(text.split())


def cut(text: str, limit: int) -> str:
    """Keep the start of a text that is too long."""
    if len(text) <= limit:
        return text
    return text[: limit - 1] + "…"


def one_line(text: str, limit: int = 200) -> str:
    """Make any text into one short line that is safe to show."""
    start = text[: limit * 20]  # the text may be huge
    return visible(cut(single_spaced(start), limit))


def shorten(text: str, limit: int) -> str:
    """Keep a little of the start, where a compiler's first error is, and mostly the end, where a summary is."""
    if len(text) <= limit:
        return text
    gap = "\n[…]\n"
    head = limit // 5
    tail = limit - head - len(gap)
    return text[:head] + gap + text[-tail:]


def backticks(text: str, least: int) -> str:
    """Return a run of backticks that nothing in the text can close, for Markdown."""
    longest = max((len(run) for run in re.findall("`+", text)), default=0)
    return "`" * max(least, longest + 1)


def code_span(text: str) -> str:
    """Quote text as inline code in Markdown."""
    quote = backticks(text, 1)
    if "`" in text:
        text = f" {text} "
    return quote + text + quote


def listed(names: Sequence[str], limit: int = 5) -> str:
    """Join the first few names, and count the rest."""
    shown = ", ".join(one_line(name, 100) for name in names[:limit])
    if len(names) <= limit:
        return shown
    return f"{shown} and {len(names) - limit} more"


def plural(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def duration(seconds: float) -> str:
    """Show the two largest units, in the form that options take: 45s, 1m30s, 8h."""
    if 0 < seconds < 1:
        return f"{seconds:.2g}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    units = {"h": hours, "m": minutes}
    if not hours:
        units["s"] = rest
    return "".join(f"{count}{unit}" for unit, count in units.items() if count) or "0s"
