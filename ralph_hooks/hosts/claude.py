"""Claude Code's hook events, which claude/hooks/hooks.json gives these names:

    prompt (UserPromptSubmit), model (PostToolBatch), question (PreToolUse), dialog (Notification), turn (Stop),
    failure (StopFailure), compaction (SessionStart), exit (SessionEnd)

Where Ralph's mod is loaded, it adds a `ralph` field to the prompt, and sends model, turn and failure itself.

Claude Code also starts turns by itself: for a job's notice, a scheduled wake-up or the reset of a usage limit. These
belong to the loop. If the loop has stopped short, they are refused until the user types something, since the agent
would otherwise work on with no limit and no check.
"""

from __future__ import annotations

import os
import re
from pathlib import Path

from ralph_hooks.core import messages, prompt, signals
from ralph_hooks.core.model import Fault, Loop, Turn
from ralph_hooks.core.step import Continue, decision_for
from ralph_hooks.core.text import listed, one_line, shorten, visible
from ralph_hooks.hosts import claude_transcript, commands, jobs, transcripts
from ralph_hooks.hosts.claude_channels import LONGEST_CONTEXT, Channel, ModChannel, PlainChannel
from ralph_hooks.hosts.conversation import IN_PLAN_MODE, Conversation, Output, Reply
from ralph_hooks.hosts.transcripts import Record

_FROM_A_PERSON = (None, "user", "sdk", "composer", "bridge", "slack-ping", "unclassified")  # sources and origins
# Only the mod learns a prompt's origin, so these are known by their first words too.
_FROM_THE_HOST = r"\s*(<task-notification>|Your [\w.]+ usage limit has reset\.)"
_STAYS_STOPPED = "Ralph is keeping the agent stopped. Type any prompt to use it again."


class Claude:
    def __init__(self, event: Record, pid: int) -> None:
        self.event = event
        self.transcript = str(event.get("transcript_path") or "")
        self.mod: Record = {}
        if isinstance(event.get("ralph"), dict):
            self.mod = event["ralph"]
        # Each /clear changes the session's id, and the event's cwd follows the agent's `cd`.
        host_pid = os.environ.get("CLAUDE_PID", "")
        key = host_pid or str(event.get("session_id") or "")
        if host_pid.isdigit():
            pid = int(host_pid)
        project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.get("cwd") or ".")
        self.conversation = Conversation("claude", key, pid, project, reports_cost=bool(self.mod))
        self.conversation.owner = self.conversation.owner._replace(clears_context=bool(self.mod))
        self.channel: Channel = PlainChannel(self.conversation, event)
        if self.mod:
            self.channel = ModChannel(self.conversation, event, self.mod)

    def handle(self, name: str) -> Output:
        is_of_sub_agent = bool(self.event.get("agent_id"))
        if self.mod.get("later") or (is_of_sub_agent and name not in ("model", "dialog")):
            return {}
        loop = self.conversation.loop()
        if name == "prompt":
            return self._on_prompt(loop)
        if name == "model":
            return self._on_request(loop)
        if not loop:
            return {}
        handlers = {
            "question": self._on_question,
            "dialog": self._on_dialog,
            "compaction": self._on_compaction,
            "turn": self._on_turn_end,
            "failure": self._on_failure,
            "exit": self._on_exit,
        }
        return handlers[name](loop)

    def _on_prompt(self, loop: Loop | None) -> Output:
        if loop:
            loop = self.channel.charge(loop)
        reply = self._reply_to_prompt(loop)
        if reply.next_turn:
            return self.channel.begin(reply.next_turn, reply)
        if reply.refuse:
            self._keep_quiet_after(reply)
        return self.channel.after_prompt(reply)

    def _reply_to_prompt(self, loop: Loop | None) -> Reply:
        conversation = self.conversation
        text = str(self.event.get("prompt", ""))
        if self.mod.get("own"):
            if loop and prompt.loop_named_in(text) == loop.id:
                return conversation.admit_own_prompt(loop)
            return Reply(("Ralph: the loop has ended.",), refuse=True)
        ended = conversation.ended_loop()
        if loop and not self._is_from_user(text, loop):
            return conversation.admit_wake_up(loop)
        if ended and not self._is_from_user(text, ended):
            return Reply((messages.ending(ended), _STAYS_STOPPED), refuse=True)
        if command := commands.find(text):
            return self._run(command)
        if loop:
            return conversation.supersede(loop)
        conversation.marker.remove()
        return Reply()

    def _is_from_user(self, text: str, loop: Loop) -> bool:
        if _wake_up_key(text) in loop.scratch.wake_ups or re.match(_FROM_THE_HOST, text):
            return False
        return self.event.get("source") in _FROM_A_PERSON and self.mod.get("origin") in _FROM_A_PERSON

    def _run(self, command: commands.Command) -> Reply:
        if command.name in ("loop", "resume") and self.event.get("permission_mode") == "plan":
            return Reply((f"Ralph: {IN_PLAN_MODE} and try again.",), refuse=True)
        return commands.run(self.conversation, command, self.channel.longest_task)

    def _on_request(self, loop: Loop | None) -> Output:
        marked = loop or self.conversation.ended_loop()
        if marked and marked.scratch.mod and not self.mod:  # the mod asks for itself, just before the request
            return {}
        reply = Reply()
        if loop:
            reply = self.conversation.admit_request(self.channel.charge(loop))
        elif marked:
            self.channel.charge(marked)
            reply = Reply((_STAYS_STOPPED,), refuse=True)
        return self.channel.before_request(reply)

    def _on_question(self, loop: Loop) -> Output:
        is_in_plan_mode = self.event.get("permission_mode") == "plan"
        reason = self.conversation.refuse_question(loop, is_in_plan_mode)
        decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": decision}

    def _on_dialog(self, loop: Loop) -> Output:
        self.conversation.wait_for_person(loop, str(self.event.get("message", "")))
        return {}

    def _on_compaction(self, loop: Loop) -> Output:
        """Repeat the iteration's prompt, since a summary may lose the task or the form of the promise."""
        decision = decision_for(loop)
        if not isinstance(decision, Continue):
            return {}
        reminder = f"You are still in this iteration of a Ralph loop:\n\n{shorten(decision.prompt, LONGEST_CONTEXT)}"
        return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": reminder}}

    def _on_turn_end(self, loop: Loop) -> Output:
        crons = transcripts.objects_in(self.event.get("session_crons"))
        wake_ups = tuple(_wake_up_key(str(cron.get("prompt", ""))) for cron in crons)
        loop = self.conversation.remember(self.channel.charge(loop), wake_ups=wake_ups)
        return self._after_turn(self._reply_to_turn(loop))

    def _reply_to_turn(self, loop: Loop) -> Reply:
        conversation = self.conversation
        marker = conversation.marker.read()
        if marker.keys() - {"loop"}:  # what was left for this event is read only once
            conversation.arm(loop)
        if loop.scratch.mod and not self.mod:
            return conversation.stop(loop, "paused", "Ralph's mod has stopped working, or was loaded again")
        if self.mod.get("halted"):
            return conversation.stop(loop, "paused", "Another Stop hook has stopped the session")
        if self.mod.get("held") or marker.get("held"):
            return conversation.extra_turn(loop).preceded_by(*marker.get("lines", ()))
        if sub_agents := jobs.sub_agents(self.event.get("background_tasks")):
            # The turn ends unjudged, and each sub-agent's notice starts another.
            names = visible(listed([job.description for job in sub_agents]))
            return Reply((f"Ralph: the loop waits for the agent's sub-agents ({names}).",))
        return self._judge_or_wait(loop)

    def _judge_or_wait(self, loop: Loop) -> Reply:
        conversation = self.conversation
        answer = self.channel.answer()
        said = signals.read(answer or "", loop.settings.completion_promise)
        is_final = said.promised or said.blocked or said.exit_signal or loop.turn_role == "review"
        running = jobs.awaited(loop, self.event.get("background_tasks"))
        if running and not is_final:
            reply = conversation.extra_turn(loop)
            if not reply.next_turn:
                return reply
            return jobs.wait(conversation, reply.next_turn.loop, running, self.transcript)
        if answer is None:
            return conversation.end_turn(loop, Turn(fault=Fault("error", "Claude Code got no answer from the model")))
        return conversation.end_turn(loop, Turn(answer))

    def _on_failure(self, loop: Loop) -> Output:
        event = self.event
        loop = self.channel.charge(loop)
        error = one_line(str(event.get("last_assistant_message") or event.get("error_details") or event.get("error")))
        if event.get("error") == "rate_limit" and (reset_at := claude_transcript.promised_reset(self.transcript)):
            return self._after_turn(self.conversation.wait_for_reset(loop, reset_at, error))
        return self._after_turn(self.conversation.stop(loop, "paused", _api_error(error)))

    def _on_exit(self, loop: Loop) -> Output:
        cause = "Claude Code ended the session"
        # With -p, Claude Code exits without waiting for the StopFailure hook. It does wait for this one.
        if error := claude_transcript.last_api_error(self.transcript):
            cause = _api_error(one_line(error))
        return self.conversation.stop(self.channel.charge(loop), "paused", cause).as_notice()

    def _after_turn(self, reply: Reply) -> Output:
        self._keep_quiet_after(reply)
        return self.channel.after_turn(reply)

    def _keep_quiet_after(self, reply: Reply) -> None:
        if reply.ended and reply.ended.state != "done":
            self.conversation.keep_quiet(reply.ended)


ADAPTER = Claude


def _wake_up_key(text: str) -> str:
    """Shorten a prompt to what an event is sure to give of a scheduled one."""
    return text[:900].strip()


def _api_error(error: str) -> str:
    return f"Claude Code met an API error ({error})"
