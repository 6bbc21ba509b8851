"""What an agent's error means for the loop. Only errors are read here, never a reply or a tool's output.

Vendors reword their messages often, so each pattern holds the few words that carry the meaning.
"""

from __future__ import annotations

import re
import time
from collections.abc import Sequence

from ralph_hooks.core.model import Fault
from ralph_hooks.core.text import shorten, visible
from ralph_hooks.runner.resets import reset_time

_TEXT_SIZE = 1500
_LAST_LINES = 12

_HTTP = r"(?:status|http|code|error)\W{0,4}"
_FEW_WORDS = r"[\w'’ -]{0,40}"
_IS = r"(?:has been |have been |was |is |are )?"
_ALLOWANCE = r"(?:usage|spend|spending|\d-hour|session|daily|weekly|monthly|opus|sonnet) (?:limit|cap)\b"

# Only a person can fix these.
_ACCOUNT = (
    r"not logged in|please run /login|set an auth method|must specify the \w+_api_key|no authentication information",
    r"(?:invalid|incorrect|missing)[_ ](?:x-)?api[_ -]?key|api[_ ]key[_ ](?:is )?(?:not valid|invalid|expired)",
    r"authentication[_ ](?:error|failed)|\b401 unauthorized|\b402 payment required",
    r"(?:oauth|access|refresh) token (?:has |was |is )?(?:been )?(?:expired|revoked|could not be refreshed)",
    r"credit balance is too low|insufficient[_ ](?:quota|balance|credits?)",
    r"quota exceeded\. check your plan and billing",
    rf"\bout of {_FEW_WORDS}credits?\b|\bcredits? {_IS}(?:depleted|exhausted|used up)|\bno credits? (?:left|remain)",
    rf"\b(?:usage|allocation|account|workspace|organi[sz]ation|seat) {_IS}(?:disabled|suspended|deactivated)",
    rf"\badmin\w* (?:has )?(?:disabled|suspended) your {_FEW_WORDS}(?:usage|allocation|account|seat)",
)
# These lift after a long wait.
_LIMIT = (
    rf"{_ALLOWANCE} {_IS}(?:reached|hit|exceeded)|usage_limit_reached",
    rf"\b(?:hit|reached|exceeded) {_FEW_WORDS}{_ALLOWANCE}",
    rf"\byou(?:['’]ve| have)? (?:hit|reached) your {_FEW_WORDS}(?:limit|cap\b)",
    r"(?:limit|quota) will reset|access resets at|please retry in \d",
    r"exhausted your (?:daily quota|capacity)|exceeded your current quota|out of extra usage|terminalquotaerror",
)
# A limit if it says when it lifts, and otherwise a temporary error.
_THROTTLED = (
    r"rate[_ -]limit(?:ed|_error|[_ ]exceeded| reached)|hit a rate limit",
    rf"too many requests|resource_exhausted|{_HTTP}429\b",
)
_TRANSIENT = (
    r"overloaded|no capacity available|at capacity|high demand",
    rf"{_HTTP}5(?:0[0234]|29)\b|service unavailable|bad gateway|gateway time-?out|internal server error",
    r"econn(?:reset|refused)|etimedout|enotfound|eai_again|fetch failed|socket hang up",
    r"request timed out|error sending request|unable to connect to api",
    rf"connection {_IS}(?:error|failed|lost|dropped|closed|reset|interrupted)|\blost (?:the |its )?connection",
    rf"\bstream {_IS}(?:disconnected|idle|stalled|interrupted|timed out)|idle time-?out",
    r"\bmid[- ](?:response|stream)|went to sleep|waiting for (?:the |a )?network",
)


def recognise(error: str, status: int | None = None) -> Fault | None:
    """Return the fault that an error's text or HTTP status shows, if it is one that the loop treats specially."""
    lines = _last_lines(error)
    text = "\n".join(lines)
    retry_at = reset_time(text, time.time())
    if line := _line_with(_ACCOUNT, lines):
        return Fault("account", line)
    if line := _line_with(_LIMIT, lines):
        return Fault("limit", line, retry_at)
    if line := _line_with(_THROTTLED, lines):
        return Fault("limit", line, retry_at) if retry_at else Fault("transient", line)
    if line := _line_with(_TRANSIENT, lines):
        return Fault("transient", line)
    if status in (401, 402):
        return Fault("account", shorten(text, _TEXT_SIZE))
    if status and (status in (408, 429) or status >= 500):
        return Fault("transient", shorten(text, _TEXT_SIZE))
    return None


def classify(error: str, status: int | None = None) -> Fault:
    """Return the fault that an error shows, or a plain failure."""
    if fault := recognise(error, status):
        return fault
    text = shorten("\n".join(_last_lines(error)), _TEXT_SIZE)
    return Fault("error", text or "It gave no reason.")


def failed(code: int, stderr: str) -> Fault:
    """Describe a plain failure. The last line comes first, as one-line summaries show only the start."""
    text = f"Ended by signal {-code}" if code < 0 else f"Exit code {code}"
    lines = _last_lines(stderr)
    if lines:
        text += f": {lines.pop()}"
    if lines:
        text = "\n".join([text, "Before that:", *lines])
    return Fault("error", shorten(text, _TEXT_SIZE))


def _last_lines(error: str) -> list[str]:
    """Return the last lines, without colours and stack frames. Earlier ones may tell of trouble that was overcome."""
    without_colours = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", error[-64_000:])
    lines = []
    for line in without_colours.splitlines():
        is_stack_frame = re.match(r"\s+at ", line)
        if re.search(r"\w", line) and not is_stack_frame:
            lines.append(line.strip())
    return [visible(shorten(line, 1000).replace("\n", " ")) for line in lines[-_LAST_LINES:]]


def _line_with(patterns: Sequence[str], lines: list[str]) -> str:
    """Return the last line that matches any of the patterns."""
    for line in reversed(lines):
        if any(re.search(pattern, line, re.IGNORECASE) for pattern in patterns):
            return line
    return ""
