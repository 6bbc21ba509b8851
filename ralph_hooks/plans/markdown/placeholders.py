"""Telling what people write in a section that has no tasks, such as "None", from a task."""

from __future__ import annotations

import re

from ralph_hooks.plans.markdown.sections import words_of

_WHEN = (
    r"(?:yet|currently|here|left|remaining|pending|identified|known|so far|for now|right now|at present"
    r"|at this time|at the moment|in progress)"
)
_PLACEHOLDER = (
    r"(?:currently )?(?:none|nothing|n a|tbd|empty|no (?:open |pending |known |active |current )?"
    rf"(?:tasks?|items?|blockers?|issues?|bugs?))(?: {_WHEN}){{0,2}}"
)
_ALL_DONE = r"(?:all|everything)(?: \w+)?(?: is| are)? (?:done|completed?|finished|resolved|fixed|clear)"
_REMARK_START = r"(?<=\w)\W{0,3}(?:\(| [-–—] )"


def may_be_one(title: str) -> bool:
    """Rule out most titles at little cost, by their first words."""
    return bool(re.match(_PLACEHOLDER, words_of(title)))


def is_bare(title: str) -> bool:
    """Say whether a title says only that there is no task, as "None" and "None (all done)" do."""
    start, remark = _split(title)
    if start == "empty":  # with more words it is a task, such as "Empty (no items) state"
        return not remark
    says_no_more = re.fullmatch(f"|{_WHEN}|{_ALL_DONE}|{_PLACEHOLDER}", remark)
    return bool(re.fullmatch(_PLACEHOLDER, start) and says_no_more)


def is_doubtful(title: str) -> bool:
    """Say whether a title is a placeholder with more words, which may give a reason or may ask for work."""
    start, _ = _split(title)
    if start in ("empty", "tbd"):  # "TBD - write the migration" is work that is still to be planned
        return False
    return bool(re.fullmatch(_PLACEHOLDER, start)) and not is_bare(title)


def _split(title: str) -> tuple[str, str]:
    """Return the words before a bracket or dash, and those after it."""
    start, *remark = re.split(_REMARK_START, title, maxsplit=1)
    return words_of(start), words_of("".join(remark))
