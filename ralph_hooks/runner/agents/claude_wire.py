"""The events in Claude Code's `stream-json` output, with the fields that Ralph reads."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter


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
    usage: Usage | None = None  # at the end of a message


class Partial(BaseModel):
    type: Literal["stream_event"]
    event: Delta
    api_message_id: str = ""
    parent_tool_use_id: str | None = None


class Task(BaseModel):
    task_type: str = ""
    description: str = ""


class System(BaseModel):
    type: Literal["system"]
    subtype: Literal["init", "api_retry", "background_tasks_changed"]
    tasks: list[Task] = []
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
    stop_reason: str | None = None  # of the last request
    errors: list[str] = []
    api_error_status: int | None = None
    session_id: str = ""
    permission_denials: list[Denial] = []
    usage: Usage = Usage()  # of this turn, without sub-agents
    total_cost_usd: float | None = None  # this and modelUsage are of the whole conversation
    modelUsage: dict[str, ModelUsage] = {}
    model_usage_since_last_result: dict[str, ModelUsage] | None = None


class AnswerText(BaseModel):
    text: str = ""


class Answer(BaseModel):
    response: AnswerText


class ControlResponse(BaseModel):
    type: Literal["control_response"]
    response: Answer


Event = Assistant | Partial | System | RateLimit | Result | ControlResponse
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
