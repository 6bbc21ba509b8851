"""/ralph:loop in the real Gemini CLI and Claude Code, against a scripted model.

What the judge decides does not depend on the host, so Claude Code, which starts faster, shows most of that.
"""

import threading
import time

import pytest

from tests.rig.box import until
from tests.rig.hosted import ask, install, latest, steps
from tests.rig.model import Fail, Run, Say, Tool, tokens_of
from tests.rig.scripted import DONE, put

pytestmark = pytest.mark.hosts
both = pytest.mark.parametrize("host", ["gemini", "claude"])
TASK = 'Fix "it\'s"  <b>broken</b> & @private.txt\n---\n$(touch x) !`touch y` !{touch z} $ARGUMENTS {{args}} é😀'
BAD_REQUEST = Fail(400, {"type": "error", "error": {"code": 400, "type": "invalid_request_error", "message": "Nope"}})


@both
def test_ten_iterations_each_with_the_exact_task_and_no_history(box, host):
    def script(turn):
        n = len(box.model.starts)
        if not turn.after_tool:
            return Run(f"seq 2000; echo {n} >>work.txt; mkdir -p sub; cd sub")
        return Say(f"All good.\n{DONE}" if n == 10 else f"Later I will say {DONE}, but not after step {n}.")

    box.model.script = script
    put(box.project, {"private.txt": "PRIVATE"})
    install(box, host)
    shown = ask(box, host, f"/ralph:loop {TASK} --completion-promise DONE --max-iterations 12")

    starts = box.model.starts
    assert [(turn.text.count(TASK), DONE in turn.text) for turn in starts] == [(1, True)] * 10
    assert not any(text in turn.text for turn in starts for text in ("not after step", "PRIVATE", "/ralph:loop"))
    assert starts[9].size <= starts[1].size * 1.05
    assert sorted(path.name for path in box.project.iterdir()) == ["private.txt", "sub", "work.txt"]
    assert latest(box, "state", "iteration", "verified", "task") == ("done", 10, False, TASK)
    assert latest(box, "tokens") == (tokens_of(box.model.turns),)
    lines = ["started with --max-iterations 12 --completion-promise DONE", "iteration 7 of 12", "done after 10"]
    assert all(line in shown for line in lines)


@both
def test_the_largest_task_arrives_whole_from_a_file(box, host):
    task = '/ralph:cancel\tis <not> a "command" here\n' + "".join(f'línea "{n}" 😀\n' for n in range(5100))
    assert 95_000 < len(task.encode()) <= 100_000
    put(box.project, {"task.md": task})
    steps(box, Say("More."))
    install(box, host)
    ask(box, host, "/ralph:loop --prompt task.md --max-iterations 2")
    assert [task in turn.text for turn in box.model.turns] == [True, True]


def test_a_false_claim_and_a_deleted_test_are_refused(box):
    put(box.project, {"tests/a.sh": "test -f fixed || { echo not fixed; exit 1; }", "tests/b.sh": "true"})
    fix = Run("echo 'test -f fixed' >tests/a.sh; touch fixed")
    steps(box, Say(DONE), Run("rm tests/a.sh"), Say(DONE), fix, Say(DONE))
    install(box, "claude")
    ask(box, "claude", "/ralph:loop Fix it --verify 'for t in tests/*; do sh $t || exit 1; done'")
    _, second, third = box.model.starts
    assert "claim of done was refused" in second.text
    assert "pass only with the changes to tests/a.sh" in third.text
    assert latest(box, "state", "iteration", "verified") == ("done", 3, True)


def test_strict_repairs_in_the_same_context_and_a_plan_finishes(box):
    put(box.project, {"ok": "", "plan.md": "- [ ] Only task\n"})
    steps(box, Run("rm ok"), Say("I removed it."), Run("touch ok; echo '- [x] Only task' >plan.md"), Say("Mended."))
    install(box, "claude")
    ask(box, "claude", "/ralph:loop --plan plan.md --verify 'test -f ok' --strict")
    assert all(text in box.model.starts[1].text for text in ("I removed it.", "Repair it now"))
    assert latest(box, "state", "iteration") == ("done", 1)


@both
def test_proof_is_asked_for_in_the_same_context_and_a_changed_expectation_waits_for_approval(box, host):
    test = "import tax, unittest\nclass Tax(unittest.TestCase):\n    def test_rate(self): assert tax.RATE == 10\n"
    put(box.project, {"tax.py": "RATE = 10\n", "test_tax.py": test})
    comment = Run("echo '# The rate rises soon.' >>tax.py")
    change = Run("perl -pi -e 's/10/20/' tax.py test_tax.py")
    steps(box, comment, Say(f"I left a comment.\n{DONE}"), change, Say(f"The task asks for 20.\n{DONE}"))
    install(box, host)
    shown = ask(box, host, "/ralph:loop Raise the rate to 20 --verify 'python3 -m unittest' --completion-promise DONE")

    sent_back = box.model.starts[1].text
    assert "I left a comment." in sent_back
    assert "Nothing shows yet that the work is done" in sent_back
    assert latest(box, "state", "iteration") == ("blocked", 1)
    assert "/ralph:approve" in shown

    box.model.turns.clear()
    ask(box, host, "/ralph:approve")
    assert latest(box, "state", "proof") == ("done", "proved")
    assert box.model.turns == []


@both
def test_an_api_error_pauses_and_a_new_conversation_resumes(box, host):
    steps(box, Say("More."), BAD_REQUEST)
    install(box, host)
    ask(box, host, "/ralph:loop Fix it --completion-promise DONE --max-iterations 2")
    assert latest(box, "state", "iteration") == ("paused", 1)
    assert "API error" in latest(box, "reason")[0]

    box.model.turns.clear()
    steps(box, Say("More."), Say("<blocked>Which port?</blocked>"))
    ask(box, host, "/ralph:resume --max-iterations 4")
    assert "Fix it\n\n[Ralph loop" in box.model.turns[0].text
    assert latest(box, "state", "iteration") == ("blocked", 3)


@both
def test_a_cancel_from_a_terminal_stops_the_loop(box, host):
    def script(turn):
        if len(box.model.turns) == 2:
            box.run("ralph", "cancel")
        return Say(DONE if len(box.model.turns) == 2 else "More.")

    box.model.script = script
    install(box, host)
    ask(box, host, "/ralph:loop Fix it --completion-promise DONE")
    assert (len(box.model.turns), *latest(box, "state")) == (2, "cancelled")


def test_a_cost_budget_holds_across_claudes_clears(box):
    steps(box, Say("More."))
    install(box, "claude")
    ask(box, "claude", "/ralph:loop Fix it --max-iterations 0 --stall-after 0 --max-cost 0.1")
    state, cost, count = latest(box, "state", "cost_usd", "iteration")
    assert (state, count > 1) == ("exhausted", True)
    assert cost * (count - 1) / count < 0.1 <= cost


@pytest.mark.parametrize("mod", [True, False])
def test_claudes_sub_agents_are_counted(box, mod):
    delegate = Tool("Agent", {"description": "Look", "prompt": "Look around", "run_in_background": False})
    steps(box, delegate, Say("Seen."), Say(DONE))
    install(box, "claude", mod)
    ask(box, "claude", "/ralph:loop Fix it --completion-promise DONE --max-tokens 9m")
    assert latest(box, "state", "tokens") == ("done", tokens_of(box.model.turns))


def test_without_the_mod_the_loop_runs_in_one_context_and_stops_openly_at_the_cap(box):
    box.model.script = lambda turn: Run("true") if len(box.model.turns) == 3 else Say("More.")
    install(box, "claude", mod=False)
    put(box.project, {"task.md": TASK + "x" * 20_000})
    shown = ask(box, "claude", "/ralph:loop --prompt task.md --max-iterations 20 --stall-after 0")
    assert TASK + "x" * 20_000 in box.model.turns[1].text
    assert shown.count("the context is kept") == 1
    assert latest(box, "state", "iteration") == ("paused", 10)
    assert "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP" in latest(box, "reason")[0]


def test_waiting_for_a_job_uses_no_iteration_and_a_server_does_not_hold_the_loop(box):
    box.env["RALPH_JOB_WAIT"] = "6s"
    job = Run("sh -c 'until test -e go; do sleep 0.1; done'", background=True)
    server = Run("sleep 100", background=True)
    steps(box, job, Say("Waiting."), server, Say("Serving."), Say("It may stay."), Say("More."), Say(DONE))
    install(box, "claude")
    box.open("claude")
    box.type("/ralph:loop Fix it --completion-promise DONE")
    box.sees("Waiting.")
    box.sees("looking at this turn's work")
    put(box.project, {"go": ""})
    box.sees("done after 3 iterations")
    turns = box.model.turns
    assert ("<task-notification>" in turns[2].text, "is still running after 6s" in turns[4].text) == (True, True)
    assert "iteration 2 of 5" in turns[5].text


@both
def test_on_screen_escape_then_cancel_resume_and_a_new_prompt(box, host):
    release = threading.Event()

    def script(turn):
        if "OLD TASK" in turn.text and "iteration 2 of" in turn.text and "New question" not in turn.text:
            release.wait(100)
        return Say("An answer.")

    def interrupt(after):
        until(lambda: len(box.model.turns) == after)
        box.sees("iteration 2 of 5")
        box.tmux("send-keys", "Escape")
        notice = "Request cancelled" if host == "gemini" else "Interrupted"
        until(lambda: notice in box.screen().rpartition("iteration 2 of 5")[2])
        box.tmux("send-keys", "C-u")  # the host may have put the prompt back

    box.model.script = script
    install(box, host)
    box.open(host)
    try:
        box.type("Remember EARLIER TALK")
        box.sees("An answer.")
        box.type("/ralph:loop OLD TASK --completion-promise DONE")
        interrupt(after=3)
        assert "EARLIER TALK" not in box.model.turns[1].text
        box.type("/ralph:cancel")
        box.sees("cancelled after 1 iteration")
        assert len(box.model.turns) == 3

        box.type("/ralph:resume")
        interrupt(after=4)
        box.type("New question")
        box.sees("superseded")
        until(lambda: len(box.model.turns) == 5)
        box.type("/ralph:status")
        box.sees("superseded, iteration 1 of 5")
    finally:
        release.set()
    assert len(box.model.turns) == 5
    assert "OLD TASK" not in box.model.turns[4].text.partition("New question")[2]


@both
def test_on_screen_a_usage_limit_pauses_the_loop_and_says_so(box, host):
    quota = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}
    error = {"code": 429, "type": "rate_limit_error", "message": "Quota", "status": "RESOURCE_EXHAUSTED"}
    limit = {"status": "rejected", "reset": "4000000000", "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    steps(box, Say("More."), Fail(429, {"type": "error", "error": {**error, "details": [quota]}}, headers))
    box.env["CLAUDE_CODE_OAUTH_TOKEN"] = box.env.pop("ANTHROPIC_API_KEY")
    install(box, host)
    box.open(host)
    box.type("/ralph:loop Fix it")
    box.sees("2. Stop" if host == "gemini" else "1. Stop")
    time.sleep(1)
    box.tmux("send-keys", "2" if host == "gemini" else "Enter")
    box.sees("paused after 1 iteration")
    assert "limit" in latest(box, "reason")[0] or "quota" in latest(box, "reason")[0]


def test_a_cancel_typed_while_claude_works_wins_the_race_with_the_clear(box):
    typed = threading.Event()
    box.model.script = lambda turn: typed.wait(100) and Say("More.")
    install(box, "claude")
    box.open("claude")
    box.type("/ralph:loop Fix it")
    until(lambda: box.model.turns)
    box.type("/ralph:cancel")
    box.sees("/ralph:cancel")
    typed.set()
    box.sees("cancelled after 1 iteration")
    box.type("/ralph:status")
    box.sees("cancelled, iteration 1 of 5")
    assert len(box.model.turns) == 1
