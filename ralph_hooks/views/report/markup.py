"""Turning anyone's text into Markdown that shows it as it is, and that a forge does not act on."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ralph_hooks.core.text import backticks, code_span, plural, visible
from ralph_hooks.reports import labels

LIMIT = 65_000  # characters; GitHub refuses a longer body
_MARKUP = r"[\\`*_\[\]<>|&~$#!]|^[-+=]|(?<=\d)[.)](?= |$)"  # the last two would start a list
_ACTED_ON = r"[@#](?=\w)|:(?=//)|\bwww(?=\.)|\b(?i:GH)-(?=\d)"
_WORD_JOINER = "&#8288;"


def text(words: str) -> str:
    """Escape text, on one line."""
    words = " ".join(visible(words).split())
    words = re.sub(_MARKUP, r"\\\g<0>", words)
    # A forge acts on @name, "fixes #1" and addresses even when they are escaped. A word joiner hides them.
    return re.sub(_ACTED_ON, rf"\g<0>{_WORD_JOINER}", words)


def sentence(words: str) -> str:
    """Escape a sentence, but keep its `commands` as code."""
    pieces = []
    for span in labels.spans(visible(words)):
        if span.is_command:
            pieces.append(code_span(span.text))
            continue
        before = " " if span.text[0].isspace() else ""
        after = " " if span.text[-1].isspace() else ""
        pieces.append(before + text(span.text) + after)
    return "".join(pieces)


def fenced(content: str, language: str = "text") -> str:
    fence = backticks(content, 3)
    return f"{fence}{language}\n{visible(content).rstrip()}\n{fence}"


def quoted(words: str) -> str:
    """Quote a text of several lines. Unlike a block of code, it is wrapped to the reader's screen."""
    lines = [sentence(line).strip() for line in visible(words).split("\n")]
    return "\n".join(f"> {line}  " if line else ">" for line in lines)  # two spaces keep the line's end


def bullets(items: Iterable[str]) -> list[str]:
    """Make one block of items that are Markdown already, or no block if there are none."""
    lines = [f"- {item}" for item in items]
    return ["\n".join(lines)] if lines else []


def table(names: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [names, ["---"] * len(names)]
    lines += [[text(cell) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def section(title: str, blocks: Sequence[str]) -> list[str]:
    """Put a heading over some blocks, if there are any."""
    return [f"## {title}", *blocks] if blocks else []


def document(blocks: Sequence[str], footer: str = "") -> str:
    """Join blocks within the limit. Whole blocks go from the end, so that no fence is left open."""
    room = LIMIT - len(footer) - 200
    kept = []
    for block in blocks:
        room -= len(block) + 2
        if room < 0:
            break
        kept.append(block)
    dropped = len(blocks) - len(kept)
    if footer:
        kept.append(footer)
    if dropped:
        kept.append(f"This report was cut here, {plural(dropped, 'part')} before its end.")
    return "\n\n".join(kept) + "\n"
