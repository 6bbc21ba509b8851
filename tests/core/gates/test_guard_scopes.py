"""The guard over one task and over the whole loop, and the edges of what the checks excuse."""

import pytest

from ralph_hooks.core import finishing, parallel, runs
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Check, Expectation, Pending
from ralph_hooks.core.tasks import Task
from tests.core.world import DONE, World, after, new, proof_of, suite

TASKS = (Task("a", "a"), Task("b", "b"))


class LostInTheLastTask(World):
    """A test that an earlier task wrote has been weakened. The loop's own old tests pass."""

    def answer(self, need):
        if need.files == "old tests" and need.base == "task":
            return runs.Run(Check("t", 1))
        return super().answer(need)


@pytest.mark.parametrize(("allowed", "done"), [(False, False), (True, True)])
def test_the_last_task_may_not_weaken_an_earlier_tasks_test(allowed, done):
    loop = new(verify=["t"], allow_test_changes=allowed)._replace(task_base="task")
    assert LostInTheLastTask(old_tests=0).prove(loop, proof_of(loop)).done == done


def test_a_tick_is_guarded_test_by_test_while_the_check_is_red():
    loop = new(tasks=TASKS, verify=["t"])
    verdict = World("-x", "-x +y", old_tests="-x -y").prove(loop, proof_of(loop, "", TASKS, "a"))
    assert not verdict.ticks.stood


def test_a_worker_leaves_its_changed_expectation_to_the_run():
    worker = new(verify=["t"])._replace(parent="lead", sent_back=("expectations",))
    worker = after(worker, DONE, World("+a", "+a", "-a", "-a"))
    assert worker.state == "done"
    assert worker.expectations == (Expectation("a", ""),)


def test_an_expectation_that_no_longer_differs_from_the_start_is_not_listed():
    loop = new(verify=["t"])._replace(expectations=(Expectation("a", "Why"),))
    assert after(loop, DONE, World(0, 1)).expectations == ()


def test_a_known_expectation_stays_one_beside_a_new_one():
    loop = new(verify=["t"])._replace(expectations=(Expectation("a", "Why"),))
    assert World("+a +b", "+a +b", "-a -b", "-a -b").prove(loop, proof_of(loop)).awaits_approval


@pytest.mark.parametrize(("world", "cause"), [(World(old_tests=1), "only with"), (World("", "+a"), "not seen to pass")])
def test_the_second_refusal_names_its_cause(world, cause):
    assert cause in after(new(verify=["t"])._replace(guard_refusals=1), DONE, world).reason


@pytest.mark.parametrize("loop", [new()._replace(pending=Pending()), new()._replace(state="blocked")])
def test_only_a_stopped_loop_with_changes_can_be_approved(loop):
    with pytest.raises(UsageError):
        finishing.approve(loop, True)


def test_a_parked_workers_changes_can_be_approved_on_its_run_without_finishing_it():
    run = parallel.with_parked(new(parallel=2), TASKS[0], new()._replace(pending=Pending(grade="proved")), "Why")
    assert run.pending == Pending()


@pytest.mark.parametrize("result", [suite("-x", code=None)._replace(check=Check("t", None)), "-x !file.py"])
def test_a_flaky_test_excuses_neither_a_timeout_nor_a_load_error(result):
    loop = new(verify=["t"])._replace(flaky=("x",))
    assert World(result).prove(loop, proof_of(loop)).failure_of("checks")


@pytest.mark.parametrize(
    ("now", "breaks"), [("-old", False), ("+x !other.py", False), ("-old !file.py", True), (1, False)]
)
def test_a_test_that_is_not_reached_is_broken_only_by_a_crash(now, breaks):
    loop = new(verify=["t"])
    verdict = World(now).prove(loop, proof_of(loop, record=runs.TestRecord(green={"t": ("x",)})))
    assert bool(verdict.breakages) == breaks


@pytest.mark.parametrize(("occasion", "strict", "count"), [("turn", False, 1), ("turn", True, 2), ("start", False, 2)])
def test_a_failure_is_confirmed_wherever_something_rests_on_it(occasion, strict, count):
    loop = new(verify=["t"], strict=strict)
    world = World("-x")
    world.prove(loop, proof_of(loop, "Working.", occasion=occasion))
    assert len(world.runs()) == count


def test_a_check_that_is_still_red_proves_nothing_by_itself():
    loop = new(tasks=TASKS, verify=["t"])._replace(sent_back=("proof",))
    world = World(suite("+x", code=1), suite("+x", code=1))
    assert after(loop, world=world, tasks=TASKS, ticked="a").plan.grades == {"a": "unbroken"}


def test_the_old_code_is_run_again_where_it_failed_before():
    record = runs.TestRecord(runs.Baseline("base", {"t": suite("-a")}))
    assert after(new(verify=["t"]), DONE, World("+a", "-a"), record=record).proof == "proved"


def test_an_expectation_first_seen_beside_a_refusal_is_asked_about_later():
    loop = after(new(verify=["t"]), DONE, World("+a", "+a +b", old_tests="-a -b", old_code="-a"))
    assert after(loop, DONE, World("+a +b", "+a +b", "-a +b", "-a +b")).sent_back == ("expectations",)


def test_strict_asks_for_no_repair_of_a_flaky_failure_when_nothing_has_changed():
    loop = new(verify=["t"], strict=True)._replace(green=("t",), flaky=("x",), checks=(suite("-x").check,))
    assert not World("-x").prove(loop, proof_of(loop, "Working.", files_changed=False)).send_back
