"""What GitHub Copilot CLI's `--output-format json` output means."""

from __future__ import annotations

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from ralph_hooks.core import signals
from ralph_hooks.core.model import Fault
from ralph_hooks.core.text import one_line
from ralph_hooks.runner import faults
from ralph_hooks.runner.agents import permissions
from ralph_hooks.runner.agents.base import Job
from ralph_hooks.runner.agents.events import EventReader, Journal, describe

_SHELLS = ("bash", "powershell")
_ACCOUNT_ERRORS = ("authentication", "authorization", "quota")
# Only the last line of a shell tool's result tells of a background command.
_JOB_BEGAN = r"<command (?:started in background with shellId: (.+)|with shellId: (.+?) is still running.*)>\s*$"
_JOB_ENDED = r"<(?:shellId: (.+) completed with exit code.*|command with id: (.+) stopped)>\s*$"


class Failure(BaseModel):
    code: str = ""


class Output(BaseModel):
    content: str = ""


class Data(BaseModel):
    """The fields that Ralph reads, of all kinds of event."""

    content: str = ""
    deltaContent: str = ""
    toolRequests: list[Any] = []
    toolCallId: str = ""
    toolName: str = ""
    arguments: Any = None  # text, for a tool that takes a patch
    result: Output = Output()
    error: Failure = Failure()
    errorType: str = ""
    errorMessage: str = ""
    message: str = ""
    statusCode: int | None = None


class Happening(BaseModel):
    type: Literal[
        "assistant.turn_start",
        "assistant.message",
        "assistant.message_delta",
        "tool.execution_start",
        "tool.execution_complete",
        "model.call_failure",
        "session.error",
    ]
    agentId: str = ""  # a sub-agent's
    data: Data


class SubAgent(BaseModel):
    type: Literal["subagent.started", "subagent.completed", "subagent.failed"]
    agentId: str


class Result(BaseModel):
    type: Literal["result"]
    sessionId: str = ""
    exitCode: int = 0


class Usage(BaseModel):
    inputTokens: int = 0  # with the cached ones
    outputTokens: int = 0
    cacheReadTokens: int = 0
    cacheWriteTokens: int = 0


class Request(BaseModel):
    usage: Usage


class Record(BaseModel):
    """A line of a conversation's file, the only place that tells what each request used."""

    type: Literal["session.usage_record"]
    timestamp: datetime
    data: Request


Event = Happening | SubAgent | Result
_EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
_RECORDS = TypeAdapter(Record)


class CopilotReader(EventReader[Event]):
    def __init__(self, session: str, transcript: Path) -> None:
        super().__init__(_EVENTS, session)
        self._transcript = transcript
        self._journal = Journal(_RECORDS)
        self._beside_last_call = ""
        self._was_streamed = False  # the text of the coming message has been shown already
        self._running: dict[str, Data] = {}  # tool calls, by id
        self._jobs: dict[str, Job] = {}  # by the id of the shell or the sub-agent

    def on(self, event: Event) -> None:
        match event:
            case Result():
                self.session = event.sessionId or self.session
                self.finished = bool(self.fault) or not event.exitCode
                self._jobs.clear()
            case SubAgent(type="subagent.started"):
                self._jobs[event.agentId] = Job("a sub-agent", is_command=False)
            case SubAgent():
                self._jobs.pop(event.agentId, None)
            case Happening(type="tool.execution_start"):
                self._running[event.data.toolCallId] = event.data
                self.show("tool", describe(event.data.toolName, _arguments(event.data)))
            case Happening(type="tool.execution_complete"):
                self._on_tool_end(event.data)
            case Happening(type="model.call_failure"):
                fault = faults.classify(event.data.errorMessage, event.data.statusCode)
                if fault.kind == "transient":  # it soon gives up on any other, and says why
                    self.trouble = fault
            case Happening(agentId=""):
                self._on_main_agent(event)
        self.jobs = list(self._jobs.values())

    def _on_main_agent(self, event: Happening) -> None:
        data = event.data
        if event.type == "session.error":
            self.fault = _fault(data)
        elif event.type == "assistant.turn_start":
            self.finished = False
        elif event.type == "assistant.message_delta":
            self._was_streamed = True
            self.show("text", data.deltaContent)
        else:
            self._on_message(data)

    def _on_message(self, message: Data) -> None:
        self.fault = None
        self.trouble = None
        if message.content:
            self.show("text", "\n" if self._was_streamed else f"{message.content}\n")
        self._was_streamed = False
        self.reply = message.content
        if message.toolRequests:
            self._beside_last_call = message.content
            self.reply = ""
        elif self._jobs:
            self.finished = True  # it gives no result while they run

    def _on_tool_end(self, ending: Data) -> None:
        call = self._running.pop(ending.toolCallId, None)
        if not call:
            return
        arguments = _arguments(call)
        if ending.error.code == "denied":
            self.deny(describe(call.toolName, arguments), _request(call.toolName, arguments))
        elif call.toolName.endswith(_SHELLS):  # also read_bash and stop_bash
            self._follow_job(describe(call.toolName, arguments), ending.result.content[-1000:])

    def _follow_job(self, command: str, output: str) -> None:
        if began := re.search(_JOB_BEGAN, output):
            self._jobs.setdefault(began[1] or began[2], Job(command, is_command=True))
        elif ended := re.search(_JOB_ENDED, output):
            self._jobs.pop(ended[1] or ended[2], None)

    def final_reply(self) -> str:
        return signals.final_reply(self._beside_last_call, self.reply)

    def poll(self) -> None:
        for record in self._journal.news([self._transcript]):
            if record.timestamp.timestamp() >= self._journal.began:
                usage = record.data.usage
                total = usage.inputTokens + usage.outputTokens
                self.session = self._transcript.parent.name
                self.tokens += total
                self.hourly_tokens += total - usage.cacheReadTokens - usage.cacheWriteTokens

    def exited(self, code: int, stderr: str) -> Fault | None:
        self.session_lost = self.resumed and not self.finished and "No session, task, or name matched" in stderr
        return self.fault or super().exited(code, stderr)


def _arguments(call: Data) -> dict[str, Any]:
    return call.arguments if isinstance(call.arguments, dict) else {}


def _request(tool: str, arguments: dict[str, Any]) -> permissions.Tool | None:
    """Describe a denied call, if an entry of --allowed-tools could allow it."""
    if tool in _SHELLS:
        return permissions.request(tool, arguments)
    return permissions.Tool("WebFetch") if tool == "web_fetch" else None


def _fault(error: Data) -> Fault:
    fault = faults.classify(error.message, error.statusCode)
    if error.errorType in _ACCOUNT_ERRORS and fault.kind != "limit":
        return Fault("account", one_line(error.message, 300))
    return fault
