"""Streams that the real agents are hard to provoke into, played by a script."""

import json
import time

import pytest

from ralph_hooks.core.model import Turn
from ralph_hooks.core.settings import Settings
from ralph_hooks.runner import agents
from ralph_hooks.runner import call as calls
from ralph_hooks.runner.agents.events import LINE_SIZE
from tests.rig.box import write

HANG = "sleep 200"


def lines(events):
    return "".join(f"{event if isinstance(event, str) else json.dumps(event)}\n" for event in events)


def said(text, key="m", **usage):
    message = {"id": key, "content": [{"type": "text", "text": text}], "usage": usage}
    return {"type": "assistant", "message": message}


def result(text="Done 🙂", **fields):
    return {"type": "result", "result": text, **fields}


def limit(status, **info):
    return {"type": "rate_limit_event", "rate_limit_info": {"status": status, **info}}


def retry(error, status):
    return {"type": "system", "subtype": "api_retry", "error": error, "error_status": status}


def delta(text):
    return {"type": "message", "role": "assistant", "content": text, "delta": True}


def item(kind, stage="completed", **fields):
    return {"type": f"item.{stage}", "item": {"type": kind, **fields}}


STREAMS = {
    "claude": [said("Let me look."), result()],
    "gemini": [
        delta("Let me look."),
        {"type": "tool_use", "tool_name": "glob"},
        *map(delta, ["Done \ud83d", "\ude42"]),
        {"type": "result", "status": "success"},
    ],
    "codex": [
        item("agent_message", text="Let me look."),
        {"type": "error", "message": "Reconnecting... 1/5 (stream disconnected)"},
        item("agent_message", text="Done 🙂"),
        {"type": "turn.completed"},
    ],
}
every_agent = pytest.mark.parametrize("name", STREAMS)


@pytest.fixture
def play(project, monkeypatch):
    monkeypatch.setattr(calls, "RESULT_GRACE", 0.1)
    monkeypatch.setenv("PATH", f"{project}:/usr/bin:/bin")

    def play(name, *events, then="", settings=None, **options):
        write(project / "stream", lines(events))
        write(project / name, f"#!/bin/sh\ncat stream\n{then}\n").chmod(0o755)
        agent = agents.choose(Settings({"agent": name, "timeout": 60, **(settings or {})}), probe=False)
        return calls.run(agent, calls.Call("", project, **options))

    return play


@every_agent
def test_noise_is_passed_over(play, name):
    noise = ["Loading…", "{", "[1]", '{"type": 3}', '{"type": "new"}', '{"a":' * 5000, "{" + "x" * 2 * LINE_SIZE]
    assert play(name, *noise, *STREAMS[name], *noise).turn == Turn("Done 🙂")


@every_agent
def test_output_may_be_cut_anywhere_and_lack_its_last_newline(project, name):
    reader = agents.choose(Settings({"agent": name}), probe=False).reader(calls.Call("", project), {})
    for byte in lines(STREAMS[name]).replace("\n", "\r\n").rstrip().encode():
        reader.feed(bytes([byte]))
    reader.close()
    assert (reader.reply, reader.finished) == ("Done 🙂", True)


@every_agent
def test_a_result_outlives_a_hang(play, name):
    assert play(name, *STREAMS[name], then=HANG).turn == Turn("Done 🙂")


@every_agent
@pytest.mark.parametrize("then", ["", "exit 1"])
def test_without_a_result_there_is_no_reply(play, name, then):
    turn = play(name, *STREAMS[name][:-1], then=then).turn
    assert (turn.reply, turn.fault.kind) == ("", "error")


@pytest.mark.parametrize(("calls", "reply"), [(1, "<promise>DONE</promise>"), (2, "")])
def test_text_before_a_tool_call_is_the_reply_only_if_that_call_is_the_last(play, calls, reply):
    said = item("agent_message", text="<promise>DONE</promise>")
    commands = [item("command_execution", "started", command="ls")] * calls
    assert play("codex", said, *commands, {"type": "turn.completed"}).turn == Turn(reply)


def test_the_log_holds_events_or_text(play, project):
    for form, expected in {"json": lines(STREAMS["gemini"]), "text": "Let me look.\n> glob\nDone "}.items():
        play("gemini", *STREAMS["gemini"], settings={"output_format": form}, log=project / form)
        assert (project / form).read_text().startswith(expected)


def test_a_message_is_counted_once_with_its_cache(play):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 500, "cache_creation_input_tokens": 40}
    events = [said("a", output_tokens=1, **usage), said("b", output_tokens=5, **usage), said("c", "n", input_tokens=7)]
    outcome = play("claude", *events, then="exit 1")
    assert (outcome.turn.tokens, outcome.hourly_tokens) == (562, 22)


def test_with_only_totals_a_resumed_call_bears_its_share(play):
    events = [said("a", input_tokens=100), result(total_cost_usd=2, modelUsage={"m": {"inputTokens": 400}})]
    assert play("claude", *events).turn[1:3] == (400, 2)
    assert play("claude", *events, session="s").turn[1:3] == (100, 0.5)


@pytest.mark.parametrize(
    "event",
    [limit("allowed", overageStatus="rejected"), limit("rejected", isUsingOverage=True), retry("overloaded", 529)],
)
def test_trouble_that_claude_gets_past_is_no_fault(play, event):
    assert play("claude", event, result()).turn.fault is None


def test_retries_that_cannot_help_are_not_waited_for(play):
    reset = int(time.time()) + 999
    fault = play("claude", limit("rejected", resetsAt=reset), retry("rate_limit", 429), then=HANG).turn.fault
    assert (fault.kind, fault.retry_at) == ("limit", reset)
    assert play("claude", retry("billing_error", 400), then=HANG).turn.fault.kind == "account"


def test_a_timeout_spent_only_on_retries_is_a_passing_fault(play):
    options = {"then": HANG, "settings": {"timeout": 0.5}}
    assert play("claude", retry("overloaded", 529), **options).turn.fault.kind == "transient"
    assert play("claude", said("a", input_tokens=1), retry("overloaded", 529), **options).turn.fault.kind == "timeout"
