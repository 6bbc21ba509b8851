"""Streams that the real agents are hard to provoke into, played by a script."""

import json
import time

import pytest

from ralph_hooks.core.limits import Allowance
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


def step(kind, **part):
    return {"type": kind, "sessionID": "s", "part": part}


def status(kind, **fields):
    return {"type": "status", "sessionID": "s", "status": {"type": kind, **fields}}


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
    "copilot": [
        {"type": "assistant.message", "data": {"content": "Let me look.", "toolRequests": [{}]}},
        {"type": "model.call_failure", "data": {"statusCode": 503}},
        {"type": "assistant.message", "data": {"content": "Done 🙂"}},
        {"type": "assistant.message", "agentId": "a", "data": {"content": "A sub-agent's reply"}},
        {"type": "result"},
    ],
    "opencode": [
        step("step_start"),
        step("text", text="Let me look."),
        {"type": "error", "error": {"name": "ContextOverflowError"}},
        step("step_start"),
        step("text", text="Done 🙂"),
        status("idle"),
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


def test_a_promise_beside_the_last_call_is_the_reply_of_opencode_and_copilot(play):
    promise = "<promise>DONE</promise>"
    steps = [step("step_start"), step("text", text=promise), step("tool_use"), step("step_start"), status("idle")]
    assert play("opencode", *steps).turn == Turn(promise)
    messages = [{"content": promise, "toolRequests": [{}]}, {"content": ""}]
    events = [{"type": "assistant.message", "data": data} for data in messages]
    assert play("copilot", *events, {"type": "result"}).turn == Turn(promise)


def test_opencodes_step_is_counted_once_with_its_cache(play):
    tokens = {"input": 10, "output": 5, "reasoning": 2, "cache": {"read": 500, "write": 40}}
    spending = {"id": "p", "sessionID": "s", "tokens": tokens, "cost": 0.5}
    outcome = play("opencode", step("step_start"), step("spent", **spending), step("step_finish", **spending))
    assert outcome.turn == Turn(tokens=557, cost_usd=0.5)
    assert outcome.hourly_tokens == 17


def test_a_model_without_a_price_cannot_run_on_a_cost_budget(play):
    events = [step("step_start"), step("step_finish", sessionID="s", tokens={"input": 10}, cost=0)]
    assert play("opencode", *events).turn == Turn(tokens=10)
    fault = play("opencode", *events, then=HANG, allowance=Allowance(cost_usd=1)).turn.fault
    assert fault.kind == "account"
    assert "no price" in fault.text


def test_opencode_is_left_to_retry_soon_but_not_to_wait_long(play):
    def retry_in(seconds, message="Rate limit reached. Try again in 2s"):
        return status("retry", message=message, next=(time.time() + seconds) * 1000)

    assert play("opencode", retry_in(2), *STREAMS["opencode"]).turn == Turn("Done 🙂")
    fault = play("opencode", retry_in(3600, "Slow down"), then=HANG).turn.fault
    assert fault.kind == "limit"
    assert fault.retry_at == pytest.approx(time.time() + 3600, abs=60)
    assert play("opencode", retry_in(2, "Insufficient balance"), then=HANG).turn.fault.kind == "account"
    assert play("opencode", retry_in(2, "Oops"), then=HANG, settings={"timeout": 0.5}).turn.fault.kind == "transient"


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ({"errorType": "quota", "message": "You have no quota"}, "account"),
        ({"errorType": "rate_limit", "message": "429 Slow down", "statusCode": 429}, "transient"),
        ({"message": "Sorry, you have been rate-limited. Please wait 2 minutes before trying again"}, "limit"),
        ({"message": "Sorry, you've hit a rate limit that restricts requests. Please try again in 2 hours."}, "limit"),
        ({"errorType": "query", "message": "400 Bad request", "statusCode": 400}, "error"),
    ],
)
def test_copilots_errors_are_told_apart(play, error, kind):
    events = [{"type": "session.error", "data": error}, {"type": "result", "exitCode": 1}]
    assert play("copilot", *events, then="exit 1").turn.fault.kind == kind


def test_copilot_without_a_login_is_an_account_fault(play):
    fault = play("copilot", then="echo 'Error: No authentication information found.' >&2; exit 1").turn.fault
    assert fault.kind == "account"
