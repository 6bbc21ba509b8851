"""What rules.decide makes of a finished iteration: its result, its counts, and what the agent and the user are told."""

import pytest

from ralph_hooks.core import prompt, rules
from ralph_hooks.core.evidence import Commit
from ralph_hooks.core.model import Breaker, Check, Fault
from ralph_hooks.core.tasks import Task
from tests.core.world import DONE, World, after, begun, new, proof_of, step

CRASH = Fault("error", "Crash")
TIMEOUT = Fault("timeout", "Late")
STATUS = "---RALPH_STATUS---\n{}\n---END_RALPH_STATUS---"
TESTING = STATUS.format("WORK_TYPE: TESTING")
TASKS = (Task("a", "a"), Task("b", "b"), Task("c", "c"))
A_IS_DONE = (TASKS[0]._replace(done=True), *TASKS[1:])
BROKE_IT = new(verify=["t"], strict=True)._replace(green=("t",))
EXPECTATION = {"present": "+a", "old": "+a", "old_tests": "-a", "old_code": "-a"}


def texts(done):
    return [event.text for event in done.events]


@pytest.mark.parametrize(
    ("loop", "turn", "result"),
    [
        (new(), {"reply": DONE}, "done"),
        (new(verify=["t"]), {"reply": DONE, "world": World(1)}, "claim refused"),
        (
            new(verify=["t"])._replace(sent_back=("expectations",)),
            {"reply": DONE, "world": World(**EXPECTATION)},
            "blocked",
        ),
        (BROKE_IT._replace(repairs=3), {"reply": DONE, "world": World(1)}, "reverted"),
        (new(), {"reply": "<blocked>Why</blocked>"}, "blocked"),
        (new(), {"fault": TIMEOUT}, "timed out"),
        (new(), {"fault": CRASH}, "agent failed"),
        (new(), {}, "progress"),
        (new(), {"novel": False}, "no progress"),
    ],
)
def test_the_result(loop, turn, result):
    assert step(loop, **turn).result == result


def test_an_iterations_own_counts_start_afresh():
    worn = new()._replace(repairs=1, extra_turns=2, long_waits=3, sent_back=("proof",), claim_stands=True)
    loop = after(worn, tokens=5, cost_usd=0.5, now=7, fault=TIMEOUT)
    assert loop.booked == (7, 5, 0.5)
    assert loop.repairs == loop.extra_turns == loop.long_waits == 0
    assert loop.sent_back == ()
    assert not loop.claim_stands


def test_a_turn_that_comes_after_the_end_only_adds_its_spending():
    loop = after(new()._replace(state="cancelled"), DONE, tokens=5)
    assert loop == new()._replace(state="cancelled", tokens=5)


def test_a_repair_is_part_of_the_iteration_and_carries_no_claim():
    repair = step(BROKE_IT, DONE, World(1))
    assert repair.events[0].iteration == 1
    assert "attempt 1 of 3" in repair.decision.prompt
    assert after(repair.loop, "Repaired.", World(0)).state == "running"


def test_without_strict_nothing_is_repaired():
    assert after(new(verify=["t"])._replace(green=("t",)), world=World(1)).finished == 1


def test_strict_does_not_revert_what_it_finds_at_a_resume():
    world = World(1)
    assert begun(BROKE_IT, world).turn_role == "work"
    assert world.kinds() == ["run"]


def test_a_reverted_iteration_says_why_and_is_not_judged_again_after_its_commit():
    world = World(1, commits=[Commit(rewrote_files=True)])
    loop = after(BROKE_IT._replace(repairs=3, settings=BROKE_IT.settings.updated(commit=True)), DONE, world)
    assert "reverted, because it broke a check: `t` fails" in prompt.build(loop)
    assert "refused" not in prompt.build(loop)
    assert "start over" not in world.kinds()


@pytest.mark.parametrize(("idle", "wake_at"), [(0, 101), (1, 102), (3, 108)])
def test_a_crash_without_progress_backs_off(idle, wake_at):
    crashed = step(new(stall_after=0)._replace(breaker=Breaker(idle=idle)), novel=False, now=100, fault=CRASH)
    assert crashed.loop.wake_at == wake_at
    assert texts(crashed) == []


@pytest.mark.parametrize(
    ("fault", "novel", "told"), [(CRASH, True, ["The agent failed (Crash)."]), (TIMEOUT, False, [])]
)
def test_other_faults_do_not_wait(fault, novel, told):
    done = step(new(), novel=novel, fault=fault)
    assert done.loop.state == "running"
    assert texts(done) == told
    assert f"cut short: {fault.text}" in prompt.build(done.loop)


def test_a_stall_names_the_agents_error():
    loop = after(new(stall_after=1), novel=False, fault=CRASH)
    assert loop.ending.cause == "No progress in 1 iteration (Crash)"
    assert loop.detail == "Crash"


def test_a_limit_comes_before_a_stall():
    assert after(new(stall_after=1, max_iterations=1), novel=False).state == "exhausted"


@pytest.mark.parametrize(
    ("loop", "turn", "repeats"),
    [
        (new(), {"fault": CRASH}, 1),
        (new(), {"fault": TIMEOUT}, 0),
        (new(), {"fault": TIMEOUT, "novel": False}, 1),
        (new(verify=["t"]), {"reply": DONE, "world": World(1)}, 1),
        (new(verify=["t"], stall_after=0), {"reply": DONE, "world": World(1)}, 0),
        (new(verify=["t", "u"])._replace(checks=(Check("u", 1),)), {"reply": DONE, "world": World({"t": 1})}, 0),
        (new(verify=["t", "u"])._replace(checks=(Check("u", 0),)), {"reply": DONE, "world": World({"t": 1})}, 1),
        (new(tasks=TASKS), {"reply": DONE, "tasks": TASKS, "ticked": "a"}, 0),
        (new(tasks=TASKS, verify=["t"]), {"tasks": [t._replace(done=True) for t in TASKS], "world": World(1)}, 0),
    ],
)
def test_which_failures_count_towards_the_breaker(loop, turn, repeats):
    assert after(loop, **turn).breaker.repeats == repeats


@pytest.mark.parametrize(
    ("loop", "turn", "testing"),
    [
        (new(tasks=TASKS), {"reply": TESTING, "tasks": TASKS}, 2),
        (new(tasks=TASKS), {"tasks": TASKS}, 0),
        (new(tasks=TASKS), {"reply": TESTING, "tasks": TASKS, "ticked": "a"}, 0),
        (new(), {"reply": TESTING}, 0),
    ],
)
def test_which_iterations_count_as_only_testing(loop, turn, testing):
    assert after(loop._replace(breaker=Breaker(testing=1)), **turn).breaker.testing == testing


def test_zero_turns_off_the_limits_on_testing_denials_and_one_tasks_iterations():
    loop = new(tasks=TASKS, test_loop_limit=0, denial_limit=0, task_iterations=0)
    assert after(loop, TESTING, tasks=TASKS).breaker.idle == 0
    assert after(loop, tasks=TASKS, novel=False, denied=("npm",)).plan.current.id == "a"
    assert after(loop, tasks=TASKS, novel=False, denied=("npm",)).state == "running"


def test_one_denial_is_told_and_does_not_block():
    done = step(new(), novel=False, denied=("npm",))
    assert done.loop.state == "running"
    assert texts(done) == ["The agent was denied: npm."]


def test_only_the_guard_counts_towards_its_second_refusal():
    assert after(new(verify=["t"]), DONE, World(1)).guard_refusals == 0


def test_tests_that_cannot_be_checked_block_at_once():
    assert "shares the folder" in after(new(verify=["t"]), DONE, World(old_tests=0, shared_with="other")).reason


def test_a_host_is_offered_its_own_command_to_end_the_other_loop():
    loop = after(new("claude", verify=["t"]), DONE, World(old_tests=0, shared_with="other"))
    assert "`/ralph:cancel other`" in loop.reason


def test_a_flaky_test_is_told_once():
    world = World(["-x", "+x"])
    assert "Flaky, as they passed and failed on the same files: x." in texts(step(new(verify=["t"]), DONE, world))
    known = new(verify=["t"])._replace(flaky=("x",), sent_back=("proof",))
    assert not any("Flaky" in text for text in texts(step(known, DONE, world)))


@pytest.mark.parametrize(
    ("loop", "turn", "task_base"),
    [
        (new(tasks=TASKS), {"ticked": "a"}, "after 1"),
        (new(tasks=TASKS), {"reply": "<blocked>Why</blocked>"}, "after 1"),
        (new(tasks=TASKS), {}, ""),
        (new(tasks=TASKS, verify=["t"]), {"ticked": "abc", "world": World(1)}, "after 1"),
        (new(tasks=TASKS, verify=["t"]), {"ticked": "abc", "world": World(old_tests=1)}, ""),
    ],
)
def test_the_next_task_starts_from_the_files_as_they_are(loop, turn, task_base):
    assert after(loop, tasks=TASKS, **turn).task_base == task_base


def test_a_task_that_is_never_ticked_is_parked_exactly_at_the_limit():
    loop = after(begun(new(tasks=TASKS, task_iterations=2), World(), TASKS), tasks=TASKS, ticked="a")
    loop = after(loop, tasks=A_IS_DONE)
    assert loop.plan.parked == {}
    assert after(loop, tasks=A_IS_DONE, ticked="c").plan.parked == {}
    assert after(loop, tasks=A_IS_DONE, fault=CRASH).plan.parked == {}
    assert after(loop, tasks=A_IS_DONE).plan.parked == {"b": "it was not marked done in 2 iterations"}


def test_a_plan_that_waits_for_a_cancelled_task_is_blocked_at_the_start():
    tasks = (Task("a", "a", cancelled=True), Task("b", "b", depends=("a",)))
    assert "b must wait for a cancelled task" in begun(new(tasks=tasks), World(), tasks).reason


@pytest.mark.parametrize("later", [{"finished": 1}, {"epoch": 1}])
def test_what_fails_at_a_resume_did_not_fail_before_the_loop(later):
    assert begun(new(verify=["t"])._replace(**later), World("-x")).failing_at_start == ()


@pytest.mark.parametrize(
    ("loop", "turn", "told"),
    [
        (new(), {"reply": STATUS.format("EXIT_SIGNAL: true")}, ("You signalled exit",)),
        (
            new(tasks=TASKS),
            {"reply": STATUS.format("TESTS_STATUS: FAILING"), "tasks": TASKS, "ticked": "abc"},
            ("You reported",),
        ),
        (new(tasks=TASKS), {"reply": STATUS.format("TESTS_STATUS: FAILING"), "tasks": TASKS}, ()),
        (new(), {"reply": STATUS.format("TESTS_STATUS: FAILING")}, ()),
        (new(verify=["t"]), {"reply": STATUS.format("EXIT_SIGNAL: true"), "world": World(1)}, ("Your claim",)),
        (new(verify=["t"])._replace(green=("t",)), {"world": World(1)}, ()),
        (new(commit=True), {"world": World(commits=[Commit("No.")])}, ("The commit was refused",)),
    ],
)
def test_the_feedback(loop, turn, told):
    feedback = after(loop, **turn).feedback
    assert len(feedback) == len(told)
    assert all(text.startswith(start) for text, start in zip(feedback, told, strict=True))


def test_a_finished_plan_names_its_optional_tasks():
    tasks = (
        Task("a", "a"),
        Task("b", "b", optional=True),
        Task("c", "c", optional=True),
        Task("d", "d", cancelled=True),
    )
    assert after(new(tasks=tasks), tasks=tasks, ticked="ac").detail == "Optional tasks left undone: b."


def test_a_plan_with_nothing_open_says_so():
    tasks = [Task("a", "a", done=True)]
    loop = new(tasks=tasks)
    assert (
        "has no open task"
        in rules.begin(loop, World().prove(loop, proof_of(loop, "", tasks, occasion="start")), 0).loop.reason
    )
    assert "has no open task" not in after(new(tasks=TASKS[:1]), tasks=TASKS[:1], ticked="a").reason
