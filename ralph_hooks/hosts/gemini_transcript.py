"""What Gemini CLI's transcript says about a turn. The format is the host's own, and may change.

A message is written again, with the same id, whenever it is updated.
"""

from __future__ import annotations

from itertools import islice
from pathlib import Path

from ralph_hooks.core import signals
from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.core.text import one_line
from ralph_hooks.hosts import transcripts
from ralph_hooks.hosts.transcripts import Record, Usage

HAS_USAGE = b'"tokens"'
_MOST_RECORDS = 200  # read from the end of a turn
_LONGEST_ECHO = 4000


class Answer(NamedTuple):
    """How a turn ended."""

    text: str
    is_finished: bool  # the model itself ended the turn, having said or done something
    used_tools: bool = False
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
    records = _end_of_turn(transcript)
    errors = [record for record in records if record.get("type") == "error"]
    error = ""
    if errors:
        error = one_line(transcripts.text_of(errors[-1].get("content")))
    if not any(record.get("type") in ("user", "gemini") for record in records):
        line = last_streamed_line(streamed)
        return Answer(line, is_finished=bool(line.strip()), error=error)

    # Since messages are written again, the last line need not be the last message.
    latest = {str(record.get("id")): record for record in records if record.get("type") == "gemini"}
    messages = sorted(latest.values(), key=lambda record: str(record.get("timestamp", "")))
    calls = [message for message in messages if _calls_a_tool(message)]
    has_last_word = bool(messages) and not _calls_a_tool(messages[-1])
    beside_last_call = _text_of_last(calls)
    last_word = _text_of_last(messages) if has_last_word else ""
    is_finished = has_last_word and bool(calls or last_word.strip())
    return Answer(signals.final_reply(beside_last_call, last_word), is_finished, bool(calls), error)


def _end_of_turn(transcript: str) -> list[Record]:
    """Read back to the last turn's prompt, or to the step before its last tool call. The oldest record is first."""
    records = []
    results_passed = 0
    for record in islice(transcripts.backwards(transcript), _MOST_RECORDS):
        records.append(record)
        is_results = _has_part(record, "functionResponse")
        results_passed += is_results
        is_prompt = record.get("type") == "user" and not is_results
        if is_prompt or "$rewindTo" in record or results_passed == 2:
            break
    return records[::-1]


def _calls_a_tool(message: Record) -> bool:
    # A compression writes the messages that it keeps once more, with their calls in the content.
    return bool(message.get("toolCalls")) or _has_part(message, "functionCall")


def _has_part(record: Record, kind: str) -> bool:
    return any(kind in part for part in transcripts.objects_in(record.get("content")))


def _text_of_last(messages: list[Record]) -> str:
    if not messages:
        return ""
    return transcripts.text_of(messages[-1].get("content"))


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
