"""What one call of Claude Code has spent, pieced together from its messages, its results and its answers."""

from __future__ import annotations

import json
import queue
import re
import uuid
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ralph_hooks.runner.agents import claude_wire as wire
from ralph_hooks.runner.agents.events import REMEMBERED


class Tokens(NamedTuple):
    total: int = 0
    hourly: int = 0  # without the cache

    def plus(self, other: Tokens) -> Tokens:
        return Tokens(self.total + other.total, self.hourly + other.hourly)


class Bill:
    """Messages tell of tokens as they are used. Only a result has them all, and their cost."""

    def __init__(self, is_resumed: bool) -> None:
        self.cost_usd: float | None = None
        self._is_resumed = is_resumed
        self._requests: dict[str, wire.Usage] = {}  # by id, since every block of a message repeats its usage
        self._seen = Tokens()  # in messages
        self._billed = Tokens()  # in results

    @property
    def tokens(self) -> Tokens:
        return max(self._seen, self._billed)

    def add_message(self, message_id: str, usage: wire.Usage) -> None:
        before = self._requests.pop(message_id, wire.Usage())
        counts = {name: max(count or 0, getattr(before, name) or 0) for name, count in usage}
        after = wire.Usage(**counts)
        self._requests[message_id] = after
        if len(self._requests) > REMEMBERED:
            oldest = next(iter(self._requests))
            del self._requests[oldest]
        old = _of_request(before)
        new = _of_request(after)
        self._seen = self._seen.plus(Tokens(new.total - old.total, new.hourly - old.hourly))

    def add_result(self, result: wire.Result) -> None:
        fresh = result.model_usage_since_last_result
        if fresh is None:
            self._add_totals(result)
            return
        self._billed = self._billed.plus(_of_models(fresh))
        self.cost_usd = (self.cost_usd or 0) + sum(usage.costUSD for usage in fresh.values())

    def _add_totals(self, result: wire.Result) -> None:
        """An older release gives only the conversation's totals, of which a resumed call bears its share."""
        whole = _of_models(result.modelUsage)
        own = max(self._seen, _of_request(result.usage))
        self._billed = own if self._is_resumed else max(whole, own)
        if result.total_cost_usd is not None:
            share = min(self._billed.total / whole.total, 1) if whole.total else 1
            self.cost_usd = result.total_cost_usd * share


class CostMeter:
    """Asks Claude on its stdin what it has spent, since its output says so only at the end of a turn."""

    def __init__(self, is_resumed: bool) -> None:
        self.cost_usd: float | None = None
        self._questions: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._earlier_cost: float | None = None if is_resumed else 0  # the answers cover the whole conversation
        self.ask()

    def questions(self) -> Iterator[bytes]:
        return iter(self._questions.get, None)

    def ask(self) -> None:
        request = {
            "type": "control_request",
            "request_id": uuid.uuid4().hex,
            "request": {"subtype": "get_session_cost"},
        }
        self._questions.put(f"{json.dumps(request)}\n".encode())

    def take_answer(self, text: str) -> None:
        found = re.search(r"cost:\s*\$(\d+(?:\.\d+)?)", text, re.IGNORECASE)
        if not found:
            return
        if self._earlier_cost is None:
            self._earlier_cost = float(found[1])
        self.cost_usd = float(found[1]) - self._earlier_cost

    def close(self) -> None:
        """Close Claude's stdin. It does not exit before that."""
        self._questions.put(None)


def _of_request(usage: wire.Usage) -> Tokens:
    hourly = (usage.input_tokens or 0) + (usage.output_tokens or 0)
    cached = (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
    return Tokens(hourly + cached, hourly)


def _of_models(models: Mapping[str, wire.ModelUsage]) -> Tokens:
    hourly = sum(usage.inputTokens + usage.outputTokens for usage in models.values())
    cached = sum(usage.cacheCreationInputTokens + usage.cacheReadInputTokens for usage in models.values())
    return Tokens(hourly + cached, hourly)
