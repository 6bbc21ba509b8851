"""The checks, judged test by test."""

import pytest

from ralph_hooks.core import messages, prompt, runs
from ralph_hooks.core.model import Check
from ralph_hooks.core.tasks import Task
from tests.core.world import DONE, World, after, begun, new, proof_of, suite

A_AND_B = (Task("a", "a"), Task("b", "b"))
X_PASSED = runs.TestRecord(green={"t": ("x",)})


def test_the_start_line_and_the_prompt_name_what_already_fails():
    loop = begun(new(verify=["t"]), World("+x -old"))
    assert messages.started(loop).endswith("Already failing: old.")
    assert "These tests failed before the loop began: old." in prompt.build(loop)


def test_the_start_line_escapes_a_checks_own_quotes():
    assert r'--verify "pytest -k \"a or b\""' in messages.started(new(verify=['pytest -k "a or b"']))


@pytest.mark.parametrize(
    ("now", "stands"),
    [("+x -old", True), ("+x -old -new", True), ("-x -old", False), ("!test.py", False), (suite("", code=1), False)],
)
def test_a_tick_is_judged_test_by_test_beside_an_old_failure(now, stands):
    loop = new(tasks=A_AND_B, verify=["t"])._replace(sent_back=("proof",))
    loop = after(loop, world=World(now, "+x -old"), tasks=A_AND_B, ticked="a", record=X_PASSED)
    assert loop.plan.done == int(stands)


@pytest.mark.parametrize(("now", "repairs"), [("+x -old", 0), ("-x -old", 1)])
def test_strict_judges_test_by_test_beside_an_old_failure(now, repairs):
    assert after(new(verify=["t"], strict=True), world=World(now), record=X_PASSED).repairs == repairs


@pytest.mark.parametrize(
    ("now", "allowed", "done"),
    [
        ("+x -old", True, True),
        ("+x -old", False, False),
        ("-x -old", True, False),
        ("+x -old -new", True, False),
        ("+x -old !new.py", True, False),
        (suite("+x -old", code=2), True, False),
        (1, True, False),
    ],
)
def test_only_known_failures_may_stay_and_only_if_allowed(now, allowed, done):
    loop = new(verify=["t"], allow_known_failures=allowed)
    assert World(now, "+x -old").prove(loop, proof_of(loop)).done == done


def test_the_ending_names_the_known_failures_that_stay():
    loop = after(new(verify=["t"], allow_known_failures=True), DONE, World("+x -old", "-x -old"))
    assert loop.detail == "These failed before the loop, and still do: old."


@pytest.mark.parametrize(("now", "is_offered"), [("+x -old", True), ("-x -old", False), (1, False)])
def test_a_stall_on_known_failures_offers_the_option(now, is_offered):
    loop = begun(new(verify=["t"], stall_after=1), World("+x -old"))
    loop = after(loop, DONE, World(now), novel=False)
    assert loop.state == "stalled"
    assert (
        "old; if that may stay so, carry on with `ralph resume --allow-known-failures`" in loop.reason
    ) == is_offered


def test_a_test_that_passes_when_run_again_is_flaky_and_not_blamed():
    loop = new(verify=["t"], strict=True)._replace(green=("t",))
    loop = after(loop, DONE, World(["-x +new", "+x +new"], "+x", old_code="+x -new"))
    assert loop.state == "done"
    assert "Flaky tests, which count neither for nor against the work: x." in loop.detail


def test_a_test_that_is_known_to_be_flaky_is_not_blamed_even_twice_running():
    loop = new(verify=["t"])._replace(green=("t",), flaky=("x",))
    assert World("-x +y", "+x +y").prove(loop, proof_of(loop)).done
    assert not World("-x -y", "+x +y").prove(loop, proof_of(loop)).done


@pytest.mark.parametrize(
    ("loop", "result", "count"),
    [
        (new(verify=["t"]), "-x", 2),
        (new(verify=["t"]), 1, 1),
        (new(verify=["t"])._replace(failing_at_start=("x",)), "-x", 1),
    ],
)
def test_only_a_tests_new_failure_is_run_again(loop, result, count):
    world = World(result)
    after(loop, DONE, world)
    assert len(world.runs()) == count


def test_feedback_leads_with_the_failing_tests():
    text = prompt.build(after(new(verify=["t"]), DONE, World("-x")))
    assert "`t` fails with exit code 1, in x.\n````\nx\nx went wrong\n````" in text


@pytest.mark.parametrize(
    ("said", "changed", "count"), [("Working.", False, 0), ("Working.", True, 1), (DONE, False, 1)]
)
def test_the_checks_run_after_a_change_or_a_claim(said, changed, count):
    loop = new(verify=["t"])._replace(checks=(Check("t", 1),))
    world = World(1)
    verdict = world.prove(loop, proof_of(loop, said, files_changed=changed))
    assert len(world.runs()) == count
    assert verdict.checks == (Check("t", 1),)


@pytest.mark.parametrize(("green", "failed"), [((), False), (("t",), True)])
def test_one_task_of_a_parallel_run_must_only_break_nothing(green, failed):
    worker = new(verify=["t"])._replace(parent="lead", green=green)
    lead = new(verify=["t"], parallel=2)._replace(green=green)
    assert bool(World(1).prove(worker, proof_of(worker)).failures) == failed
    assert bool(World(1).prove(lead, proof_of(lead, "", occasion="landing")).failures) == failed
    assert World(1).prove(lead, proof_of(lead, occasion="audit")).failures


def test_a_flaky_test_does_not_excuse_a_later_step_of_the_check():
    loop = new(verify=["t"])
    assert World(["-x", suite("+x", code=1)], "+x").prove(loop, proof_of(loop)).failures


def test_two_flaky_tests_that_take_turns_are_excused():
    loop = new(verify=["t"])
    assert World(["-x +y", "+x -y"], "+x +y").prove(loop, proof_of(loop)).done


@pytest.mark.parametrize(("again", "done"), [("-x", False), ("+x +y", True)])
def test_a_flaky_failure_does_not_excuse_the_tests_that_it_kept_from_running(again, done):
    loop = new(verify=["t"])._replace(green=("t",), flaky=("x",))
    record = runs.TestRecord(green={"t": ("x", "y")})
    verdict = World(["-x", again], "+x +y").prove(loop, proof_of(loop, record=record))
    assert verdict.done == done
    assert not verdict.breakages


def test_a_test_that_was_fixed_in_the_loop_is_run_again_before_it_is_blamed():
    loop = new(verify=["t"])._replace(failing_at_start=("x",))
    assert not World(["-x", "+x"]).prove(loop, proof_of(loop, record=X_PASSED)).failures


def test_a_known_failure_does_not_excuse_tests_that_have_vanished():
    loop = new(verify=["t"], allow_known_failures=True)
    assert World("+x -old", "+x +y -old").prove(loop, proof_of(loop)).failure_of("old tests")


def test_a_stall_does_not_vouch_for_failures_whose_names_it_lacks():
    old = " ".join(f"-old{number}" for number in range(10))
    loop = begun(new(verify=["t"], stall_after=1), World(old))
    loop = after(loop, DONE, World(f"{old} -new"), novel=False)
    assert "At least 10 of the 11 tests that fail did so before the loop too" in loop.reason
