"""Reads what an agent's final reply says to Ralph: a promise, a <blocked> tag, or a status block.

Agents also talk about these tags ("later I will print ..."), and quote them. So a tag counts only when it stands by
itself: outside code and quotations, at the end of its line, and not as part of a sentence.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterator

from ralph_hooks.core.named_tuple import NamedTuple

# The patterns are compiled at their first use, since most replies have no tag.
_QUOTES = "`\"'“”‘’«»"
_FENCE = r"\s*(?:[-*+] +|\d{1,9}[.)] +)?(?P<marks>`{3,}|~{3,})(?P<rest>.*)"
_HTML_CODE = {"<!--": "-->", "<pre>": "</pre>", "<code>": "</code>"}
_ONLY_DECORATION_FOLLOWS = rf"(?:[^\w\n{_QUOTES}~|<>]|_)*(?:\n|\Z)"
_WORD_OR_OPENING_MARK = rf"[\w{_QUOTES}~|(\[]"
# Models often end a sentence with a sign of success in place of a full stop.
_SENTENCE_END = r"[.!?。！？✅✔✓☑🎉🥳🚀👍✨🟢💯🏁][^\w,:;(\[`]*$"
_ABBREVIATION_OR_ELLIPSIS = r"\b(e\.g|i\.e)\.$|\.\.$"
# Only labels that announce an outcome. "Example:" and "I will print:" announce a mention.
_OUTCOME_LABEL = r"\b(?:(?:final|overall|task|completion) )?(?:status|result|outcome|conclusion)[*_]*:$"
_LEAD_IN_LENGTH = 40  # how much of the text before a tag these patterns look at

_BLOCK_START = "---RALPH_STATUS---"
_BLOCK_END = "---END_RALPH_STATUS---"
_YAML_BLOCK_START = "RALPH_STATUS:"
_NO_REASON = "no reason given"


class Signals(NamedTuple):
    promised: bool = False
    near_miss: bool = False  # something like the promise is there, but it does not count
    blocked: str = ""  # why
    exit_signal: bool | None = None  # from a status block
    failing: bool = False  # TESTS_STATUS: FAILING
    testing: bool = False  # WORK_TYPE: TESTING


class _Line(NamedTuple):
    start: int
    is_prose: bool  # outside code and quotations


def read(reply: str, promise: str) -> Signals:
    """Find the signals in a reply. `promise` is the text that the loop expects in the promise tag, if any."""
    reply = reply.replace("\r\n", "\n")
    status = _last_status_block(reply)
    blocked = _why_blocked(reply, status)
    failing = status.get("TESTS_STATUS", "").upper().startswith("FAILING")
    exit_signal = {"true": True, "false": False}.get(status.get("EXIT_SIGNAL", "").lower())
    has_promise = bool(promise) and promise in standing_tags(reply, "promise")

    # An agent that contradicts its own claim has not made one.
    is_contradicted = bool(blocked) or failing
    if exit_signal and is_contradicted:
        exit_signal = None
    return Signals(
        promised=has_promise and not is_contradicted and exit_signal is not False,
        near_miss=bool(promise) and not has_promise and _resembles_promise(reply, promise),
        blocked=blocked,
        exit_signal=exit_signal,
        failing=failing,
        testing=status.get("WORK_TYPE", "").upper() == "TESTING",
    )


def final_reply(earlier: str, last: str) -> str:
    """Put together the reply of a turn from its last message, and the text that stood beside its last tool call.

    Models often make their claim beside a last call, and then say nothing or only sign off. If the last message
    has a signal of its own, only that counts.
    """
    if not last.strip():
        return earlier
    if _mentions_signal(earlier) and not _mentions_signal(last):
        return f"{earlier}\n\n{last}"
    return last


def tags(text: str, name: str) -> Iterator[re.Match[str]]:
    """Find every tag of this name, wherever it is. Group 1 is its content."""
    return re.finditer(f"<{name}>((?:(?!</?{name}>).){{0,20000}})</{name}>", text, re.DOTALL)


def standing_tags(reply: str, name: str) -> Iterator[str]:
    """Yield the content of each tag that stands by itself, with its whitespace collapsed."""
    if f"<{name}>" not in reply:
        return
    lines = list(_lines(reply))
    starts = [line.start for line in lines]
    only_decoration_follows = re.compile(_ONLY_DECORATION_FOLLOWS)
    for tag in tags(reply, name):
        line = lines[bisect.bisect_right(starts, tag.start()) - 1]
        if not line.is_prose or not only_decoration_follows.match(reply, tag.end()):
            continue
        if _may_precede_tag(reply[line.start : tag.start()]):
            yield " ".join(tag[1].split())


def _mentions_signal(text: str) -> bool:
    return any(mark in text for mark in ("<promise>", "<blocked>", "<verdict>", "RALPH_STATUS"))


def _why_blocked(reply: str, status: dict[str, str]) -> str:
    for reason in standing_tags(reply, "blocked"):
        return reason or _NO_REASON
    if status.get("STATUS", "").upper() == "BLOCKED":
        return status.get("RECOMMENDATION") or _NO_REASON
    return ""


def _lines(reply: str) -> Iterator[_Line]:
    """Say where each line starts, and whether Markdown would show it as prose."""
    start = 0
    open_fence = ""
    html_closer = ""
    indent_means_code = True  # it does after a blank line, and after more such code
    for text in reply.split("\n"):
        is_indented_code = indent_means_code and text.startswith(("    ", "\t"))
        is_quotation = text.lstrip().startswith(">")
        yield _Line(start, is_prose=not (open_fence or html_closer or is_indented_code or is_quotation))

        start += len(text) + 1
        indent_means_code = is_indented_code or not text.strip()
        if open_fence:
            if _closes_fence(text, open_fence):
                open_fence = ""
        elif html_closer:
            if html_closer in text:
                html_closer = ""
        else:
            open_fence = _fence_opened_by(text)
            html_closer = _html_left_open_by(text)


def _fence_opened_by(line: str) -> str:
    fence = re.match(_FENCE, line)
    if fence and "`" not in fence["rest"]:
        return fence["marks"]
    return ""


def _closes_fence(line: str, open_fence: str) -> bool:
    fence = re.match(_FENCE, line)
    return fence is not None and fence["marks"].startswith(open_fence) and not fence["rest"].strip()


def _html_left_open_by(line: str) -> str:
    """Return the closing mark of the HTML comment or code that this line opens and does not close."""
    for opener, closer in _HTML_CODE.items():
        if line.lstrip().startswith(opener) and closer not in line:
            return closer
    return ""


def _may_precede_tag(text: str) -> bool:
    """Say whether the text before a tag is mere decoration, a finished sentence, or a label such as "Status:"."""
    text = text.rstrip(" \t*_")
    if _leaves_quote_open(text):
        return False
    if _ends_a_statement(text):
        return True
    lead_in = text[-_LEAD_IN_LENGTH:]
    label = re.search(_OUTCOME_LABEL, lead_in, re.IGNORECASE)
    return label is not None and _ends_a_statement(text[: -len(label[0])].rstrip(" \t*_"))


def _leaves_quote_open(text: str) -> bool:
    return text.count("`") % 2 == 1 or text.count('"') % 2 == 1 or text.count("“") > text.count("”")


def _ends_a_statement(text: str) -> bool:
    """Say whether what comes after this text starts afresh. It does after a text with no words."""
    if not re.search(_WORD_OR_OPENING_MARK, text):
        return True
    ending = text[-_LEAD_IN_LENGTH:].lower()
    return bool(re.search(_SENTENCE_END, ending)) and not re.search(_ABBREVIATION_OR_ELLIPSIS, ending)


def _resembles_promise(reply: str, promise: str) -> bool:
    """Look for the promise in a tag that does not count, or on a line with no tag."""
    wanted = promise.casefold()
    if _without_spaces(f"<promise>{wanted}") in _without_spaces(reply.casefold()):
        return True
    return any(line.strip(" \t*_`.!").casefold() == wanted for line in reply.split("\n"))


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _last_status_block(reply: str) -> dict[str, str]:
    """Read the keys of the last status block, which may be delimited or look like YAML."""
    if "RALPH_STATUS" not in reply:
        return {}
    block: dict[str, str] = {}
    opened_by = ""  # blank outside a block
    for line in reply.split("\n"):
        text = line.strip(" \t*")
        key, colon, value = text.lstrip("- *").partition(":")
        key = key.strip(" *")
        if text in (_BLOCK_START, _YAML_BLOCK_START):
            block = {}
            opened_by = text
        elif opened_by and colon and re.fullmatch("[A-Z_]+", key):
            block[key] = value.strip(" \t*\"'")
        elif text == _BLOCK_END or (text and opened_by == _YAML_BLOCK_START):
            opened_by = ""
    return block
