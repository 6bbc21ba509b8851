"""The hook's entry point. Whatever goes wrong, the prompt goes through, the loop stops, and one line says why."""

from __future__ import annotations

import importlib
import json
import os
import signal
import sys
from contextlib import closing, suppress
from typing import Protocol

from ralph_hooks import engine
from ralph_hooks.core.agents import HOSTS
from ralph_hooks.core.errors import RalphError
from ralph_hooks.hosts.conversation import Conversation, Output
from ralph_hooks.hosts.transcripts import Record
from ralph_hooks.system.crashes import describe


class Adapter(Protocol):
    """One event in one host. Each host in core/agents.py has a module here, whose `ADAPTER` is its class."""

    conversation: Conversation

    def __init__(self, event: Record, pid: int) -> None: ...

    def handle(self, name: str) -> Output: ...


def main(arguments: list[str]) -> None:
    """Answer the event on stdin. The arguments are the host, the event's name and, for Gemini CLI, the host's pid."""
    if os.environ.get("RALPH_RUN"):
        return
    # A host ends a hook with SIGTERM. As an exception, that still ends a check and puts swapped files back.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    host, name, *rest = arguments
    pid = 0
    if rest and rest[0].isdigit():
        pid = int(rest[0])
    if output := respond(host, name, sys.stdin.buffer.read(), pid):
        print(json.dumps(output))  # as ASCII, since Gemini CLI corrupts long UTF-8


def respond(host: str, name: str, payload: bytes, pid: int = 0) -> Output:
    event: Record = {"session_id": os.environ.get("GEMINI_SESSION_ID")}  # enough to find the loop if parsing fails
    try:
        event = _parse(payload)
        adapter = _adapter(host, event, pid)
        with closing(adapter.conversation):
            return adapter.handle(name)
    except Exception as error:
        cause = describe(error)
    with suppress(Exception):
        _fail_loop(_adapter(host, event, pid).conversation, cause)
    return {"systemMessage": f"Ralph stopped: {cause}"}


def _adapter(host: str, event: Record, pid: int) -> Adapter:
    kind: type[Adapter] = importlib.import_module(f"ralph_hooks.hosts.{HOSTS[host].name}").ADAPTER
    return kind(event, pid)


def _parse(payload: bytes) -> Record:
    with suppress(ValueError, RecursionError):
        event = json.loads(payload.decode("utf-8-sig", "replace"))
        if isinstance(event, dict):
            return event
    raise RalphError("The host sent an event that is not a JSON object. Run `ralph doctor`.")


def _fail_loop(conversation: Conversation, cause: str) -> None:
    with closing(conversation):
        try:
            if loop := conversation.loop():
                engine.stop(conversation.store, loop.id, "failed", cause)
        finally:
            conversation.marker.remove()
