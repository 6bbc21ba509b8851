"""Claude Code's hook events. Where claude/hooks/register.js is loaded, it adds a `ralph` field and takes orders."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from ralph_hooks.core import messages, prompt, signals
from ralph_hooks.core.model import Fault, Loop, Turn
from ralph_hooks.core.prompt import LONGEST_TASK
from ralph_hooks.core.text import one_line
from ralph_hooks.hosts import commands, jobs, transcripts
from ralph_hooks.hosts.conversation import GHOST_NOTE, Conversation, Reply
from ralph_hooks.hosts.markers import Marker
from ralph_hooks.hosts.transcripts import Record

Output = dict[str, Any]
ORDER = "[ralph-order]"
# Without the mod, the prompt travels as a Stop reason or as additional context, and Claude Code cuts long ones.
_LONGEST_TASK_WITHOUT_MOD, _LONGEST_CONTEXT = 24_000, 9_000
_BLOCK_CAP = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"
_KEPT = "Ralph: this Claude Code cannot load Ralph's mod, so the context is kept between iterations."
_TOKENS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_PEOPLE = (None, "user", "sdk", "composer", "bridge", "slack-ping", "unclassified")  # as sources or origins


class Claude:
    def __init__(self, event: Record, pid: int) -> None:
        self.event, self.transcript = event, str(event.get("transcript_path") or "")
        self.mod: Record = event["ralph"] if isinstance(event.get("ralph"), dict) else {}
        # Each /clear changes the session's id, and the event's cwd follows the agent's `cd`.
        host = os.environ.get("CLAUDE_PID", "")
        project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.get("cwd") or ".")
        self.key = key = host or str(event.get("session_id") or "")
        self.conversation = Conversation("claude", key, int(host) if host.isdigit() else pid, project, bool(self.mod))

    def handle(self, name: str) -> Output:
        if self.event.get("agent_id"):
            return {}
        loop = self.conversation.loop()
        if name == "prompt":
            return self._prompt(loop)
        if not loop:
            return {}
        if name == "turn":
            return self._turn(loop)
        said = self.event.get("last_assistant_message") or self.event.get("error_details") or self.event.get("error")
        # With -p, Claude Code exits without waiting for the StopFailure hook. It does wait for this one.
        said = self._last_api_error() if name == "exit" else said or "unknown"
        cause = f"Claude Code met an API error ({one_line(str(said))})" if said else "Claude Code ended the session"
        if self.mod or not loop.scratch.mod:  # or the transcript would repeat what the mod has counted
            loop = self._charged(loop)
        text = self.conversation.end_turn(loop, Turn(fault=Fault("error", cause))).text
        if self.mod:
            self._parcel(loop, ending=text)
        return {"systemMessage": text}

    def _parcel(self, loop: Loop, **content: Any) -> str:
        """Leave something for the mod to read, and return where."""
        parcel = Marker("claude", self.key, "next")
        parcel.write(self.conversation.store.home, loop=loop.id, **content)
        return str(parcel.path)

    def _last_api_error(self) -> str:
        records = transcripts.backwards(self.transcript, quick=True)
        last = next((record for record in records if record.get("type") in ("user", "assistant")), {})
        return transcripts.text_of(_message(last).get("content")) if last.get("isApiErrorMessage") else ""

    def _prompt(self, loop: Loop | None) -> Output:
        conversation, text = self.conversation, str(self.event.get("prompt", ""))
        loop = loop and self._charged(loop)
        if self.mod.get("own"):
            is_current = loop and prompt.loop_named_in(text) == loop.id
            reply = (
                conversation.own_prompt(loop) if loop and is_current else Reply(("Ralph: the loop has ended.",), True)
            )
        elif loop and not self._is_from_user(text, loop):
            reply = Reply()
        elif command := commands.find(text):
            reply = commands.run(conversation, *command, LONGEST_TASK if self.mod else _LONGEST_TASK_WITHOUT_MOD)
        else:
            reply = conversation.user_prompt(loop) if loop else Reply()

        context = GHOST_NOTE if reply.over and not reply.refuse else ""
        if reply.loop:
            reply, context = self._begin(reply.loop, reply)
        elif self.mod and reply.over:
            context = ORDER + json.dumps({"context": context})
        output: Output = {}
        if context:
            output["hookSpecificOutput"] = {"hookEventName": "UserPromptSubmit", "additionalContext": context}
        if reply.refuse:
            return {**output, "continue": False, "stopReason": reply.text}
        return {**output, "systemMessage": reply.text} if reply.lines else output

    def _is_from_user(self, text: str, loop: Loop) -> bool:
        is_wake_up = text[:900].strip() in loop.scratch.wake_ups
        by_a_person = self.event.get("source") in _PEOPLE and self.mod.get("origin") in _PEOPLE
        return by_a_person and not is_wake_up and not text.lstrip().startswith("<task-notification>")

    def _begin(self, loop: Loop, reply: Reply) -> tuple[Reply, str]:
        """The reply to a command that starts or resumes a loop, and the context that goes with it."""
        self.conversation.remember(
            loop, cursors=transcripts.cursors_at_end(self._files()), blocks=0, mod=bool(self.mod)
        )
        if self.mod:
            self.conversation.arm(loop, lines=reply.lines)  # to be shown again after the clear
            return reply, ORDER + json.dumps({"hold": True})
        if len(first := prompt.build(loop)) <= _LONGEST_CONTEXT:
            return reply._replace(lines=(*reply.lines, _KEPT, f"Ralph: {messages.begins(loop)}")), first
        self.conversation.arm(loop, held=True)
        return reply._replace(lines=(*reply.lines, _KEPT)), "Ralph sends the task next. For now, reply only: ready"

    def _turn(self, loop: Loop) -> Output:
        conversation, marker = self.conversation, self.conversation.marker.read()
        crons = [cron for cron in self.event.get("session_crons") or () if isinstance(cron, dict)]
        loop = conversation.remember(loop, wake_ups=tuple(str(cron.get("prompt", ""))[:900].strip() for cron in crons))
        blocks = 0 if self.mod else self._blocks_running(loop)
        self._charged(loop)
        turn, nudge = Turn(self._answer()), ""
        if marker.keys() - {"loop"}:
            conversation.arm(loop)

        said = signals.read(turn.reply, loop.settings.completion_promise)
        is_final = said.promised or said.blocked or said.exit_signal
        if self.mod.get("held") or marker.get("held"):
            reply = conversation.extra_turn(loop)
            reply = reply._replace(lines=(*marker.get("lines", ()), *reply.lines))
        elif not is_final and (running := jobs.awaited(loop, self.event.get("background_tasks"))):
            reply = conversation.extra_turn(loop)
            if reply.loop:
                reply, nudge = jobs.wait(conversation, reply.loop, running, self.transcript)
        else:
            fault = None if turn.reply.strip() else Fault("error", "Claude Code got no answer from the model")
            reply = conversation.end_turn(loop, turn._replace(fault=fault))
        return self._continue(reply, nudge, blocks)

    def _continue(self, reply: Reply, nudge: str, blocks: int) -> Output:
        cap = int(value) if (value := os.environ.get(_BLOCK_CAP, "")).isdigit() else 8
        if reply.loop and not self.mod and 0 < cap <= blocks:
            cause = (
                f"Without Ralph's mod, Claude Code allows only {cap} iterations running in which no tool is used "
                f"({_BLOCK_CAP} raises that)"
            )
            reply = self.conversation.stop(reply.loop, "paused", cause)
        output: Output = {"systemMessage": reply.text} if reply.lines else {}
        if not reply.loop:
            return output
        text = nudge or prompt.build(reply.loop)
        if self.mod and reply.clear:
            # A mod may not submit what looks like a command.
            text = f"The task:\n{text}" if text.lstrip().startswith("/") else text
            order = {"file": self._parcel(reply.loop, prompt=text, lines=reply.lines)}
            return {"decision": "block", "reason": ORDER + json.dumps(order)}
        self.conversation.remember(reply.loop, blocks=blocks + 1)
        return {**output, "decision": "block", "reason": text}

    def _blocks_running(self, loop: Loop) -> int:
        """How many Stops we have blocked since the agent last used a tool, which is what Claude Code caps."""
        start = loop.scratch.cursors.get(self.transcript, [0])[0]
        records = transcripts.backwards(self.transcript, start, b'"tool_use"', quick=True)
        contents = (_message(record).get("content") for record in records)
        parts = (part for content in contents if isinstance(content, list) for part in content)
        used_tool = any(isinstance(part, dict) and part.get("type") == "tool_use" for part in parts)
        return 0 if used_tool or not self.event.get("stop_hook_active") else loop.scratch.blocks

    def _files(self) -> list[Path]:
        """The transcript, and those of the session's sub-agents."""
        main = Path(self.transcript)
        return [main, *(main.parent / main.stem).glob("subagents/**/*.jsonl")] if self.transcript else []

    def _charged(self, loop: Loop) -> Loop:
        if self.mod:
            spent = Turn(tokens=int(self.mod.get("tokens", 0)), cost_usd=float(self.mod.get("cost", 0)))
            return self.conversation.charge(loop, spent)
        return self.conversation.charge_transcripts(loop, self._files(), b'"usage"', _usage)

    def _answer(self) -> str:
        if isinstance(said := self.event.get("last_assistant_message"), str):
            return said
        blocks: list[Record] = []  # a line for each block of the last message
        for record in transcripts.backwards(self.transcript):
            kind, message = record.get("type"), _message(record)
            if kind == "user" or (kind == "assistant" and blocks and message.get("id", 0) != blocks[0].get("id")):
                break
            if kind == "assistant" and not record.get("isSidechain"):
                blocks.append(message)
        return "\n".join(transcripts.text_of(message.get("content")) for message in reversed(blocks))


def _message(record: Record) -> Record:
    return message if isinstance(message := record.get("message"), dict) else {}


def _usage(record: Record) -> transcripts.Usage:
    message = _message(record)
    return transcripts.Usage(str(message.get("id", "")), transcripts.total(message.get("usage"), _TOKENS))
