"""What Claude Code's transcript says about a turn. It has a line for each block of a message."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from pathlib import Path

from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.hosts import transcripts
from ralph_hooks.hosts.transcripts import Cursors, Record, Usage

HAS_USAGE = b'"usage"'
_TOKENS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_WILL_CONTINUE = r"continu\w+ automatically"
_LONGEST_LAG = 2  # seconds; Claude Code writes its transcript in batches, and does not wait for that to run a hook


class LastWords(NamedTuple):
    """What the model said at the end of a turn."""

    last_message: str
    beside_last_call: str | None  # None if it called no tool


def files(transcript: str) -> list[Path]:
    """List the transcript, and those of the session's sub-agents."""
    if not transcript:
        return []
    main = Path(transcript)
    return [main, *(main.parent / main.stem).glob("subagents/**/*.jsonl")]


def usage_in(record: Record) -> Usage:
    message = _message(record)
    return Usage(str(message.get("id", "")), transcripts.total(message.get("usage"), _TOKENS))


def last_words(transcript: str) -> LastWords:
    """Read the last turn's last message, and the message with its last tool call."""
    messages: dict[str, list[Record]] = {}  # the blocks of each, with the last message and the last block first
    call_id = None
    for record in transcripts.backwards(transcript):
        if _is_prompt(record):
            break
        if record.get("type") != "assistant" or record.get("isSidechain"):
            continue
        message = _message(record)
        message_id = str(message.get("id"))
        if call_id not in (None, message_id):
            break
        messages.setdefault(message_id, []).append(message)
        if _has_block(record, "tool_use"):
            call_id = message_id

    beside_last_call = None
    if call_id is not None:
        beside_last_call = _text_of(messages.pop(call_id))
    return LastWords(_text_of(next(iter(messages.values()), [])), beside_last_call)


def wait_for_answer(transcript: str, event: Record, cursors: Cursors) -> None:
    """Wait until the transcript has the model's answer that an event tells of, and so has that request's tokens."""
    calls = transcripts.objects_in(event.get("tool_calls"))
    if calls:
        _wait_until(lambda: _has_call(transcript, str(calls[-1].get("tool_use_id"))))
    elif event.get("hook_event_name") == "Stop":
        said = str(event.get("last_assistant_message") or "").strip()
        # The words alone do not tell, since a reply may be empty or the same as the one before.
        _wait_until(lambda: _has_new_answer(transcript, cursors) and said in last_words(transcript).last_message)


def promised_reset(transcript: str) -> float:
    """Find when the usage limit that was just met resets, if Claude Code says that it will then continue. Else 0."""
    _wait_until(lambda: bool(_promised_reset(transcript)))
    return _promised_reset(transcript)


def _wait_until(is_written: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _LONGEST_LAG
    while not is_written() and time.monotonic() < deadline:
        time.sleep(0.02)


def _has_call(transcript: str, call_id: str) -> bool:
    """Look for the answer that made a call. A `call-started` line has the same id, comes sooner and has no tokens."""
    return any(
        record.get("type") == "assistant"
        for path in files(transcript)
        for record in transcripts.backwards(str(path), needle=call_id.encode(), quick=True)
    )


def _has_new_answer(transcript: str, cursors: Cursors) -> bool:
    counted_up_to, _ = cursors.get(str(Path(transcript)), (0, ""))
    new_records = transcripts.backwards(transcript, counted_up_to, quick=True)
    return any(record.get("type") == "assistant" for record in new_records)


def _promised_reset(transcript: str) -> float:
    will_continue = False
    for record in transcripts.backwards(transcript, quick=True):
        if record.get("type") == "system" and re.search(_WILL_CONTINUE, str(record.get("content")), re.IGNORECASE):
            will_continue = True
        if record.get("isApiErrorMessage") and will_continue:
            return transcripts.total(record.get("quotaLimits"), ["resetsAt"]) or time.time()
        if record.get("type") in ("user", "assistant"):
            break
    return 0


def last_api_error(transcript: str) -> str:
    """Read the API error that the conversation ends with, if it does."""
    for record in transcripts.backwards(transcript, quick=True):
        if record.get("isApiErrorMessage"):
            return transcripts.text_of(_message(record).get("content"))
        if record.get("type") in ("user", "assistant"):
            break
    return ""


def _is_prompt(record: Record) -> bool:
    """Tell a turn's prompt from the other things that the host says as the user: tools' results and reminders."""
    if record.get("type") != "user" or record.get("isSidechain") or _has_block(record, "tool_result"):
        return False
    is_blocked_stop = transcripts.text_of(_message(record).get("content")).startswith("Stop hook feedback")
    return is_blocked_stop or not record.get("isMeta")


def _has_block(record: Record, kind: str) -> bool:
    return any(block.get("type") == kind for block in transcripts.objects_in(_message(record).get("content")))


def _text_of(blocks_last_first: list[Record]) -> str:
    texts = [transcripts.text_of(block.get("content")) for block in reversed(blocks_last_first)]
    return "\n".join(text for text in texts if text)


def _message(record: Record) -> Record:
    message = record.get("message")
    if not isinstance(message, dict):
        return {}
    return message
