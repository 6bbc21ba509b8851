"""What Gemini CLI's transcript says about a turn. The format is the host's own, and may change.

A message is written again, with the same id, whenever it is updated.
"""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core.text import one_line
from ralph_hooks.hosts import transcripts
from ralph_hooks.hosts.transcripts import Record, Usage

HAS_USAGE = b'"tokens"'
_MOST_RECORDS = 10  # of the model's, read from the end
_LONGEST_ECHO = 4000


class Answer(NamedTuple):
    """How a turn ended."""

    text: str
    error: str = ""  # the host's own words, if a request failed


def files(transcript: str, session: str) -> list[Path]:
    """List the transcript, and those of the session's sub-agents."""
    if not transcript:
        return []
    main = Path(transcript)
    return [main, *(main.parent / session).glob("*.jsonl")]


def usage_in(record: Record) -> Usage:
    tokens = record.get("tokens")
    count = transcripts.total(tokens, ["total"])
    if not count:
        count = transcripts.total(tokens, ["input", "output", "thoughts", "tool"])  # input includes the cached ones
    return Usage(str(record.get("id", "")), count)


def answer(transcript: str, streamed: str) -> Answer:
    """Read the last turn's final reply. `streamed` is the event's version of the turn, used if there is no other."""
    replies = []
    error = ""
    has_prompt = False
    for record in transcripts.backwards(transcript):
        kind = record.get("type")
        if kind == "error" and not error:
            error = one_line(transcripts.text_of(record.get("content")))
        if kind == "gemini":
            replies.append(record)
        has_prompt = kind == "user"
        if has_prompt or "$rewindTo" in record or len(replies) == _MOST_RECORDS:
            break
    if not replies and not has_prompt:
        return Answer(last_streamed_line(streamed), error)
    # Since messages are written again, the last line need not be the last message.
    last = max(replies, key=lambda record: str(record.get("timestamp", "")), default={})
    if last.get("toolCalls"):
        return Answer("", error)
    return Answer(transcripts.text_of(last.get("content")), error)


def last_streamed_line(streamed: str) -> str:
    """Find the last line in `prompt_response`, which joins a turn's messages and then repeats the last one's chunks."""
    if streamed.strip() in ("", "[no response text]"):
        return ""
    text = _without_echo(streamed[-4 * _LONGEST_ECHO :])
    is_inside_code_fence = text.count("```") % 2 == 1
    if is_inside_code_fence:  # the last line alone would pass for prose
        return "(code)"
    return text.rpartition("\n")[2]


def _without_echo(text: str) -> str:
    """Remove an ending that repeats what comes before it. The repetition may have other whitespace."""
    positions = [position for position, character in enumerate(text) if not character.isspace()]
    if not positions:
        return ""
    bare = "".join(text[position] for position in positions)
    echo_size = 0
    for size in range(min(len(bare) // 2, _LONGEST_ECHO), 0, -1):
        if bare.endswith(bare[-size:], 0, -size):
            echo_size = size
            break
    last_kept = positions[-echo_size - 1]
    return text[: last_kept + 1]
