"""What Claude Code's transcript says about a turn. It has a line for each block of a message."""

from __future__ import annotations

from pathlib import Path

from ralph_hooks.hosts import transcripts
from ralph_hooks.hosts.transcripts import Record, Usage

HAS_USAGE = b'"usage"'
_TOKENS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def files(transcript: str) -> list[Path]:
    """List the transcript, and those of the session's sub-agents."""
    if not transcript:
        return []
    main = Path(transcript)
    return [main, *(main.parent / main.stem).glob("subagents/**/*.jsonl")]


def usage_in(record: Record) -> Usage:
    message = _message(record)
    return Usage(str(message.get("id", "")), transcripts.total(message.get("usage"), _TOKENS))


def last_message(transcript: str) -> str:
    """Read the text of the model's last message, if nothing has been said to it since."""
    blocks: list[Record] = []  # last first
    for record in transcripts.backwards(transcript):
        if record.get("type") == "user":
            break
        if record.get("type") != "assistant":
            continue
        message = _message(record)
        if blocks and message.get("id", 0) != blocks[0].get("id"):
            break
        if not record.get("isSidechain"):
            blocks.append(message)
    return "\n".join(transcripts.text_of(block.get("content")) for block in reversed(blocks))


def last_api_error(transcript: str) -> str:
    """Read the API error that the conversation ends with, if it does."""
    for record in transcripts.backwards(transcript, quick=True):
        if record.get("isApiErrorMessage"):
            return transcripts.text_of(_message(record).get("content"))
        if record.get("type") in ("user", "assistant"):
            break
    return ""


def has_tool_call(transcript: str, start: int) -> bool:
    """Say whether the model has called a tool since an offset."""
    for record in transcripts.backwards(transcript, start, b'"tool_use"', quick=True):
        blocks = transcripts.objects_in(_message(record).get("content"))
        if any(block.get("type") == "tool_use" for block in blocks):
            return True
    return False


def _message(record: Record) -> Record:
    message = record.get("message")
    if not isinstance(message, dict):
        return {}
    return message
