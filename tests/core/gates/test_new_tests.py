"""The proof, and the grade that follows from it."""

import pytest

from ralph_hooks.core import prompt, runs
from ralph_hooks.core.model import Check, Fault
from ralph_hooks.core.runs import Run
from ralph_hooks.core.tasks import Task
from tests.core.world import DONE, World, after, new, step, suite

A_AND_B = (Task("a", "a"), Task("b", "b"))


def settled(loop, world, **how):
    """Claim done, and answer any send-back in words."""
    loop = after(loop, DONE, world, **how)
    return after(loop, "No test applies.", world, **how) if loop.turn_role == "send-back" else loop


@pytest.mark.parametrize(
    ("world", "grade", "proved_by"),
    [
        (World("+a +new", "+a", old_code="+a -new"), "proved", ("new",)),
        (World("+a", "-a"), "proved", ("a",)),
        (World(0, 1), "proved", ("`t`",)),
        (World("+a +new.py::n", "+a", old_code="!new.py"), "proved", ("new.py::n",)),
        (World("+a", "+a", old_code=suite("+a", code=1)), "proved", ("`t`",)),
        (World("+a", "+a"), "unbroken", ()),
        (World(0, 0), "unbroken", ()),
        (World("+a +empty", "+a", old_code="+a +empty"), "unbroken", ()),
        (World("+a ~new", "+a", old_code="+a -new"), "unbroken", ()),
        (World("+a ~new.py::n", "+a", old_code="!new.py"), "unbroken", ()),
        (World("+a +new", "+a", old_code=["+a -new", "+a +new"]), "unbroken", ()),
        (World(0, 0, old_code=[1, 0]), "unbroken", ()),
        (World(0, 0, old_code=Check("t", None)), "unbroken", ()),
        (World(0, 0, old_code=Run(skipped=True)), "unbroken", ()),
        (World(0, 1, code=False, tests=True), "unbroken", ()),
        (World(0, 1, shared_with="other"), "unbroken", ()),
        (World(0, 1, code=False), "claimed", ()),
        (World("", 1), "claimed", ()),
        (World("~a", 1), "claimed", ()),
    ],
)
def test_the_grade_is_what_the_evidence_gives(world, grade, proved_by):
    loop = settled(new(verify=["t"]), world)
    assert loop.state == "done"
    assert loop.proof == grade
    assert loop.proved_by == proved_by
    assert loop.verified == (grade != "claimed")


@pytest.mark.parametrize(
    ("checks", "world", "sentence"),
    [
        (["t"], World("+a", "-a"), "Proved: a fails on the old code and passes now;"),
        (["t"], World("+a +b", "-a -b"), "Proved: a, b fail on the old code and pass now;"),
        (
            ["t"],
            World("+a", "+a"),
            "Nothing broke: the checks pass, but no test or check tells the new code from the old;",
        ),
        (["t"], World(0, 1), "Proved: `t` fails on the old code and passes now (by exit code only,"),
        (["t"], World(code=False), "Only claimed: the agent says that it is done, but no file has changed;"),
        ([], World(), "Only claimed: the agent says that it is done, but there is no check;"),
    ],
)
def test_the_ending_leads_with_the_grade(checks, world, sentence):
    assert settled(new(verify=checks), world).reason.startswith(sentence)


def test_without_snapshots_nothing_is_proved():
    assert settled(new(verify=["t"])._replace(base=""), World(0, 1)).proof == "unbroken"


def test_a_test_that_is_known_to_be_flaky_is_no_proof():
    assert settled(new(verify=["t"])._replace(flaky=("a",)), World("+a", "-a")).proof == "unbroken"


def test_only_the_new_tests_of_a_file_that_cannot_be_loaded_are_named():
    record = runs.TestRecord(runs.Baseline("base", {"t": suite("+a")}))
    assert settled(new(verify=["t"]), World("+a +n", old_code="!test.py"), record=record).proved_by == ("n",)


@pytest.mark.parametrize(
    ("checks", "world", "is_sent_back"),
    [
        (["t"], World("+a", "+a"), True),
        (["t"], World(code=False), True),
        (["t"], World(0, 0), False),
        (["t"], World("+a", "-a"), False),
        ([], World(code=False), False),
    ],
)
def test_the_agent_is_asked_for_a_test_where_one_could_help(checks, world, is_sent_back):
    assert (after(new(verify=checks), DONE, world).turn_role == "send-back") == is_sent_back


def test_a_send_back_keeps_the_context_uses_no_iteration_and_comes_once():
    world = World("+a", "+a")
    first = step(new(verify=["t"], max_iterations=1), DONE, world)
    assert first.decision.context == "kept"
    assert "add a test that fails on the old code" in first.decision.prompt
    assert first.loop.finished == 0
    loop = after(first.loop, "It is only a refactoring.", world)
    assert loop.state == "done"
    assert loop.finished == 1


@pytest.mark.parametrize(
    "turn", [{"reply": "<blocked>No.</blocked>"}, {"reply": "", "fault": Fault("timeout", "Late")}]
)
def test_a_claim_does_not_outlive_a_send_back_that_goes_wrong(turn):
    world = World("+a", "+a")
    assert after(after(new(verify=["t"]), DONE, world), world=world, **turn).state != "done"


@pytest.mark.parametrize(("tokens", "state"), [(99, "running"), (100, "done")])
def test_there_is_no_send_back_without_budget_for_it(tokens, state):
    assert after(new(verify=["t"], max_tokens=100), DONE, World("+a", "+a"), tokens=tokens).state == state


def test_require_proof_refuses_until_there_is_one():
    loop = settled(new(verify=["t"], require_proof=True), World(0, 0))
    assert loop.state == "running"
    assert "claim of done was refused: --require-proof is given" in prompt.build(loop)
    assert after(loop, DONE, World(0, 1)).proof == "proved"


def test_require_proof_takes_back_a_tick():
    loop = settled(new(tasks=A_AND_B, verify=["t"], require_proof=True), World(), tasks=A_AND_B, ticked="a")
    assert loop.plan.current.id == "a"
    assert loop.plan.refusals == {"a": 1}


def test_a_claim_takes_two_more_runs_and_one_to_confirm_each_failure():
    world = World("+a +new", "+a", old_tests="+a", old_code="+a -new")
    after(new(verify=["t"]), DONE, world)
    assert world.runs() == ["present", "old code", "old code", "old tests"]


def test_an_iteration_with_no_claim_takes_no_more_runs():
    world = World("-a", "+a", old_tests="+a")
    after(new(verify=["t"]), "Working.", world)
    assert world.runs() == ["present"]


def test_the_old_code_is_not_run_again_when_it_passed_these_very_tests():
    world = World("+a")
    after(new(verify=["t"]), DONE, world, record=runs.TestRecord(runs.Baseline("base", {"t": suite("+a")})))
    assert world.runs() == ["present"]


def test_each_task_is_proved_against_its_own_start_and_the_plan_has_the_lowest_grade():
    loop = after(new(tasks=A_AND_B, verify=["t"]), world=World(0, 1), tasks=A_AND_B, ticked="a")
    world = World(0, 0)
    loop = after(loop, world=world, tasks=(A_AND_B[0]._replace(done=True), A_AND_B[1]), ticked="b")
    assert [need.base for need in world.asked if need.files == "old code"] == ["after 1"]
    assert loop.plan.grades == {"a": "proved", "b": "unbroken"}
    assert loop.reason.startswith(
        "Nothing broke: of 2 tasks finished, 1 proved, 1 with nothing broken (the proof: `t`)"
    )


def test_one_test_does_not_prove_every_box_ticked_with_it():
    loop = after(new(tasks=A_AND_B, verify=["t"]), world=World(0, 1), tasks=A_AND_B, ticked="ab")
    assert loop.plan.grades == {"a": "proved", "b": "unbroken"}


@pytest.mark.parametrize(("before", "grade"), [(1, "proved"), (0, "unbroken")])
def test_a_tasks_own_check_proves_it_only_if_it_failed_before(before, grade):
    tasks = (Task("a", "a"), Task("b", "b", check="own"))
    loop = after(new(tasks=tasks), world=World(0, before), tasks=tasks, ticked="ab")
    assert loop.plan.grades == {"a": "claimed", "b": grade}


def test_a_parent_has_no_grade_of_its_own():
    tasks = (Task("a", "a", parent="b"), Task("b", "b", depends=("a",)))
    loop = after(new(tasks=tasks, verify=["t"]), world=World(0, 1), tasks=tasks, ticked="ab")
    assert loop.plan.grades == {"a": "proved"}
    assert loop.proof == "proved"


def test_a_test_proves_a_task_while_others_still_fail():
    loop = after(new(tasks=A_AND_B, verify=["t"]), world=World("+x -y", "-x -y"), tasks=A_AND_B, ticked="a")
    assert loop.plan.grades == {"a": "proved"}


@pytest.mark.parametrize(
    ("later", "grade"),
    [(World("+a", "+a", code=False), "claimed"), (World("+a", "+a"), "unbroken"), (World("+a +n", "+a"), "proved")],
)
def test_a_task_is_proved_only_while_its_proof_is_there(later, grade):
    tasks = A_AND_B[:1]
    with_a_deletion = World("+n", "+a", old_tests="-a", old_code="-n")
    loop = after(new(tasks=tasks, verify=["t"]), world=with_a_deletion, tasks=tasks, ticked="a")
    assert loop.state == "running"
    assert settled(loop, later, tasks=(tasks[0]._replace(done=True),)).proof == grade
