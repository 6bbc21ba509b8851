"""Gemini CLI's hook events.

BeforeAgent can neither clear the history nor replace the prompt. So a loop's first turn is held back before its
model call, and AfterAgent then delivers iteration 1 just as it does every other.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ralph_hooks.core import prompt
from ralph_hooks.core.model import Fault, Loop, Turn
from ralph_hooks.core.prompt import LONGEST_TASK
from ralph_hooks.core.text import one_line
from ralph_hooks.hosts import commands, transcripts
from ralph_hooks.hosts.conversation import GHOST_NOTE, Conversation, Reply
from ralph_hooks.hosts.markers import Marker
from ralph_hooks.hosts.transcripts import Record

Output = dict[str, Any]
_LONGEST_ECHO = 4000


class Gemini:
    def __init__(self, event: Record, pid: int) -> None:
        self.event, self.session = event, str(event.get("session_id") or "")
        self.transcript = str(event.get("transcript_path") or "")
        project = Path(os.environ.get("GEMINI_PROJECT_DIR") or event.get("cwd") or ".")
        self.conversation = Conversation("gemini", self.session, pid, project)
        self.starting = Marker("gemini", self.session, "starting")

    def handle(self, name: str) -> Output:
        command = commands.find(str(self.event.get("prompt", ""))) if name == "prompt" else None
        if not (command or self.conversation.marker.path) or self._handled_by_another_copy(name):
            return {}
        loop = self.conversation.loop()
        if name == "prompt":
            return self._prompt(loop, command)
        if not loop:
            return {}
        if name == "model":
            return self._hold(loop)
        if name == "turn":
            return self._turn(loop)
        cause = "Gemini CLI ended the session, as it does on /clear, on exit and after an API error"
        return {"systemMessage": self.conversation.stop(self._charged(loop), "paused", cause).text}

    def _handled_by_another_copy(self, name: str) -> bool:
        """With Ralph installed both for the user and in the project, each event comes twice."""
        if not (self.conversation.project / ".gemini/ralph/ralph_hooks").is_dir():
            return False
        store, stamp = self.conversation.store, f"{self.session} {self.event.get('timestamp')}"
        with store.transaction():
            recent = store.note(self.conversation.project, f"event:{name}") or {}
            first = recent.setdefault(stamp, __file__)
            store.set_note(self.conversation.project, f"event:{name}", dict(list(recent.items())[-20:]))
        return bool(first != __file__)

    def _prompt(self, loop: Loop | None, command: tuple[str, str] | None) -> Output:
        conversation, text = self.conversation, str(self.event.get("prompt", ""))
        self.starting.remove()
        if loop and prompt.loop_named_in(text) == loop.id:
            reply = conversation.own_prompt(loop)
        else:
            loop = loop and self._charged(loop)  # of a turn that Esc cut short
            if command:
                reply = commands.run(conversation, *command, LONGEST_TASK)
            else:
                reply = conversation.user_prompt(loop) if loop else Reply()
        if reply.refuse:
            return {"decision": "deny", "reason": reply.text}
        if reply.loop:
            conversation.remember(reply.loop, cursors=transcripts.cursors_at_end(self._files()), heard=0)
            self.starting.write(conversation.store.home, loop=reply.loop.id)
        output: Output = {"systemMessage": reply.text} if reply.lines else {}
        if reply.over:
            output["hookSpecificOutput"] = {"hookEventName": "BeforeAgent", "additionalContext": GHOST_NOTE}
        return output

    def _hold(self, loop: Loop) -> Output:
        if not self.starting.path:
            return {}
        self.starting.remove()
        self.conversation.arm(loop, held=True)
        return {"decision": "deny", "reason": "Ralph is clearing the context."}

    def _turn(self, loop: Loop) -> Output:
        conversation, said = self.conversation, str(self.event.get("prompt_response") or "")
        self.starting.remove()
        conversation.remember(self._charged(loop), heard=len(said))
        if conversation.marker.read().get("held"):
            conversation.arm(loop)
            reply = conversation.extra_turn(loop)
        else:
            heard = loop.scratch.heard  # it accumulates over all iterations
            answer, error = self._answer(said[heard:] if heard <= len(said) else said)
            why = error or "an API error, a usage limit, or its own turn limit or loop detector"
            fault = None if answer.strip() else Fault("error", f"Gemini CLI got no answer from the model ({why})")
            reply = conversation.end_turn(loop, Turn(answer, fault=fault))
        output: Output = {"systemMessage": reply.text} if reply.lines else {}
        if reply.loop:
            output |= {"decision": "deny", "reason": prompt.build(reply.loop)}
            output["hookSpecificOutput"] = {"hookEventName": "AfterAgent", "clearContext": reply.clear}
        return output

    def _files(self) -> list[Path]:
        """The transcript, and those of the session's sub-agents."""
        main = Path(self.transcript)
        return [main, *(main.parent / self.session).glob("*.jsonl")] if self.transcript else []

    def _charged(self, loop: Loop) -> Loop:
        return self.conversation.charge_transcripts(loop, self._files(), b'"tokens"', _usage)

    def _answer(self, streamed: str) -> tuple[str, str]:
        """This turn's final reply, and the host's error if there was one."""
        replies, error, is_readable = [], "", False
        for record in transcripts.backwards(self.transcript):
            kind = record.get("type")
            if kind == "error":
                error = error or one_line(transcripts.text_of(record.get("content")))
            elif kind == "gemini":
                replies.append(record)
            is_readable = is_readable or kind in ("user", "gemini")
            if kind == "user" or "$rewindTo" in record or len(replies) == 10:
                break
        if not is_readable:
            return last_streamed_line(streamed), error
        # An earlier message is written again when it is updated, so the last line need not be the last message.
        last = max(replies, key=lambda record: str(record.get("timestamp", "")), default={})
        return "" if last.get("toolCalls") else transcripts.text_of(last.get("content")), error


def _usage(record: Record) -> transcripts.Usage:
    tokens = record.get("tokens")
    parts = transcripts.total(tokens, ("input", "output", "thoughts", "tool"))  # input includes the cached ones
    return transcripts.Usage(str(record.get("id", "")), transcripts.total(tokens, ("total",)) or parts)


def last_streamed_line(streamed: str) -> str:
    """The end of `prompt_response`, which runs the turn's messages together and then repeats the last one's chunks."""
    if streamed.strip() in ("", "[no response text]"):
        return ""
    tail = streamed[-4 * _LONGEST_ECHO :]
    places = [at for at, char in enumerate(tail) if not char.isspace()]
    bare = "".join(tail[at] for at in places)
    sizes = range(min(len(bare) // 2, _LONGEST_ECHO), 0, -1)
    echo = next((size for size in sizes if bare.endswith(bare[-size:], 0, -size)), 0)
    text = tail[: places[-echo - 1] + 1] if places else ""
    # Inside a code fence, the last line would pass for prose.
    return "(code)" if text.count("```") % 2 else text.rpartition("\n")[2]
