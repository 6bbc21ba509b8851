"""The hooks between a prompt and a turn's end, and the turns that Claude Code starts by itself."""

import threading
import time

import pytest

from ralph_hooks import engine
from tests.rig.scripted import DONE, FakeHost

START = "/ralph:loop Fix it --completion-promise DONE"
CONTINUATION = "Your claude.ai usage limit has reset. Continue the task you were working on."
SUB_AGENT = {"id": "a1", "type": "subagent", "status": "running", "description": "Refactor"}


@pytest.fixture
def claude(project):
    return FakeHost("claude", project)


@pytest.fixture
def gemini(project):
    """Gemini CLI in its first iteration."""
    host = FakeHost("gemini", project)
    host.type(START)
    host.send("BeforeModel")
    host.send("AfterAgent")
    return host


def state(store):
    return store.loops()[0].state


def change_loop(store, **fields):
    engine.update(store, store.loops()[0].id, lambda loop: loop._replace(**fields))


def meet_usage_limit(claude, reset_at, notice="Usage limit reached · set to continue automatically at 4pm"):
    error = {"type": "assistant", "isApiErrorMessage": True, "quotaLimits": {"resetsAt": int(reset_at)}}
    claude.record(error, {"type": "system", "content": notice})
    return claude.send("StopFailure", error="rate_limit", last_assistant_message="You've hit your limit")


def assistant(name, block):
    return {"type": "assistant", "message": {"id": name, "content": [block]}}


def test_a_cancel_ends_geminis_turn_at_its_next_request(gemini, store):
    assert gemini.send("BeforeModel") == {}
    engine.cancel(store, store.loops()[0].id)
    assert gemini.send("BeforeModel")["decision"] == "deny"
    assert "cancelled" in gemini.send("AfterAgent")["systemMessage"]


def test_the_time_budget_ends_a_turn_at_its_next_request(claude, store):
    claude.type(f"{START} --max-time 1h")
    assert claude.send("PostToolBatch") == {}
    change_loop(store, seconds=3600)
    assert claude.send("PostToolBatch")["continue"] is False
    assert state(store) == "exhausted"


def send_before_the_transcript_has(claude, block, event, **fields):
    """Send an event about an answer that costs 1,500 tokens, and record that answer a moment later."""
    late = assistant("late", block)
    late["message"]["usage"] = {"input_tokens": 1500}
    writer = threading.Timer(0.7, claude.record, [late])
    writer.start()
    claude.send(event, **fields)
    writer.join()


def test_the_token_budget_counts_a_call_whose_start_is_recorded_before_its_request(claude, store):
    claude.type(f"{START} --max-tokens 1k")
    claude.record({"type": "call-started", "toolUseId": "toolu_1"})
    call = {"type": "tool_use", "id": "toolu_1"}
    send_before_the_transcript_has(claude, call, "PostToolBatch", tool_calls=[{"tool_use_id": "toolu_1"}])
    assert (state(store), store.loops()[0].tokens) == ("exhausted", 1500)


@pytest.mark.parametrize("said", ["Something new.", "More.", ""])
def test_the_token_budget_counts_a_reply_that_is_recorded_late_even_if_it_is_repeated_or_empty(claude, store, said):
    claude.type(f"{START} --max-tokens 1k")
    claude.reply("More.", tokens=100)
    send_before_the_transcript_has(claude, {"type": "text", "text": f"{said}\n"}, "Stop", last_assistant_message=said)
    assert store.loops()[0].tokens == 1600


def test_after_a_loop_stops_short_only_the_user_wakes_claude(claude):
    claude.type(f"{START} --max-iterations 1")
    claude.reply("More.")
    assert claude.type("<task-notification>A job has ended")["continue"] is False
    claude.type("/ralph:status")
    assert claude.type(CONTINUATION)["continue"] is False
    assert claude.type("Something else") == {}
    assert claude.send("PostToolBatch") == {}
    assert claude.type("<task-notification>A job has ended") == {}


def test_a_prompt_after_a_cancel_from_a_terminal_is_not_cut_short(claude, store):
    claude.type(START)
    engine.cancel(store, store.loops()[0].id)
    claude.type("Something else")
    assert claude.send("PostToolBatch") == {}


def test_no_claim_is_judged_until_the_last_sub_agent_has_ended(claude, store):
    claude.type(START)
    assert "waits for the agent's sub-agents" in claude.reply(DONE, background_tasks=[SUB_AGENT])["systemMessage"]
    assert store.loops()[0].finished == 0
    assert claude.type("<task-notification>Refactored") == {}
    claude.reply(DONE)
    assert state(store) == "done"


def test_the_loop_carries_on_when_claude_continues_after_a_usage_limit(claude, store):
    claude.type(START)
    meet_usage_limit(claude, time.time() + 60)
    assert state(store) == "waiting"
    assert claude.type(CONTINUATION) == {}
    assert state(store) == "running"
    assert "done after 1 iteration" in claude.reply(DONE)["systemMessage"]


def test_claude_may_not_continue_after_a_reset_that_is_past_the_time_budget(claude, store):
    claude.type(f"{START} --max-time 1h")
    meet_usage_limit(claude, time.time() + 7200)
    assert state(store) == "exhausted"
    assert claude.type(CONTINUATION)["continue"] is False


def test_a_loop_does_not_start_in_claudes_plan_mode(claude, store):
    assert "plan mode" in claude.type(START, permission_mode="plan")["stopReason"]
    assert store.loops() == []


def test_asking_to_leave_claudes_plan_mode_pauses_the_loop(claude, store):
    claude.type(START)
    answer = claude.send("PreToolUse", tool_name="ExitPlanMode", permission_mode="plan")
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert "plan mode" in store.loops()[0].reason


def test_asking_to_leave_geminis_plan_mode_pauses_the_loop(gemini, store):
    assert gemini.send("BeforeTool", tool_name="exit_plan_mode")["decision"] == "deny"
    assert "plan mode" in store.loops()[0].reason


def test_a_question_is_left_alone_when_there_is_no_loop(claude):
    claude.type(f"{START} --max-iterations 1")
    claude.reply("More.")
    assert claude.send("PreToolUse", tool_name="AskUserQuestion") == {}


def test_a_turn_is_judged_after_a_wait_for_permission(gemini, store):
    gemini.send("Notification", message="Tool Shell requires execution")
    assert state(store) == "waiting"
    assert "iteration 2" in gemini.reply("More.")["reason"]


def test_without_the_mod_only_the_last_calls_text_is_read(claude, store):
    def turn(*texts):
        claude.record({"type": "user", "isMeta": True, "message": {"content": "Stop hook feedback: Fix it"}})
        for number, text in enumerate(texts):
            name = f"{len(texts)}.{number}"
            result = {"type": "user", "message": {"content": [{"type": "tool_result"}]}}
            claude.record(
                assistant(name, {"type": "text", "text": text}), assistant(name, {"type": "tool_use"}), result
            )
        claude.send("Stop")

    claude.type(START)
    turn(DONE, "One more thing.")
    assert store.loops()[0].finished == 1
    assert state(store) == "running"
    turn(DONE)
    assert state(store) == "done"


def test_geminis_claim_beside_its_last_call_counts_and_an_earlier_one_does_not(gemini, store):
    def turn(*texts):
        gemini.record({"type": "user", "content": "Fix it"})
        for number, text in enumerate(texts):
            call = {"id": number, "timestamp": str(number), "type": "gemini", "content": text, "toolCalls": [{}]}
            gemini.record(call, {"type": "user", "content": [{"functionResponse": {}}]})
        gemini.record({"id": "last", "timestamp": "9", "type": "gemini", "content": "Goodbye."})
        gemini.send("AfterAgent")

    turn(DONE, "One more thing.")
    assert state(store) == "running"
    turn("One thing.", DONE)
    assert state(store) == "done"
