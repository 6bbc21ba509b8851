"""The hook's entry point. Whatever goes wrong, the prompt goes through, the loop stops, and one line says why."""

from __future__ import annotations

import json
import os
import signal
import sys
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

from ralph_hooks import engine
from ralph_hooks.core.errors import RalphError
from ralph_hooks.system.crashes import describe

if TYPE_CHECKING:
    from ralph_hooks.hosts.claude import Claude
    from ralph_hooks.hosts.gemini import Gemini


def main(arguments: list[str]) -> None:
    """The arguments are the host, the event, and the host's pid where the event does not give it."""
    if os.environ.get("RALPH_RUN"):
        return
    # A host ends a hook with SIGTERM. As an exception, that still ends a check and puts swapped files back.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    pid = int(arguments[2]) if arguments[2:] and arguments[2].isdigit() else 0
    if output := respond(arguments[0], arguments[1], sys.stdin.buffer.read(), pid):
        print(json.dumps(output))  # as ASCII, since Gemini CLI corrupts long UTF-8


def _adapter(host: str, event: dict[str, Any], pid: int) -> Gemini | Claude:
    if host == "gemini":
        from ralph_hooks.hosts.gemini import Gemini

        return Gemini(event, pid)
    from ralph_hooks.hosts.claude import Claude

    return Claude(event, pid)


def _parse(payload: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(event := json.loads(payload.decode("utf-8-sig", "replace")), dict):
            return event
    raise RalphError("The host sent an event that is not a JSON object. Run `ralph doctor`.")


def respond(host: str, name: str, payload: bytes, pid: int = 0) -> dict[str, Any]:
    event: dict[str, Any] = {"session_id": os.environ.get("GEMINI_SESSION_ID")}
    try:
        event = _parse(payload)
        adapter = _adapter(host, event, pid)
        with closing(adapter.conversation):
            return adapter.handle(name)
    except Exception as error:
        cause = describe(error)
    with suppress(Exception), closing(_adapter(host, event, pid).conversation) as conversation:
        try:
            if loop := conversation.loop():
                engine.stop(conversation.store, loop.id, "failed", cause)
        finally:
            conversation.marker.remove()
    return {"systemMessage": f"Ralph stopped: {cause}"}
