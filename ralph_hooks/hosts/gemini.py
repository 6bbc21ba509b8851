"""Gemini CLI's hook events, which hooks/hooks.json gives these names:

    prompt (BeforeAgent), model (BeforeModel), question (BeforeTool), dialog (Notification), turn (AfterAgent),
    exit (SessionEnd), tool (BeforeTool, for every tool that does more than read)

BeforeAgent can neither clear the history nor replace the prompt. So a loop's first turn is held back before its
model call, and AfterAgent then delivers iteration 1 just as it does every other.
"""

from __future__ import annotations

import os
from pathlib import Path

from ralph_hooks.core import prompt
from ralph_hooks.core.model import Fault, Loop, Turn
from ralph_hooks.hosts import commands, gemini_transcript, transcripts
from ralph_hooks.hosts.conversation import LOOP_ENDED_NOTE, ONLY_READS, Conversation, Output, Reply
from ralph_hooks.hosts.transcripts import Record
from ralph_hooks.store import notes

_PROJECT_COPY = ".gemini/ralph/ralph_hooks"
_EVENTS_REMEMBERED = 20
# When a reply holds only thoughts, Gemini CLI asks again with this note. If its last retry fails too, it gives up
# without an AfterAgent event. So Ralph ends the turn in place of that retry.
_ONLY_THOUGHTS_NOTE = "[System: You previously generated thoughts"
_LAST_RETRY = 3


class Gemini:
    def __init__(self, event: Record, pid: int) -> None:
        self.event = event
        self.session = str(event.get("session_id") or "")
        self.transcript = str(event.get("transcript_path") or "")
        project = Path(os.environ.get("GEMINI_PROJECT_DIR") or event.get("cwd") or ".")
        self.conversation = Conversation("gemini", self.session, pid, project)
        self.conversation.owner = self.conversation.owner._replace(switches_model=False)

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
        handlers = {
            "model": self._on_model_call,
            "question": self._on_question,
            "tool": self._on_tool,
            "dialog": self._on_dialog,
            "turn": self._on_turn_end,
            "exit": self._on_exit,
        }
        return handlers[name](loop)

    def _on_prompt(self, loop: Loop | None, command: commands.Command | None) -> Output:
        reply = self._reply_to_prompt(loop, command)
        if reply.refuse:
            return _deny(reply.text)
        output = reply.as_notice()
        if reply.next_turn:
            started = reply.next_turn.loop
            self.conversation.remember(started, cursors=transcripts.cursors_at_end(self._transcripts()), heard=0)
            self.conversation.arm(started, starting=True)
            # The router picks one model for the whole loop, from this turn. A command alone looks like a small job.
            output |= _added_context(reply.next_turn.prompt)
        elif reply.ended:
            output |= _added_context(LOOP_ENDED_NOTE)
        return output

    def _reply_to_prompt(self, loop: Loop | None, command: commands.Command | None) -> Reply:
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
        conversation = self.conversation
        marker = conversation.marker.read()
        if marker.get("starting"):
            conversation.arm(loop, held=True)
            return _deny("Ralph is clearing the context.")
        reply = conversation.admit_request(self._charge(loop))
        if reply.refuse:
            return _deny(reply.text)

        retries = 0
        if self._is_retry_after_only_thoughts():
            retries = marker.get("retries", 0) + 1
        if retries != marker.get("retries", 0):
            conversation.arm(loop, retries=retries)
        if retries >= _LAST_RETRY:
            return _deny("The model has nothing more to say, so Ralph is ending this turn.")
        return {}

    def _is_retry_after_only_thoughts(self) -> bool:
        request = self.event.get("llm_request")
        if not isinstance(request, dict):
            return False
        messages = transcripts.objects_in(request.get("messages"))
        return bool(messages) and _ONLY_THOUGHTS_NOTE in transcripts.text_of(messages[-1].get("content"))

    def _on_question(self, loop: Loop) -> Output:
        is_in_plan_mode = self.event.get("tool_name") == "exit_plan_mode"
        return _deny(self.conversation.refuse_question(loop, is_in_plan_mode))

    def _on_tool(self, loop: Loop) -> Output:
        if loop.turn_role == "review":
            return _deny(ONLY_READS)
        return {}

    def _on_dialog(self, loop: Loop) -> Output:
        self.conversation.wait_for_person(loop, str(self.event.get("message", "")))
        return {}

    def _on_turn_end(self, loop: Loop) -> Output:
        conversation = self.conversation
        marker = conversation.marker.read()
        if marker.keys() - {"loop"}:  # what was left for this event is read only once
            conversation.arm(loop)
        streamed = str(self.event.get("prompt_response") or "")
        conversation.remember(self._charge(loop), heard=len(streamed))
        if marker.get("held"):
            reply = conversation.extra_turn(loop)
        else:
            ended_in_thoughts = marker.get("retries", 0) >= _LAST_RETRY
            reply = conversation.end_turn(loop, self._read_turn(streamed, loop.scratch.heard, ended_in_thoughts))

        output = reply.as_notice()
        if reply.next_turn:
            output |= _deny(reply.next_turn.prompt)
            output["hookSpecificOutput"] = {"hookEventName": "AfterAgent", "clearContext": reply.next_turn.clear}
        return output

    def _read_turn(self, streamed: str, heard: int, ended_in_thoughts: bool) -> Turn:
        if heard <= len(streamed):  # `prompt_response` accumulates over all iterations
            streamed = streamed[heard:]
        answer = gemini_transcript.answer(self.transcript, streamed)
        if answer.is_finished or (ended_in_thoughts and answer.used_tools):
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
            note = notes.EVENT_HANDLERS.of(name)
            handlers = note.read(store, project)
            first_handler = handlers.setdefault(stamp, __file__)
            note.write(store, project, dict(list(handlers.items())[-_EVENTS_REMEMBERED:]))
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


def _deny(reason: str) -> Output:
    return {"decision": "deny", "reason": reason}


def _added_context(text: str) -> Output:
    return {"hookSpecificOutput": {"hookEventName": "BeforeAgent", "additionalContext": text}}
