"""What an agent's error means for the loop. Only errors are read here, never a reply or a tool's output."""

from __future__ import annotations

import re
import time

from ralph_hooks.core.model import Fault
from ralph_hooks.core.text import shorten, visible
from ralph_hooks.runner.resets import reset_time

_SIZE = 1500
_LAST_LINES = 12
_STATUS = r"(?:status|http|code|error)\W{0,4}"

# In order: the first kind with a matching line wins.
_ACCOUNT = (
    r"credit balance is too low|not logged in|please run /login|insufficient[_ ](?:quota|balance|credits?)"
    r"|(?:invalid|incorrect|missing)[_ ](?:x-)?api[_ -]?key|api[_ ]key[_ ](?:is )?(?:not valid|invalid|expired)"
    r"|authentication[_ ](?:error|failed)|\b401 unauthorized|\b402 payment required|set an auth method"
    r"|(?:oauth|access|refresh) token (?:has |was |is )?(?:been )?(?:expired|revoked|could not be refreshed)"
    r"|organization has been disabled|credits are depleted|must specify the \w+_api_key"
    r"|quota exceeded\. check your plan and billing"
)
_LIMIT = (
    r"(?:usage|\d-hour|session|daily|weekly|monthly|opus|sonnet) limit (?:has been )?reached|usage_limit_reached"
    r"|you(?:['’]ve| have) (?:hit|reached) your [\w -]{0,30}limit|(?:limit|quota) will reset|access resets at"
    r"|exhausted your (?:daily quota|capacity)|exceeded your current quota|out of extra usage|terminalquotaerror"
    r"|please retry in \d"
)
_THROTTLED = rf"rate[_ ]limit(?:ed|_error|[_ ]exceeded| reached)|too many requests|resource_exhausted|{_STATUS}429\b"
_PASSING = (
    rf"overloaded|no capacity available|at capacity|high demand|{_STATUS}5(?:0[0234]|29)\b"
    r"|service unavailable|bad gateway|gateway time-?out|internal server error|connection (?:error|failed)"
    r"|econn(?:reset|refused)|etimedout|enotfound|eai_again|fetch failed|socket hang up|request timed out"
    r"|stream disconnected|error sending request|unable to connect to api"
)


def recognise(error: str, status: int | None = None) -> Fault | None:
    """The fault that an error's text or HTTP status shows, if it is one that the loop treats specially."""
    lines = _useful(error)
    now, text = time.time(), "\n".join(lines)
    retry_at = reset_time(text, now)
    if line := _line_with(_ACCOUNT, lines):
        return Fault("account", line)
    if line := _line_with(_LIMIT, lines):
        return Fault("limit", line, retry_at)
    if line := _line_with(_THROTTLED, lines):
        return Fault("limit", line, retry_at) if retry_at else Fault("transient", line)
    if line := _line_with(_PASSING, lines):
        return Fault("transient", line)
    if status in (401, 402):
        return Fault("account", shorten(text, _SIZE))
    if status and (status in (408, 429) or status >= 500):
        return Fault("transient", shorten(text, _SIZE))
    return None


def classify(error: str, status: int | None = None) -> Fault:
    return recognise(error, status) or Fault("error", shorten("\n".join(_useful(error)), _SIZE) or "It gave no reason.")


def failed(code: int, stderr: str) -> Fault:
    """A plain failure. The last line comes first, as one-line summaries show only the start."""
    how = f"Ended by signal {-code}" if code < 0 else f"Exit code {code}"
    *earlier, last = _useful(stderr) or [""]
    text = "\n".join([f"{how}: {last}" if last else how, *(["Before that:", *earlier] if earlier else [])])
    return Fault("error", shorten(text, _SIZE))


def _useful(error: str) -> list[str]:
    """The last lines, without colours and stack frames. Earlier ones may tell of trouble that was overcome."""
    plain = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", error[-64_000:])
    lines = [line.strip() for line in plain.splitlines() if re.search(r"\w", line) and not re.match(r"\s+at ", line)]
    return [visible(shorten(line, 1000).replace("\n", " ")) for line in lines[-_LAST_LINES:]]


def _line_with(pattern: str, lines: list[str]) -> str:
    return next((line for line in reversed(lines) if re.search(pattern, line, re.I)), "")
