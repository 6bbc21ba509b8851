"""Claude Code's hook events: prompt (UserPromptSubmit), turn (Stop), failure (StopFailure) and exit (SessionEnd).

Only a mod can clear the context. Where ours is loaded (claude/hooks/register.js), it adds a `ralph` field to each
event, and takes orders. Without it the loop runs in one context, and each prompt is the reason for a blocked Stop.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from ralph_hooks.core import messages, prompt, signals
from ralph_hooks.core.model import Fault, Loop, Turn
from ralph_hooks.core.text import one_line
from ralph_hooks.hosts import claude_transcript, commands, jobs, markers, transcripts
from ralph_hooks.hosts.conversation import LOOP_ENDED_NOTE, Conversation, NextTurn, Output, Reply
from ralph_hooks.hosts.transcripts import Record

ORDER = "[ralph-order]"
# Without the mod, the prompt travels as a Stop reason or as additional context, and Claude Code cuts long ones.
_LONGEST_TASK_WITHOUT_MOD = 24_000
_LONGEST_CONTEXT = 9_000
_BLOCK_CAP_VARIABLE = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"
_DEFAULT_BLOCK_CAP = 8
_CONTEXT_IS_KEPT = "Ralph: this Claude Code cannot load Ralph's mod, so the context is kept between iterations."
_FROM_A_PERSON = (None, "user", "sdk", "composer", "bridge", "slack-ping", "unclassified")  # sources and origins


class Claude:
    def __init__(self, event: Record, pid: int) -> None:
        self.event = event
        self.transcript = str(event.get("transcript_path") or "")
        self.mod: Record = {}
        if isinstance(event.get("ralph"), dict):
            self.mod = event["ralph"]
        # Each /clear changes the session's id, and the event's cwd follows the agent's `cd`.
        host_pid = os.environ.get("CLAUDE_PID", "")
        self.key = host_pid or str(event.get("session_id") or "")
        if host_pid.isdigit():
            pid = int(host_pid)
        project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.get("cwd") or ".")
        self.conversation = Conversation("claude", self.key, pid, project, reports_cost=bool(self.mod))

    def handle(self, name: str) -> Output:
        if self.event.get("agent_id"):  # a sub-agent's event
            return {}
        loop = self.conversation.loop()
        if name == "prompt":
            return self._on_prompt(loop)
        if not loop:
            return {}
        if name == "turn":
            return self._on_turn_end(loop)
        if name == "failure":
            return self._on_failure(loop)
        return self._on_exit(loop)

    def _on_prompt(self, loop: Loop | None) -> Output:
        if loop:
            loop = self._charge(loop)
        reply = self._reply_to_prompt(loop)
        if reply.next_turn:
            return self._begin(reply.next_turn, reply)
        context = ""
        if reply.loop_ended and not reply.refuse:
            context = LOOP_ENDED_NOTE
        if reply.loop_ended and self.mod:
            context = _order(context=context)
        return _prompt_output(reply, context)

    def _reply_to_prompt(self, loop: Loop | None) -> Reply:
        text = str(self.event.get("prompt", ""))
        if self.mod.get("own"):
            if loop and prompt.loop_named_in(text) == loop.id:
                return self.conversation.admit_own_prompt(loop)
            return Reply(("Ralph: the loop has ended.",), refuse=True)
        if loop and not self._is_from_user(text, loop):
            return Reply()
        if command := commands.find(text):
            longest_task = prompt.LONGEST_TASK if self.mod else _LONGEST_TASK_WITHOUT_MOD
            return commands.run(self.conversation, command, longest_task)
        if loop:
            return self.conversation.supersede(loop)
        return Reply()

    def _is_from_user(self, text: str, loop: Loop) -> bool:
        if _wake_up_key(text) in loop.scratch.wake_ups or text.lstrip().startswith("<task-notification>"):
            return False
        return self.event.get("source") in _FROM_A_PERSON and self.mod.get("origin") in _FROM_A_PERSON

    def _begin(self, first: NextTurn, reply: Reply) -> Output:
        """Answer the command that starts or resumes a loop."""
        loop = first.loop
        cursors = transcripts.cursors_at_end(claude_transcript.files(self.transcript))
        self.conversation.remember(loop, cursors=cursors, blocks=0, mod=bool(self.mod))
        if self.mod:
            self.conversation.arm(loop, lines=reply.lines)  # to be shown again after the clear
            return _prompt_output(reply, _order(hold=True))
        lines = (*reply.lines, _CONTEXT_IS_KEPT)
        if len(first.prompt) <= _LONGEST_CONTEXT:
            return _prompt_output(Reply((*lines, f"Ralph: {messages.begins(loop)}")), first.prompt)
        self.conversation.arm(loop, held=True)
        return _prompt_output(Reply(lines), "Ralph sends the task next. For now, reply only: ready")

    def _on_turn_end(self, loop: Loop) -> Output:
        crons = transcripts.objects_in(self.event.get("session_crons"))
        wake_ups = tuple(_wake_up_key(str(cron.get("prompt", ""))) for cron in crons)
        loop = self.conversation.remember(loop, wake_ups=wake_ups)
        blocks = self._blocks_in_a_row(loop)  # before the charge moves the cursor
        self._charge(loop)
        reply = self._reply_to_turn(loop)

        next_turn = reply.next_turn
        if not next_turn:
            return reply.as_notice()
        if self.mod and next_turn.clear:
            return self._hand_to_mod(next_turn, reply)
        if not self.mod and _is_at_block_cap(blocks):
            return self._pause_at_block_cap(next_turn.loop).as_notice()
        self.conversation.remember(next_turn.loop, blocks=blocks + 1)
        return {**reply.as_notice(), "decision": "block", "reason": next_turn.prompt}

    def _reply_to_turn(self, loop: Loop) -> Reply:
        conversation = self.conversation
        marker = conversation.marker.read()
        if marker.keys() - {"loop"}:  # what was left for this event is read only once
            conversation.arm(loop)
        if self.mod.get("held") or marker.get("held"):
            return conversation.extra_turn(loop).preceded_by(*marker.get("lines", ()))

        answer = self._answer()
        said = signals.read(answer, loop.settings.completion_promise)
        is_final = said.promised or said.blocked or said.exit_signal
        running = jobs.awaited(loop, self.event.get("background_tasks"))
        if running and not is_final:
            reply = conversation.extra_turn(loop)
            if not reply.next_turn:
                return reply
            return jobs.wait(conversation, reply.next_turn.loop, running, self.transcript)
        if not answer.strip():
            return conversation.end_turn(loop, Turn(fault=Fault("error", "Claude Code got no answer from the model")))
        return conversation.end_turn(loop, Turn(answer))

    def _hand_to_mod(self, next_turn: NextTurn, reply: Reply) -> Output:
        text = next_turn.prompt
        if text.lstrip().startswith("/"):  # a mod may not submit what looks like a command
            text = f"The task:\n{text}"
        path = self._write_handoff(next_turn.loop, prompt=text, lines=reply.lines)
        return {"decision": "block", "reason": _order(file=path)}

    def _write_handoff(self, loop: Loop, **content: Any) -> str:
        """Leave something for the mod to read, and return where."""
        handoff = markers.Marker("claude", self.key, markers.HANDOFF)
        handoff.write(self.conversation.store.home, loop=loop.id, **content)
        return str(handoff.path)

    def _blocks_in_a_row(self, loop: Loop) -> int:
        """Count the Stops that we have blocked since the agent last used a tool, which is what Claude Code caps."""
        if self.mod or not self.event.get("stop_hook_active"):
            return 0
        start_of_turn = loop.scratch.cursors.get(self.transcript, [0])[0]
        if claude_transcript.has_tool_call(self.transcript, start_of_turn):
            return 0
        return loop.scratch.blocks

    def _pause_at_block_cap(self, loop: Loop) -> Reply:
        cause = (
            f"Without Ralph's mod, Claude Code allows only {_block_cap()} iterations in a row in which no tool is used "
            f"({_BLOCK_CAP_VARIABLE} raises that)"
        )
        return self.conversation.stop(loop, "paused", cause)

    def _on_failure(self, loop: Loop) -> Output:
        event = self.event
        error = event.get("last_assistant_message") or event.get("error_details") or event.get("error") or "unknown"
        return self._interrupt(loop, _api_error(str(error)))

    def _on_exit(self, loop: Loop) -> Output:
        # With -p, Claude Code exits without waiting for the StopFailure hook. It does wait for this one.
        if error := claude_transcript.last_api_error(self.transcript):
            return self._interrupt(loop, _api_error(error))
        return self._interrupt(loop, "Claude Code ended the session")

    def _interrupt(self, loop: Loop, cause: str) -> Output:
        if self.mod or not loop.scratch.mod:  # or the transcript would repeat what the mod has counted
            loop = self._charge(loop)
        reply = self.conversation.end_turn(loop, Turn(fault=Fault("error", cause)))
        if self.mod:
            self._write_handoff(loop, ending=reply.text)
        return reply.as_notice()

    def _charge(self, loop: Loop) -> Loop:
        if self.mod:
            spent = Turn(tokens=int(self.mod.get("tokens", 0)), cost_usd=float(self.mod.get("cost", 0)))
            return self.conversation.charge(loop, spent)
        return self.conversation.charge_transcripts(
            loop, claude_transcript.files(self.transcript), claude_transcript.HAS_USAGE, claude_transcript.usage_in
        )

    def _answer(self) -> str:
        answer = self.event.get("last_assistant_message")
        if isinstance(answer, str):
            return answer
        return claude_transcript.last_message(self.transcript)


ADAPTER = Claude


def _order(**content: object) -> str:
    return ORDER + json.dumps(content)


def _prompt_output(reply: Reply, context: str) -> Output:
    output = reply.as_notice()
    if reply.refuse:
        output = {"continue": False, "stopReason": reply.text}
    if context:
        output["hookSpecificOutput"] = {"hookEventName": "UserPromptSubmit", "additionalContext": context}
    return output


def _wake_up_key(text: str) -> str:
    """Shorten a prompt to what an event is sure to give of a scheduled one."""
    return text[:900].strip()


def _api_error(error: str) -> str:
    return f"Claude Code met an API error ({one_line(error)})"


def _block_cap() -> int:
    """Return how many Stops in a row Claude Code lets a hook block. 0 is any number."""
    value = os.environ.get(_BLOCK_CAP_VARIABLE, "")
    if value.isdigit():
        return int(value)
    return _DEFAULT_BLOCK_CAP


def _is_at_block_cap(blocks: int) -> bool:
    cap = _block_cap()
    return cap > 0 and blocks >= cap
