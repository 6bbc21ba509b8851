"""Budgets inside a turn, and the untidy habits of real models, in the real Gemini CLI and Claude Code."""

import time

import pytest

from tests.rig.box import until
from tests.rig.hosted import ask, change_settings, install, latest, steps
from tests.rig.model import Fail, Run, Say, Think, Tool, tokens_of
from tests.rig.scripted import DONE

pytestmark = pytest.mark.hosts
every_driver = pytest.mark.parametrize(("host", "mod"), [("gemini", True), ("claude", True), ("claude", False)])
START = "/ralph:loop Fix the parser --completion-promise DONE"
DELEGATE = Tool("Agent", {"description": "Refactor", "prompt": "SUB TASK", "run_in_background": True})
OPTIONS = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cold"}]
QUESTION = {"question": "Which colour?", "header": "Colour", "options": OPTIONS, "multiSelect": False}
ASK = {
    "gemini": Tool("ask_user", {"questions": [{**QUESTION, "type": "choice"}]}),
    "claude": Tool("AskUserQuestion", {"questions": [QUESTION]}),
}


def work_without_end(turn):
    return Run(f"echo {turn.at} >>work.txt")


def is_of_sub_agent(turn):
    return "SUB TASK" in turn.text and "[Ralph loop" not in turn.text


@every_driver
def test_a_token_budget_ends_a_turn_and_a_resume_carries_on(box, host, mod):
    box.model.script = work_without_end
    install(box, host, mod)
    shown = ask(box, host, f"{START} --max-tokens 40k")

    turns = box.model.turns
    assert tokens_of(turns[:-1]) < 40_000 <= tokens_of(turns)
    assert latest(box, "state", "tokens") == ("exhausted", tokens_of(turns))
    assert "The budget of 40,000 tokens is spent" in shown
    assert "work.txt" in box.run("ralph", "diff").stdout
    assert "unfinished work of iteration 1" in box.run("ralph", "rollback").stdout

    # The same turn shows that a claim may stand beside a last call, and that the router sees the task.
    box.model.turns.clear()
    box.model.routed.clear()
    steps(box, Run("touch finished", text=f"All tests pass ✅ {DONE}"), Say(""))
    ask(box, host, "/ralph:resume --max-tokens 9m")
    assert latest(box, "state", "iteration") == ("done", 1)
    if host == "gemini":
        assert "Fix the parser" in box.model.routed[0]


def test_a_cost_budget_stops_claudes_sub_agent_and_its_notice_wakes_nobody(box):
    def script(turn):
        if is_of_sub_agent(turn):
            return work_without_end(turn)
        return Say("Waiting.") if turn.after_tool else DELEGATE

    box.model.script = script
    install(box, "claude")
    shown = ask(box, "claude", f"{START} --max-cost 0.4")

    state, cost, tokens = latest(box, "state", "cost_usd", "tokens")
    largest_request = cost / tokens * max(tokens_of([turn]) for turn in box.model.turns)
    assert state == "exhausted"
    assert 0.4 <= cost < 0.4 + 2 * largest_request
    assert tokens == tokens_of(box.model.turns)
    assert not any("<task-notification>" in turn.text for turn in box.model.turns)
    assert "The cost budget of $0.4 is spent" in shown


def test_nothing_is_judged_while_claudes_sub_agent_runs(box):
    def script(turn):
        if is_of_sub_agent(turn):
            return Say("Refactored.") if turn.after_tool else Run("sleep 3; touch broken")
        if len(box.model.turns) == 1:
            return DELEGATE
        return Say(DONE)

    box.env["RALPH_JOB_WAIT"] = "1s"
    box.model.script = script
    install(box, "claude")
    ask(box, "claude", f"{START} --verify 'test ! -e broken' --max-iterations 1")
    assert (box.project / "broken").exists()
    assert latest(box, "state", "verified") == ("exhausted", False)


def test_another_stop_hook_is_heard_before_each_turn_is_judged(box):
    def script(turn):
        if "Run the linter" not in turn.text:
            return Say(DONE)
        if turn.after_tool:
            return Say(DONE)
        return Run("touch broken" if "iteration 1 of" in turn.text else "rm broken; touch linted")

    linter = "grep -q '\"stop_hook_active\":true' || { echo Run the linter >&2; exit 2; }"
    change_settings(box, "claude", hooks={"Stop": [{"hooks": [{"type": "command", "command": linter}]}]})
    box.model.script = script
    install(box, "claude")
    ask(box, "claude", f"{START} --verify 'test ! -e broken'")
    assert latest(box, "state", "iteration") == ("done", 2)
    assert len(box.model.turns) == 6
    assert not any("[ralph-order]" in turn.text for turn in box.model.turns)


@pytest.mark.parametrize("host", ["gemini", "claude"])
def test_a_turn_that_works_and_ends_with_only_a_thought_is_judged(box, host):
    steps(box, Run("touch fixed"), Think())
    install(box, host)
    ask(box, host, f"{START} --verify 'test -e fixed' --max-iterations 1")
    assert latest(box, "state", "iteration") == ("exhausted", 1)


def test_after_a_compaction_claude_still_has_the_task_and_the_summary_is_counted(box):
    def script(turn):
        if "<summary> block" in turn.text[-500:]:
            return Say("<summary>Some work was done.</summary>")
        if "Some work was done" in turn.text:
            return Say(DONE)
        # The count is taken before this script runs, so it is the third request that fills the context.
        box.model.extra_tokens = full_context if len(box.model.turns) == 2 else 0
        return Run(f"seq 1500; echo {turn.at} >>work.txt")

    full_context = 975_000
    box.model.script = script
    install(box, "claude")
    ask(box, "claude", START)
    last = box.model.turns[-1]
    assert "Fix the parser" in last.text
    assert DONE in last.text
    assert latest(box, "state", "tokens") == ("done", tokens_of(box.model.turns) + full_context)


@pytest.mark.parametrize("host", ["gemini", "claude"])
def test_on_screen_a_question_and_plan_mode_do_not_hold_the_loop(box, host):
    attempts = [ASK[host]]
    if host == "claude":  # Gemini CLI offers no such tool when it approves everything
        attempts.append(Tool("EnterPlanMode", {}))
    steps(box, *attempts, Say("<blocked>Which colour?</blocked>"))
    install(box, host)
    box.open(host)
    box.type(START)
    box.sees("blocked after 1 iteration")
    assert box.model.turns[-1].text.count("nobody is watching") == len(attempts)


def test_on_screen_claude_waits_out_a_usage_limit(box):
    reset_at = int(time.time()) + 3600
    limit = {"status": "rejected", "reset": reset_at, "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    steps(box, Fail(429, {"type": "error", "error": {"type": "rate_limit_error", "message": "Quota"}}, headers))
    box.env["CLAUDE_CODE_OAUTH_TOKEN"] = box.env.pop("ANTHROPIC_API_KEY")
    box.env["CLAUDE_CODE_SUBSCRIPTION_TYPE"] = "max"
    install(box, "claude")
    box.open("claude")
    box.type(START)
    box.sees("the loop waits for the usage limit to reset")
    assert latest(box, "state", "wake_at") == ("waiting", reset_at)


def test_on_screen_a_permission_prompt_shows_as_a_wait(box):
    steps(box, Tool("Write", {"file_path": str(box.project / "new.txt"), "content": "new"}), Say(DONE))
    install(box, "claude")
    box.open("claude")
    box.type(START)
    box.sees("Do you want to")
    until(lambda: latest(box, "state") == ("waiting",))
    assert "waiting for your answer" in latest(box, "reason")[0]
    box.tmux("send-keys", "Enter")
    box.sees("done after 1 iteration")
