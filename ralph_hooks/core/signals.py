"""What an agent's final reply says to Ralph: a promise, <blocked>, or a status block."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = r"\s*(?:[-*+] +|\d{1,9}[.)] +)?(`{3,}|~{3,})(.*)"
_QUOTES = "`\"'“”‘’«»"
_AFTER_TAG = rf"(?:[^\w\n{_QUOTES}~|<>]|_)*(?:\n|\Z)"
_HTML_CODE = (("<!--", "-->"), ("<pre>", "</pre>"), ("<code>", "</code>"))


class Signals(NamedTuple):
    promised: bool = False
    near_miss: bool = False
    blocked: str = ""  # why
    exit_signal: bool | None = None  # from a status block
    failing: bool = False  # TESTS_STATUS: FAILING
    testing: bool = False  # WORK_TYPE: TESTING


def read(reply: str, promise: str) -> Signals:
    reply = reply.replace("\r\n", "\n")
    status = _status_block(reply)
    exit_signal = {"true": True, "false": False}.get(status.get("EXIT_SIGNAL", "").lower())
    failing = status.get("TESTS_STATUS", "").upper().startswith("FAILING")
    blocked = next((why or "no reason given" for why in _standing(reply, "blocked")), "")
    if status.get("STATUS", "").upper() == "BLOCKED":
        blocked = blocked or status.get("RECOMMENDATION") or "no reason given"
    # An agent that contradicts its own claim has not made one.
    doubted = bool(blocked) or failing
    stands = bool(promise) and promise in _standing(reply, "promise")
    return Signals(
        promised=stands and not doubted and exit_signal is not False,
        near_miss=bool(promise) and not stands and _resembles(reply, promise),
        blocked=blocked,
        exit_signal=None if exit_signal and doubted else exit_signal,
        failing=failing,
        testing=status.get("WORK_TYPE", "").upper() == "TESTING",
    )


def tags(text: str, name: str) -> Iterator[re.Match[str]]:
    return re.finditer(f"<{name}>((?:(?!</?{name}>).){{0,20000}})</{name}>", text, re.DOTALL)


def _standing(reply: str, name: str) -> Iterator[str]:
    """The content of each tag that stands by itself."""
    if f"<{name}>" not in reply:
        return
    starts, is_prose = _lines(reply)
    after_tag = re.compile(_AFTER_TAG)  # only now: most replies have no tag
    for tag in tags(reply, name):
        line = bisect_right(starts, tag.start()) - 1
        if is_prose[line] and after_tag.match(reply, tag.end()) and _leads_in(reply[starts[line] : tag.start()]):
            yield " ".join(tag[1].split())


def _lines(reply: str) -> tuple[list[int], list[bool]]:
    """Where each line starts, and whether it is outside code and quotations."""
    starts, is_prose, at, fence, closer, may_indent = [], [], 0, "", "", True
    for line in reply.split("\n"):
        indented = may_indent and line.startswith(("    ", "\t"))
        starts.append(at)
        is_prose.append(not (fence or closer or indented or line.lstrip().startswith(">")))
        at, may_indent = at + len(line) + 1, indented or not line.strip()
        marks = re.match(_FENCE, line)
        if fence:
            fence = "" if marks and marks[1].startswith(fence) and not marks[2].strip() else fence
        elif closer:
            closer = "" if closer in line else closer
        elif marks and "`" not in marks[2]:
            fence = marks[1]
        else:
            closer = next((end for start, end in _HTML_CODE if line.lstrip().startswith(start) and end not in line), "")
    return starts, is_prose


def _leads_in(before: str) -> bool:
    """Whether a tag after this text starts the line or follows a finished sentence."""
    before = before.rstrip(" \t*_")
    if before.count("`") % 2 or before.count('"') % 2 or before.count("“") > before.count("”"):
        return False
    if not re.search(rf"[\w{_QUOTES}~|(\[]", before):
        return True
    ending = before[-40:].lower()
    return bool(re.search(r"[.!?。！？][^\w,:;(\[`]*$", ending)) and not re.search(r"\b(e\.g|i\.e)\.$|\.\.$", ending)


def _resembles(reply: str, promise: str) -> bool:
    wanted = promise.casefold()
    return f"<promise>{''.join(wanted.split())}" in "".join(reply.casefold().split()) or any(
        line.strip(" \t*_`.!").casefold() == wanted for line in reply.split("\n")
    )


def _status_block(reply: str) -> dict[str, str]:
    """The keys of the last status block, delimited or YAML-like."""
    if "RALPH_STATUS" not in reply:
        return {}
    block: dict[str, str] = {}
    inside = ""
    for line in reply.split("\n"):
        bare = line.strip(" \t*")
        key, colon, value = bare.lstrip("- *").partition(":")
        key = key.strip(" *")
        if bare in ("---RALPH_STATUS---", "RALPH_STATUS:"):
            block, inside = {}, bare
        elif inside and colon and re.fullmatch("[A-Z_]+", key):
            block[key] = value.strip(" \t*\"'")
        elif bare == "---END_RALPH_STATUS---" or (bare and inside == "RALPH_STATUS:"):
            inside = ""
    return block
