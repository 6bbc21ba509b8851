"""What Claude Code's `stream-json` output means."""

from __future__ import annotations

import time
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from ralph_hooks.core.model import Fault
from ralph_hooks.core.text import one_line
from ralph_hooks.runner import faults, resets
from ralph_hooks.runner.agents.events import REMEMBERED, EventReader, describe

_ACCOUNT_ERRORS = ("authentication_failed", "billing_error", "oauth_org_not_allowed")


class Usage(BaseModel):
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cache_creation_input_tokens: int | None = 0
    cache_read_input_tokens: int | None = 0


class ModelUsage(BaseModel):
    inputTokens: int = 0
    outputTokens: int = 0
    cacheCreationInputTokens: int = 0
    cacheReadInputTokens: int = 0
    costUSD: float = 0


class Block(BaseModel):
    type: str = ""
    text: str = ""
    name: str = ""
    input: dict[str, Any] = {}


class Message(BaseModel):
    id: str = ""
    content: list[Block] = []
    usage: Usage = Usage()


class Assistant(BaseModel):
    type: Literal["assistant"]
    message: Message
    parent_tool_use_id: str | None = None  # set for a sub-agent
    error: str | None = None  # set when the text is the host's own, about a failed request


class Delta(BaseModel):
    delta: Block


class Partial(BaseModel):
    type: Literal["stream_event"]
    event: Delta
    parent_tool_use_id: str | None = None


class System(BaseModel):
    type: Literal["system"]
    subtype: Literal["init", "api_retry"]
    session_id: str = ""
    error: str = ""
    error_status: int | None = None


class LimitInfo(BaseModel):
    status: str = ""
    resetsAt: float | None = None
    isUsingOverage: bool = False


class RateLimit(BaseModel):
    type: Literal["rate_limit_event"]
    rate_limit_info: LimitInfo


class Denial(BaseModel):
    tool_name: str = ""
    tool_input: dict[str, Any] = {}


class Result(BaseModel):
    type: Literal["result"]
    subtype: str = "success"
    is_error: bool = False
    result: str | None = None
    errors: list[str] = []
    api_error_status: int | None = None
    session_id: str = ""
    permission_denials: list[Denial] = []
    usage: Usage = Usage()  # of this turn, without sub-agents
    total_cost_usd: float | None = None  # this and modelUsage are of the whole conversation
    modelUsage: dict[str, ModelUsage] = {}
    model_usage_since_last_result: dict[str, ModelUsage] | None = None


Event = Assistant | Partial | System | RateLimit | Result
_EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


class ClaudeReader(EventReader[Event]):
    def __init__(self, session: str) -> None:
        super().__init__(_EVENTS, session)
        self._requests: dict[str, tuple[int, int]] = {}  # by id, since every block of a message repeats its usage
        self._seen = self._billed = (0, 0)  # all tokens and hourly ones: in messages, and in results
        self._limit: Fault | None = None
        self._error = ""
        self._streamed = False

    def on(self, event: Event) -> None:
        if isinstance(event, Assistant):
            self._message(event)
        elif isinstance(event, Partial):
            if event.event.delta.text and not event.parent_tool_use_id:
                self._streamed = True
                self.show("text", event.event.delta.text)
        elif isinstance(event, RateLimit):
            # By itself this ends nothing: an account with extra usage carries on.
            info, self._limit = event.rate_limit_info, None
            if info.status == "rejected" and not info.isUsingOverage:
                self._limit = Fault("limit", "Usage limit reached", resets.coming(info.resetsAt or 0, time.time()))
        elif isinstance(event, Result):
            self._result(event)
        elif event.subtype == "init":
            self.session, self.finished = event.session_id or self.session, False
        else:
            self._error = event.error
            text = f"{event.error}, HTTP {event.error_status}" if event.error_status else "Connection error"
            self.retrying(self._fault(text, event.error_status))

    def _message(self, event: Assistant) -> None:
        message, self._error = event.message, event.error or ""
        if not event.error:
            self.trouble = None
        for block in message.content:
            if block.type == "tool_use":
                self.show("tool", describe(block.name, block.input))
            elif block.type == "text" and not event.parent_tool_use_id:
                self.show("text", "\n" if self._streamed else f"{block.text}\n")
                self._streamed = False
        before, now = self._requests.pop(message.id, (0, 0)), _tokens(message.usage)
        self._requests[message.id] = now
        if len(self._requests) > REMEMBERED:
            del self._requests[next(iter(self._requests))]
        self._seen = (self._seen[0] + now[0] - before[0], self._seen[1] + now[1] - before[1])
        self.tokens, self.hourly_tokens = max(self._seen, self._billed)

    def _result(self, event: Result) -> None:
        self.finished, self.session = True, event.session_id or self.session
        self._bill(event)
        for denial in event.permission_denials:
            self.deny(describe(denial.tool_name, denial.tool_input))
        if self.hopeless:
            return
        self.reply, self.fault = event.result or "", None
        if event.is_error or event.subtype != "success":
            text = event.result or "\n".join(event.errors) or event.subtype
            self.fault = self._fault(text, event.api_error_status)
            self.session_lost = self.resumed and text.startswith("No conversation found")

    def _bill(self, event: Result) -> None:
        if (fresh := event.model_usage_since_last_result) is not None:
            tokens, hourly = _sum(fresh)
            self._billed = (self._billed[0] + tokens, self._billed[1] + hourly)
            self.cost_usd = (self.cost_usd or 0) + sum(usage.costUSD for usage in fresh.values())
        else:  # an older release gives only the conversation's totals, of which a resumed call bears its share
            whole, own = _sum(event.modelUsage), max(self._seen, _tokens(event.usage))
            self._billed = own if self.resumed else max(whole, own)
            if event.total_cost_usd is not None:
                self.cost_usd = event.total_cost_usd * (min(self._billed[0] / whole[0], 1) if whole[0] else 1)
        self.tokens, self.hourly_tokens = max(self._seen, self._billed)

    def _fault(self, text: str, status: int | None) -> Fault:
        fault = faults.classify(text, status)
        if self._limit and (status in (None, 429) or fault.kind == "limit"):
            return Fault("limit", one_line(text, 300), self._limit.retry_at or fault.retry_at)
        if self._error in _ACCOUNT_ERRORS:
            return Fault("account", one_line(text, 300))
        return fault


def _tokens(usage: Usage) -> tuple[int, int]:
    hourly = (usage.input_tokens or 0) + (usage.output_tokens or 0)
    return hourly + (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0), hourly


def _sum(models: dict[str, ModelUsage]) -> tuple[int, int]:
    hourly = sum(usage.inputTokens + usage.outputTokens for usage in models.values())
    return hourly + sum(
        usage.cacheCreationInputTokens + usage.cacheReadInputTokens for usage in models.values()
    ), hourly
