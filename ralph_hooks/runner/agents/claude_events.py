"""What Claude Code's `stream-json` output means."""

from __future__ import annotations

import time
from collections.abc import Iterable

from ralph_hooks.core import signals
from ralph_hooks.core.model import Fault
from ralph_hooks.core.text import one_line
from ralph_hooks.runner import faults, resets
from ralph_hooks.runner.agents import claude_wire as wire
from ralph_hooks.runner.agents import permissions
from ralph_hooks.runner.agents.base import REPLY_SIZE, Job
from ralph_hooks.runner.agents.claude_spending import Bill, CostMeter
from ralph_hooks.runner.agents.events import EventReader, describe

_ACCOUNT_ERRORS = ("authentication_failed", "billing_error", "oauth_org_not_allowed")


class ClaudeReader(EventReader[wire.Event]):
    def __init__(self, session: str, asks_cost: bool = False) -> None:
        super().__init__(wire.EVENTS, session)
        self._bill = Bill(self.resumed)
        self._meter = CostMeter(self.resumed) if asks_cost else None
        self._limit: Fault | None = None  # a usage limit that the account has reached
        self._error = ""  # Claude's name for what went wrong with the last request
        self._last_id = ""  # of the last message, whose blocks come one at a time
        self._last_text = ""
        self._beside_last_call = ""  # the text of the last message that called a tool
        self._was_streamed = False  # the text of the coming message has been shown already

    def more_input(self) -> Iterable[bytes]:
        return self._meter.questions() if self._meter else ()

    def poll(self) -> None:
        if self._meter:
            self._meter.ask()

    def close(self) -> None:
        if self._meter:
            self._meter.close()
        super().close()

    def on(self, event: wire.Event) -> None:
        match event:
            case wire.Assistant():
                self._on_message(event)
            case wire.Partial():
                self._on_partial(event)
            case wire.RateLimit():
                self._on_rate_limit(event.rate_limit_info)
            case wire.Result():
                self._on_result(event)
            case wire.System():
                self._on_system(event)
            case wire.ControlResponse():
                self._on_answer(event.response.response.text)
        self.tokens = self._bill.tokens.total
        self.hourly_tokens = self._bill.tokens.hourly

    def _on_message(self, event: wire.Assistant) -> None:
        self._error = event.error or ""
        if not event.error:
            self.trouble = None
        for block in event.message.content:
            if block.type == "tool_use":
                self.show("tool", describe(block.name, block.input))
            elif block.type == "text" and not event.parent_tool_use_id:
                self.show("text", "\n" if self._was_streamed else f"{block.text}\n")
                self._was_streamed = False
        if not event.parent_tool_use_id:
            self._keep(event.message)
        self._bill.add_message(event.message.id, event.message.usage)

    def _keep(self, message: wire.Message) -> None:
        if message.id != self._last_id:
            self._last_id = message.id
            self._last_text = ""
        self._last_text += "".join(block.text for block in message.content)
        self._last_text = self._last_text[-REPLY_SIZE - 1 :]  # one too many, so that it is marked as cut
        if any(block.type == "tool_use" for block in message.content):
            self._beside_last_call = self._last_text

    def _on_partial(self, event: wire.Partial) -> None:
        if event.event.usage and event.api_message_id:
            self._bill.add_message(event.api_message_id, event.event.usage)
        if event.event.delta.text and not event.parent_tool_use_id:
            self._was_streamed = True
            self.show("text", event.event.delta.text)

    def _on_rate_limit(self, info: wire.LimitInfo) -> None:
        """By itself this ends nothing: an account with extra usage carries on."""
        self._limit = None
        if info.status == "rejected" and not info.isUsingOverage:
            retry_at = resets.coming(info.resetsAt or 0, time.time())
            self._limit = Fault("limit", "Usage limit reached", retry_at)

    def _on_system(self, event: wire.System) -> None:
        if event.subtype == "init":  # at every turn, and the end of a background job begins another
            self.session = event.session_id or self.session
            self.finished = False
            self._beside_last_call = ""
        elif event.subtype == "background_tasks_changed":
            self.jobs = [Job(task.description, task.task_type == "local_bash") for task in event.tasks]
        else:
            self._error = event.error
            text = f"{event.error}, HTTP {event.error_status}" if event.error_status else "Connection error"
            self.retrying(self._fault(text, event.error_status))

    def _on_answer(self, text: str) -> None:
        if self._meter:
            self._meter.take_answer(text)
            if self._meter.cost_usd and (self.jobs or not self.finished):  # a result is more exact
                self.cost_usd = max(self._meter.cost_usd, self._bill.cost_usd or 0)

    def _on_result(self, event: wire.Result) -> None:
        self.finished = True
        self.session = event.session_id or self.session
        self._bill.add_result(event)
        self.cost_usd = self._bill.cost_usd
        if self._meter and not self.jobs:
            self._meter.close()
        for denial in event.permission_denials:
            request = permissions.request(denial.tool_name, denial.tool_input)
            self.deny(describe(denial.tool_name, denial.tool_input), request)
        if not self.fatal:
            self._read_ending(event)

    def _read_ending(self, event: wire.Result) -> None:
        self.reply = signals.final_reply(self._beside_last_call, event.result or "")
        self.fault = None
        if event.subtype == "error_max_budget_usd":
            # Claude calls it an error even when the request that spent the budget also ended the turn.
            self.out_of_budget = event.stop_reason != "end_turn"
            self.reply = signals.final_reply(self._beside_last_call, self._last_text)
            self.jobs = []
        elif event.is_error or event.subtype != "success":
            text = event.result or "\n".join(event.errors) or event.subtype
            self.fault = self._fault(text, event.api_error_status)
            self.session_lost = self.resumed and text.startswith("No conversation found")

    def _fault(self, text: str, status: int | None) -> Fault:
        fault = faults.classify(text, status)
        if self._limit and (status in (None, 429) or fault.kind == "limit"):
            return Fault("limit", one_line(text, 300), self._limit.retry_at or fault.retry_at)
        if self._error in _ACCOUNT_ERRORS:
            return Fault("account", one_line(text, 300))
        return fault
