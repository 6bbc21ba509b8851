"""Gemini CLI's hook events: prompt (BeforeAgent), model (BeforeModel), turn (AfterAgent) and exit (SessionEnd).

BeforeAgent can neither clear the history nor replace the prompt. So a loop's first turn is held back before its
model call, and AfterAgent then delivers iteration 1 just as it does every other.
"""

from __future__ import annotations

import os
from pathlib import Path

from ralph_hooks.core import prompt
from ralph_hooks.core.model import Fault, Loop, Turn
from ralph_hooks.hosts import commands, gemini_transcript, markers, transcripts
from ralph_hooks.hosts.commands import Command
from ralph_hooks.hosts.conversation import LOOP_ENDED_NOTE, Conversation, Output, Reply
from ralph_hooks.hosts.transcripts import Record

_PROJECT_COPY = ".gemini/ralph/ralph_hooks"
_EVENTS_REMEMBERED = 20


class Gemini:
    def __init__(self, event: Record, pid: int) -> None:
        self.event = event
        self.session = str(event.get("session_id") or "")
        self.transcript = str(event.get("transcript_path") or "")
        project = Path(os.environ.get("GEMINI_PROJECT_DIR") or event.get("cwd") or ".")
        self.conversation = Conversation("gemini", self.session, pid, project)
        self.starting = markers.Marker("gemini", self.session, markers.STARTING)

    def handle(self, name: str) -> Output:
        command = None
        if name == "prompt":
            command = commands.find(self._prompt_text())
        if not command and not self.conversation.marker.path:
            return {}
        if self._is_handled_by_another_copy(name):
            return {}

        loop = self.conversation.loop()
        if name == "prompt":
            return self._on_prompt(loop, command)
        if not loop:
            return {}
        if name == "model":
            return self._on_model_call(loop)
        if name == "turn":
            return self._on_turn_end(loop)
        return self._on_exit(loop)

    def _on_prompt(self, loop: Loop | None, command: Command | None) -> Output:
        self.starting.remove()
        reply = self._reply_to_prompt(loop, command)
        if reply.refuse:
            return {"decision": "deny", "reason": reply.text}
        output = reply.as_notice()
        if reply.next_turn:
            started = reply.next_turn.loop
            self.conversation.remember(started, cursors=transcripts.cursors_at_end(self._transcripts()), heard=0)
            self.starting.write(self.conversation.store.home, loop=started.id)
        if reply.loop_ended:
            output["hookSpecificOutput"] = {"hookEventName": "BeforeAgent", "additionalContext": LOOP_ENDED_NOTE}
        return output

    def _reply_to_prompt(self, loop: Loop | None, command: Command | None) -> Reply:
        if loop and prompt.loop_named_in(self._prompt_text()) == loop.id:
            return self.conversation.admit_own_prompt(loop)
        if loop:
            loop = self._charge(loop)  # for a turn that Esc cut short
        if command:
            return commands.run(self.conversation, command, prompt.LONGEST_TASK)
        if loop:
            return self.conversation.supersede(loop)
        return Reply()

    def _on_model_call(self, loop: Loop) -> Output:
        if not self.starting.path:
            return {}
        self.starting.remove()
        self.conversation.arm(loop, held=True)
        return {"decision": "deny", "reason": "Ralph is clearing the context."}

    def _on_turn_end(self, loop: Loop) -> Output:
        conversation = self.conversation
        self.starting.remove()
        streamed = str(self.event.get("prompt_response") or "")
        conversation.remember(self._charge(loop), heard=len(streamed))
        if conversation.marker.read().get("held"):
            conversation.arm(loop)
            reply = conversation.extra_turn(loop)
        else:
            reply = conversation.end_turn(loop, self._read_turn(streamed, loop.scratch.heard))

        output = reply.as_notice()
        if reply.next_turn:
            output["decision"] = "deny"
            output["reason"] = reply.next_turn.prompt
            output["hookSpecificOutput"] = {"hookEventName": "AfterAgent", "clearContext": reply.next_turn.clear}
        return output

    def _read_turn(self, streamed: str, heard: int) -> Turn:
        if heard <= len(streamed):  # `prompt_response` accumulates over all iterations
            streamed = streamed[heard:]
        answer = gemini_transcript.answer(self.transcript, streamed)
        if answer.text.strip():
            return Turn(answer.text)
        why = answer.error or "an API error, a usage limit, or its own turn limit or loop detector"
        return Turn(fault=Fault("error", f"Gemini CLI got no answer from the model ({why})"))

    def _on_exit(self, loop: Loop) -> Output:
        cause = "Gemini CLI ended the session, as it does on /clear, on exit and after an API error"
        return self.conversation.stop(self._charge(loop), "paused", cause).as_notice()

    def _is_handled_by_another_copy(self, name: str) -> bool:
        """Let only the first copy have an event: with Ralph installed for the user and in the project, two get it."""
        project = self.conversation.project
        if not (project / _PROJECT_COPY).is_dir():
            return False
        store = self.conversation.store
        stamp = f"{self.session} {self.event.get('timestamp')}"
        with store.transaction():
            handlers = store.note(project, f"event:{name}") or {}
            first_handler = handlers.setdefault(stamp, __file__)
            store.set_note(project, f"event:{name}", dict(list(handlers.items())[-_EVENTS_REMEMBERED:]))
        return bool(first_handler != __file__)

    def _prompt_text(self) -> str:
        return str(self.event.get("prompt", ""))

    def _transcripts(self) -> list[Path]:
        return gemini_transcript.files(self.transcript, self.session)

    def _charge(self, loop: Loop) -> Loop:
        return self.conversation.charge_transcripts(
            loop, self._transcripts(), gemini_transcript.HAS_USAGE, gemini_transcript.usage_in
        )


ADAPTER = Gemini
