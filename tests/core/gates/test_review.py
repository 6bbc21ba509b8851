"""When a review is asked for, and what follows from its verdict."""

import pytest

from ralph_hooks.core import finishing, messages, parallel, prompt, resuming, review_text, reviews
from ralph_hooks.core.evidence import Commit
from ralph_hooks.core.model import Fault
from ralph_hooks.core.review_state import Review
from ralph_hooks.core.tasks import Task
from tests.core.world import ACCEPT, DONE, REJECT, World, after, new, proof_of, reviewed, step

A = Task("a", "Add the flag", criteria=("It is in --help",))
B = Task("b", "Document it")
PLAN = (A, B)


def proved(**how):
    return World(present="+x", old="-x", **how)


def with_expectation():
    return World(present="+x", old="+x", old_tests="-x", old_code="-x")


def rejected(loop, version, **plan):
    world = World(version=version)
    return reviewed(after(loop, "" if plan else DONE, world, **plan), REJECT, world, **plan).loop


def test_a_claim_that_holds_gets_a_review_in_a_cleared_context_and_nothing_is_changed():
    world = proved()
    asked = step(new(review=True, verify=["t"], commit=True, progress=True), f"My secret plan.\n{DONE}", world)
    assert asked.decision.role == "review"
    assert asked.decision.context == "cleared"
    assert asked.loop.finished == 0
    assert not {"commit", "write progress"} & set(world.kinds())
    assert "+changes since base" in asked.decision.prompt
    assert "x fails on the old code and passes now" in asked.decision.prompt
    assert "My secret plan" not in asked.decision.prompt
    assert prompt.loop_named_in(asked.decision.prompt) == "1"


def test_an_acceptance_ends_the_same_iteration_and_its_spending_is_shown_apart():
    loop = after(new(review=True, max_iterations=1), DONE, tokens=100, now=10)
    loop = reviewed(loop, ACCEPT, tokens=30, cost_usd=0.5, now=15).loop
    assert loop.state == "done"
    assert loop.finished == 1
    assert loop.tokens == 130
    assert "Review: accepted (1 verdict; 5s, 30 tokens, $0.50)" in messages.ending(loop)


@pytest.mark.parametrize(
    ("reply", "world"),
    [("Working.", proved()), (DONE, World(present=1)), (DONE, World(old_tests=1)), (DONE, World("+x", "+x"))],
    ids=["no claim", "a failing check", "a weakened test", "a question for the agent"],
)
def test_the_review_comes_after_everything_cheaper(reply, world):
    assert after(new(review=True, verify=["t"]), reply, world).turn_role != "review"


def test_the_findings_stay_in_the_prompt_and_reach_the_next_round():
    loop = rejected(new(review=True), version=1)
    assert reviews.verdict_of(loop) == "rejected"
    assert "- The flag is missing." in prompt.build(loop)
    loop = after(loop, "Working.")
    assert "- The flag is missing." in prompt.build(loop)
    assert "- The flag is missing." in step(loop, DONE, World(version=2)).decision.prompt


def test_the_same_files_are_not_reviewed_twice():
    again = step(rejected(new(review=True), version=1), DONE, World(version=1))
    assert again.result == "claim refused"
    assert again.decision.role == "work"


def test_the_last_round_blocks_and_a_resume_gives_more_rounds():
    loop = rejected(new(review=True, review_rounds=2), version=1)
    assert loop.state == "running"
    loop = rejected(loop, version=2)
    assert loop.state == "blocked"
    assert loop.detail == "- The flag is missing. See app.py:1."
    loop = resuming.resume(loop, {}, 0)
    assert after(loop, DONE, World(version=2)).state == "running"
    assert rejected(loop, version=3).state == "running"


@pytest.mark.parametrize(
    "answer",
    [
        {"reply": "It all looks good to me."},
        {"reply": f"I would say `{ACCEPT}`."},
        {"reply": f"```\n{ACCEPT}\n```"},
        {"reply": f"{REJECT}\n{ACCEPT}"},
        {"reply": "<verdict>accept, mostly</verdict>"},
        {"reply": DONE},
        {"reply": "<verdict>reject</verdict>"},
        {"reply": "<finding>It's untidy, and doesn't use `logging` at 12:30.</finding>\n<verdict>reject</verdict>"},
        {"reply": ACCEPT, "changed": ["calc.py"]},
        {"reply": "", "fault": Fault("timeout", "Too slow")},
    ],
)
def test_no_verdict_is_asked_for_once_more_and_then_blocks(answer):
    second = reviewed(after(new(review=True), DONE), **answer)
    assert "This is the last try" in second.decision.prompt
    assert reviewed(second.loop, ACCEPT).loop.state == "done"
    loop = reviewed(second.loop, **answer).loop
    assert loop.state == "blocked"
    assert reviews.verdict_of(loop) is None


@pytest.mark.parametrize(
    "cited",
    [
        '"It is in --help" is not met.',
        "The task says ‘add the flag’, and there is none.",
        "没有满足「添加选项」。",
        "`src/app.py:40` swallows the error.",
        "Lines 3-5 of the Makefile never run.",
    ],
)
def test_only_a_finding_that_cites_something_reaches_the_agent(cited):
    reply = f"<finding>Add a cache too.</finding><finding>{cited}</finding>\n<verdict>reject</verdict>"
    answered = reviewed(after(new(review=True), DONE), reply)
    assert review_text.findings(answered.loop) == [cited]
    assert "Add a cache" not in answered.decision.prompt
    assert any(event.text.endswith("set aside: Add a cache too.") for event in answered.events)


def test_a_reviewer_that_echoes_its_prompt_gives_no_verdict():
    asked = step(new(review=True), DONE)
    assert reviewed(asked.loop, asked.decision.prompt).decision.role == "review"


def test_a_usage_limit_is_waited_out_and_uses_no_try():
    loop = reviewed(after(new(review=True), DONE), "", fault=Fault("limit", "No more", 500)).loop
    assert loop.state == "waiting"
    assert loop.turn_role == "review"
    assert loop.reviewing.held_turn.tries == 0


def test_with_no_budget_left_for_a_review_the_work_is_not_done():
    assert after(new(review=True, max_tokens=100), DONE, tokens=100).state == "exhausted"


def test_each_task_is_reviewed_against_its_own_start():
    first = step(new(tasks=PLAN, review=True), "", tasks=PLAN, ticked="a")
    assert "It is in --help" in first.decision.prompt
    assert "Document it" not in first.decision.prompt
    loop = reviewed(first.loop, ACCEPT, tasks=PLAN, ticked="a").loop

    rest = {"tasks": (A._replace(done=True), B), "ticked": "b"}
    second = step(loop, "", **rest)
    assert "+changes since after 1" in second.decision.prompt
    assert "It is in --help" not in second.decision.prompt
    assert reviewed(second.loop, ACCEPT, **rest).loop.state == "done"


def test_a_task_is_parked_after_its_own_number_of_rounds():
    loop = new(tasks=PLAN, review=True, review_rounds=4)
    for version in range(4):
        assert loop.plan.current.id == "a"
        loop = rejected(loop, version, tasks=PLAN, ticked="a")
    assert loop.plan.current.id == "b"
    assert "The flag is missing." in loop.plan.parked["a"]
    assert review_text.findings(loop) == ["a Add the flag: The flag is missing. See app.py:1."]
    assert "The flag is missing." not in prompt.build(loop)
    assert "+changes since base" in step(loop, "", World(version=9), tasks=PLAN, ticked="a").decision.prompt


def test_a_parked_tasks_rejection_outlasts_any_number_of_other_reviews():
    loop = rejected(new(tasks=PLAN, review=True, review_rounds=1), 1, tasks=PLAN, ticked="a")
    for number in range(100):
        loop = reviews.with_verdict(loop, Review(str(number), (str(number),), verdict="accepted"))
    assert len(loop.reviewing.reviews) < 40
    assert reviews.verdict_of(loop) == "rejected"
    assert after(loop, "", World(version=1), tasks=PLAN, ticked="a").turn_role == "work"


def test_a_plan_that_is_finished_without_the_reviewer_does_not_read_as_accepted():
    loop = after(new(tasks=PLAN, review=True), "", tasks=PLAN, ticked="a")
    loop = reviewed(loop, ACCEPT, tasks=PLAN, ticked="a").loop
    assert reviews.verdict_of(loop) == "accepted"
    loop = after(resuming.resume(loop, {"review": False}, 0), "", tasks=(A._replace(done=True), B), ticked="b")
    assert loop.state == "done"
    assert reviews.verdict_of(loop) is None
    assert "Review: no verdict on 1 of 2 finished tasks" in messages.ending(loop)


def test_a_task_that_landed_before_review_was_added_is_named_and_not_called_accepted():
    run = new(tasks=PLAN, review=True, parallel=2)
    for task in PLAN:
        run = parallel.with_landed(run, task, new())
    run = reviews.with_verdict(run, Review("key", ("b",), verdict="accepted"))
    landed = [task._replace(done=True) for task in PLAN]
    run = parallel.end_run(run, landed, World().prove(run, proof_of(run, "", landed, occasion="audit")), None)
    assert "Not reviewed, as they were finished without --review: a Add the flag." in messages.ending(run)
    assert reviews.verdict_of(run) is None


def test_a_last_tick_that_stood_beside_a_failing_check_is_reviewed_later():
    loop = after(new(tasks=(A,), review=True, verify=["t"]), "", World(present=1, old=1), tasks=(A,), ticked="a")
    assert loop.turn_role == "work"
    fixed = step(loop, "", World(present=0, old=1), tasks=(A._replace(done=True),))
    assert fixed.decision.role == "review"
    assert "It is in --help" in fixed.decision.prompt


def test_a_rejection_is_final_even_if_the_commit_goes_through():
    world = World(commits=[Commit()])
    loop = reviewed(after(new(review=True, commit=True), DONE, world), REJECT, world).loop
    assert world.kinds().count("commit") == 1
    assert loop.state == "running"


def test_a_changed_expectation_that_the_reviewer_accepts_needs_no_approval():
    loop = after(new(review=True, verify=["t"]), DONE, with_expectation())
    asked = step(loop, "The task changes x.", with_expectation())
    assert "has changed what they expect: x" in asked.decision.prompt
    assert "The task changes x." not in asked.decision.prompt
    loop = reviewed(asked.loop, ACCEPT, with_expectation()).loop
    assert loop.state == "done"
    assert 'Changed expectation: x\n  The agent\'s reason: "The task changes x."' in loop.detail


def test_an_approval_does_not_finish_work_that_has_had_no_review():
    loop = new(review=True, verify=["t"])
    for _ in range(2):
        loop = after(loop, DONE, World(old_tests=1))
    assert loop.state == "blocked"
    assert finishing.approve(loop, files_are_as_judged=True).state == "paused"


def test_the_audit_takes_the_workers_word_and_their_accepted_expectations():
    run = new(tasks=(A,), review=True, verify=["t"], parallel=2)
    worker = new(tasks=(A,), review=True, verify=["t"])._replace(parent="run")
    worker = worker._replace(plan=worker.plan._replace(focus="a"))
    for reply in (DONE, "The task changes x."):
        worker = after(worker, reply, with_expectation(), tasks=(A,))
    worker = reviewed(worker, ACCEPT, with_expectation(), tasks=(A,), tokens=7).loop
    run = parallel.with_landed(reviews.with_reviews_of(run, run.reviewing, worker.reviewing), A, worker)

    landed = (A._replace(done=True),)
    audit = with_expectation().prove(run, proof_of(run, "", landed, occasion="audit"))
    assert audit.done
    assert run.reviewing.tokens == 7
