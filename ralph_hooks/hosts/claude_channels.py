"""The two ways to drive Claude Code: through Ralph's mod, and with plain hooks where the mod is not loaded.

A channel knows where the spending and the model's words are found, and puts a `Reply` into its own output.
"""

from __future__ import annotations

import json
import os
import sys
from abc import ABC, abstractmethod
from pathlib import Path

from ralph_hooks.core import messages, prompt, signals
from ralph_hooks.core.model import Loop, Turn
from ralph_hooks.hosts import claude_transcript, transcripts
from ralph_hooks.hosts.conversation import LOOP_ENDED_NOTE, ONLY_READS, Conversation, NextTurn, Output, Reply
from ralph_hooks.hosts.transcripts import Record

_ORDER = "[ralph-order]"
# Without the mod, the prompt travels as a Stop reason or as additional context, and Claude Code cuts long ones.
_LONGEST_TASK_WITHOUT_MOD = 24_000
LONGEST_CONTEXT = 9_000
_BLOCK_CAP_VARIABLE = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"
_DEFAULT_BLOCK_CAP = 8
_CONTEXT_IS_KEPT = "Ralph: this Claude Code cannot load Ralph's mod, so the context is kept between iterations."


class Channel(ABC):
    longest_task: int

    def __init__(self, conversation: Conversation, event: Record) -> None:
        self.conversation = conversation
        self.event = event
        self.transcript = str(event.get("transcript_path") or "")

    @abstractmethod
    def charge(self, loop: Loop) -> Loop:
        """Record what has been spent since the last event."""

    @abstractmethod
    def answer(self) -> str | None:
        """Return the turn's reply, or None if the model neither said nor did anything."""

    @abstractmethod
    def begin(self, first: NextTurn, reply: Reply) -> Output:
        """Answer the command that starts or resumes a loop."""

    @abstractmethod
    def after_prompt(self, reply: Reply) -> Output:
        """Answer any other prompt."""

    @abstractmethod
    def before_request(self, reply: Reply) -> Output: ...

    @abstractmethod
    def after_turn(self, reply: Reply) -> Output: ...


class ModChannel(Channel):
    """Talks to claude/hooks/register.js, which lists the fields of both directions."""

    longest_task = prompt.LONGEST_TASK

    def __init__(self, conversation: Conversation, event: Record, facts: Record) -> None:
        super().__init__(conversation, event)
        self.facts = facts

    def charge(self, loop: Loop) -> Loop:
        spent = Turn(tokens=int(self.facts.get("tokens", 0)), cost_usd=float(self.facts.get("cost", 0)))
        return self.conversation.charge(loop, spent)

    def answer(self) -> str | None:
        last_message = str(self.event.get("last_assistant_message") or "")
        earlier = self.facts.get("earlier", [])
        if not earlier and not last_message.strip():
            return None
        reply = ""
        for text in (*earlier, last_message):
            reply = signals.final_reply(reply, text)
        return reply

    def begin(self, first: NextTurn, reply: Reply) -> Output:
        self.conversation.remember(first.loop, mod=True)
        self.conversation.arm(first.loop, lines=reply.lines)  # to be shown again after the clear
        script = Path(__file__).absolute().parents[2] / "hooks/hook.py"
        return _prompt_output(reply, _order(hook=[sys.executable, "-IS", str(script), "claude"]))

    def after_prompt(self, reply: Reply) -> Output:
        if not reply.ended:
            return _prompt_output(reply, "")
        return _prompt_output(reply, _order(context=_context_after(reply)))

    def before_request(self, reply: Reply) -> Output:
        if reply.refuse:
            return {"answer": reply.text}
        loop = self.conversation.loop()
        if loop and loop.turn_role == "review":
            return {"review": {"refusal": ONLY_READS, "model": loop.settings.review_model}}
        return {"release": not self.conversation.marker.path}

    def after_turn(self, reply: Reply) -> Output:
        output: Output = {"lines": reply.lines}
        if not reply.next_turn:
            return output
        text = reply.next_turn.prompt
        if not reply.next_turn.clear:
            return {**output, "block": text}
        return {**output, "prompt": prompt.unlike_a_command(text)}  # a mod may not submit a command


class PlainChannel(Channel):
    """Runs the loop in one context. Each prompt is the reason for a blocked Stop."""

    longest_task = _LONGEST_TASK_WITHOUT_MOD

    def charge(self, loop: Loop) -> Loop:
        if loop.scratch.mod:  # this event has passed the mod by, and the transcript repeats what that has counted
            return loop
        # With no budget a later event can make up the count, but after a Stop there may be none.
        if loop.settings.max_tokens or self.event.get("hook_event_name") == "Stop":
            claude_transcript.wait_for_answer(self.transcript, self.event, loop.scratch.cursors)
        return self.conversation.charge_transcripts(
            loop, claude_transcript.files(self.transcript), claude_transcript.HAS_USAGE, claude_transcript.usage_in
        )

    def answer(self) -> str | None:
        words = claude_transcript.last_words(self.transcript)
        last_message = self.event.get("last_assistant_message")  # the transcript may not have it yet
        if not isinstance(last_message, str):
            last_message = words.last_message
        if words.beside_last_call is None and not last_message.strip():
            return None
        return signals.final_reply(words.beside_last_call or "", last_message)

    def begin(self, first: NextTurn, reply: Reply) -> Output:
        loop = first.loop
        cursors = transcripts.cursors_at_end(claude_transcript.files(self.transcript))
        self.conversation.remember(loop, cursors=cursors, blocks=0, mod=False)
        lines = (*reply.lines, _CONTEXT_IS_KEPT)
        if len(first.prompt) <= LONGEST_CONTEXT:
            return _prompt_output(Reply((*lines, f"Ralph: {messages.begins(loop)}")), first.prompt)
        self.conversation.arm(loop, held=True)
        return _prompt_output(Reply(lines), "Ralph sends the task next. For now, reply only: ready")

    def after_prompt(self, reply: Reply) -> Output:
        return _prompt_output(reply, _context_after(reply))

    def before_request(self, reply: Reply) -> Output:
        """Answer PostToolBatch. No Stop follows a refusal here, so this is also where the ending is announced."""
        loop = self.conversation.loop()
        if not loop or self.event.get("agent_id"):
            return _stop_turn(reply.text) if reply.refuse else {}
        if not reply.refuse:
            self.conversation.remember(loop, blocks=0)  # a tool call resets Claude Code's count too
            return {}
        ending = self.conversation.end_turn(loop, Turn())
        self.conversation.keep_quiet(loop)
        return {**ending.as_notice(), **_stop_turn(reply.text)}  # -p shows only the notice

    def after_turn(self, reply: Reply) -> Output:
        if not reply.next_turn:
            return reply.as_notice()
        loop = reply.next_turn.loop
        blocks = loop.scratch.blocks if self.event.get("stop_hook_active") else 0
        cap = _block_cap()
        if cap and blocks >= cap:
            cause = (
                f"Without Ralph's mod, Claude Code allows only {cap} iterations in a row in which no tool is used "
                f"({_BLOCK_CAP_VARIABLE} raises that)"
            )
            return self.conversation.stop(loop, "paused", cause).as_notice()
        self.conversation.remember(loop, blocks=blocks + 1)
        return {**reply.as_notice(), "decision": "block", "reason": reply.next_turn.prompt}


def _order(**content: object) -> str:
    """Address the mod in a prompt hook's additional context, which it takes out before the model sees it."""
    return _ORDER + json.dumps(content)


def _context_after(reply: Reply) -> str:
    if reply.ended and not reply.refuse:
        return LOOP_ENDED_NOTE
    return ""


def _prompt_output(reply: Reply, context: str) -> Output:
    output = reply.as_notice()
    if reply.refuse:
        output = _stop_turn(reply.text)
    if context:
        output["hookSpecificOutput"] = {"hookEventName": "UserPromptSubmit", "additionalContext": context}
    return output


def _stop_turn(reason: str) -> Output:
    return {"continue": False, "stopReason": reason}


def _block_cap() -> int:
    """Return how many Stops in a row Claude Code lets a hook block. 0 is any number."""
    value = os.environ.get(_BLOCK_CAP_VARIABLE, "")
    if value.isdigit():
        return int(value)
    return _DEFAULT_BLOCK_CAP
