import itertools

import pytest

from ralph_hooks.core import attempts, limits, messages, prompt, resuming
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.evidence import Commit
from ralph_hooks.core.model import Check, Fault
from ralph_hooks.core.settings import Settings
from tests.core import world
from tests.core.world import DONE, World


def started(baseline="Found 45 errors", check=0, **settings):
    settings = {"minimize": "m", "verify": ["t"], "stall_after": 10, **settings}
    return world.begun(world.new(**settings), World(check).measuring(baseline))._replace(tree="base")


def tried(loop, value, reply="Removed the unused imports.", project=None, **facts):
    """Give the step after an attempt, with the snapshot that the engine would store."""
    step = world.step(loop, reply, (project or World()).measuring(value), **facts)
    return step._replace(loop=step.loop._replace(tree=step.loop.metric.tree))


def measures(project):
    return [(need.files, need.times) for need in project.asked if need.kind == "measure"]


def test_the_start_line_shows_the_value_and_its_line():
    assert 'The baseline is 45, the last number in "Found 45 errors"' in messages.started(started())


def test_a_gain_is_kept_after_one_run_of_a_steady_measure():
    project = World()
    step = tried(started(), 38, project=project)
    assert step.result == "kept"
    assert step.loop.metric.best == 38
    assert measures(project) == [("present", 1)]
    assert "revert" not in project.kinds()


@pytest.mark.parametrize(
    ("output", "why"),
    [
        (55, "55 is no better than 45"),
        (45, "45 is no better than 45"),
        ("All fine", "printed no number"),
        (Check("m", None, "3"), "took longer"),
        (Check("m", 127, "sh: 1: m: not found"), "could not be started"),
        (Check("m", 1, 'File "a.py", line 3\nKeyError'), "did not print its usual line"),
    ],
)
def test_anything_else_is_reverted(output, why):
    project = World()
    step = tried(started(), output, project=project)
    assert step.result == "reverted"
    assert "revert" in project.kinds()
    assert step.loop.metric.best == 45
    assert why in step.events[0].text


@pytest.mark.parametrize("output", ["Found 1 error", "1"])
def test_a_linter_may_fail_while_it_counts(output):
    assert tried(started(), Check("m", 1, output)).loop.metric.best == 1


PIPE = "mypy src | grep -c error:"
NO_MYPY = Check(PIPE, 1, "sh: 1: mypy: not found\n0\n")


def test_a_pipe_that_cannot_count_gives_no_baseline():
    loop = world.new(minimize=PIPE, target=0)
    verdict = World().measuring(NO_MYPY).prove(loop, world.proof_of(loop, "", occasion="start"))
    assert not verdict.done
    assert "mypy: not found" in verdict.failures[0].obstacle


@pytest.mark.parametrize(
    ("baseline", "outputs", "result"),
    [
        ("45", [NO_MYPY], "reverted"),
        ("warning: old config\n45", ["warning: old config\nINTERNAL ERROR\n0"], "reverted"),
        ("45", [Check(PIPE, 1, "0\n")], "done"),
        ("warning: old config\n45", ["warning: old config\n0"], "done"),
        ("45", ["Building src\n0", "0"], "done"),
    ],
)
def test_a_zero_from_a_pipe_counts_unless_a_new_message_keeps_coming_with_it(baseline, outputs, result):
    loop = started(baseline, minimize=PIPE, target=0)
    assert tried(loop, itertools.cycle(outputs).__next__).result == result


def test_maximize_turns_it_round():
    loop = started(minimize="", maximize="m")
    assert tried(loop, 50).result == "kept"
    assert tried(loop, 40).result == "reverted"


def test_a_noisy_attempt_that_starts_badly_costs_one_run():
    project = World()
    tried(started(itertools.cycle([99, 100, 101]).__next__), 104, project=project)
    assert measures(project) == [("present", 1)]


@pytest.mark.parametrize(
    "broken",
    [
        {"present": 1},
        {"old_tests": 1},
        {"present": "+a", "old": "+a", "old_tests": "-a", "old_code": "-a"},
        {"commits": [Commit("the hook says no")]},
    ],
    ids=["a check", "an old test", "an expectation", "the commit"],
)
def test_a_gain_that_breaks_something_is_reverted_even_at_the_target(broken):
    step = tried(started(target=0, commit=True), 0, DONE, World(**broken))
    assert step.result == "reverted"
    assert step.loop.state == "running"
    assert step.loop.metric.best == 45


def test_a_flaky_test_does_not_cost_a_gain():
    assert tried(started(check="+a"), 38, project=World(["-a", "+a"], old="+a")).result == "kept"


def test_strict_lets_the_agent_repair_first():
    loop = started(strict=True)
    for _ in range(3):
        loop = tried(loop, 1, project=World(1)).loop
        assert loop.turn_role == "send-back"
    assert tried(loop, 1, project=World(1)).loop.metric.attempts[0].snapshot == "s1"


def test_an_edit_to_the_ruler_is_not_measured_and_the_way_out_is_named():
    project = World().measuring(0, ruler_edits=["train.py"])
    step = world.step(started(), "Tuned it.", project)
    assert step.result == "reverted"
    assert "--protect '!train.py'" in step.events[0].text
    assert not measures(project)


def test_reaching_the_target_is_proved_without_a_promise():
    loop = tried(started(target=0), 0).loop
    assert loop.state == "done"
    assert loop.reason.startswith("Proved: `m` went from 45 to 0, which meets the target of 0;")


def test_a_promise_before_the_target_is_refused_but_its_gain_stays():
    step = tried(started(target=0), 3, DONE)
    assert step.loop.state == "running"
    assert step.loop.metric.best == 3
    assert "refused: the best value is 3, which misses the target of 0" in prompt.build(step.loop)


def test_at_the_target_the_checks_must_pass_and_fixing_them_is_kept():
    loop = tried(started(check=1, target=0), 0, project=World(1, old=1)).loop
    assert loop.state == "running"
    assert tried(loop, 0, project=World(0, old=1)).loop.proof == "proved"


@pytest.mark.parametrize(("check", "result"), [(1, "done"), (0, "reverted")])
def test_a_worse_value_within_the_target_is_kept_only_for_making_the_checks_pass(check, result):
    loop = started(check=check, target=10)._replace(tree="edited")
    assert world.step(loop, "Tried.", World(0, old=check).measuring(9, best=5)).result == result


def test_a_target_that_is_met_already_proves_nothing():
    loop = started(target=50)
    assert loop.state == "done"
    assert loop.proof == "claimed"


def test_without_a_target_a_promise_ends_nothing():
    assert tried(started(), 3, DONE).loop.state == "running"


@pytest.mark.parametrize(
    ("settings", "values", "state", "proof"),
    [
        ({"max_iterations": 2}, [40, 50], "done", "unbroken"),
        ({"max_iterations": 2, "verify": []}, [40, 50], "done", "claimed"),
        ({"max_iterations": 2}, [50, 50], "exhausted", None),
        ({"max_iterations": 2, "target": 0}, [40, 30], "exhausted", None),
        ({}, [40] + [50] * 9, "running", None),
        ({}, [40] + [50] * 10, "done", "unbroken"),
        ({}, [50] * 10, "stalled", None),
    ],
)
def test_how_it_runs_out(settings, values, state, proof):
    loop = started(**settings)
    for value in values:
        loop = tried(loop, value).loop
    assert loop.state == state
    assert loop.proof == proof


def test_it_is_not_done_while_a_check_fails():
    assert tried(started(check=1, max_iterations=1), 40, project=World(1, old=1)).loop.state == "exhausted"


def test_it_is_not_done_because_the_agent_keeps_failing():
    loop = tried(started(stall_after=1), 40).loop
    assert tried(loop, 40, fault=Fault("error", "No key")).loop.state == "stalled"


def test_a_budget_in_mid_turn_counts_as_running_out():
    loop = tried(started(max_tokens=10), 40).loop._replace(tokens=10)
    assert "The budget of 10 tokens is spent" in attempts.conclude(limits.cut_short(loop, loop, 0, "Stopped")).reason


def test_files_that_a_person_changed_are_measured_before_they_are_beaten():
    project = World().measuring(30, best=20)
    loop = world.after(started()._replace(tree="edited"), "Tried.", project)
    assert loop.metric.best == 20
    assert loop.metric.gains == 0


@pytest.mark.parametrize("settings", [{"max_iterations": 2}, {"target": 0}])
def test_no_old_value_stands_for_edited_files_that_cannot_be_measured(settings):
    loop = tried(started(**settings), 40).loop._replace(tree="edited")
    project = World().measuring(0, best="ImportError")
    loop = world.after(loop, "Tried.", project)
    assert "revert" in project.kinds()
    assert loop.state == "blocked"
    assert "`m` printed no number" in loop.reason
    assert loop.metric.tree != "after 2"  # so that a resume measures again


def test_the_prompt_has_a_bounded_table_of_attempts():
    loop = tried(started(target=0, stall_after=0), 38).loop
    assert "| 1 | kept 38 | 38 is better than 45 | Removed the unused imports |" in prompt.build(loop)
    for number in range(40):
        loop = tried(loop, 60, f"Tried the idea a|{number}. " + "x" * 5000).loop
    text = prompt.build(loop)
    assert "The best so far is 38" in text
    assert "the target of 0" in text
    assert r"| 41 | reverted 60 | 60 is no better than 38 | Tried the idea a\|39 |" in text
    assert text.count("| reverted") == attempts.MOST_REMEMBERED


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"target": 0}, "--target needs"),
        ({"minimize": "m", "maximize": "m"}, "not both"),
        ({"minimize": "m", "plan": "plan.md"}, "with a plan"),
        ({"maximize": "m", "parallel": 2}, "--parallel"),
        ({"minimize": "m", "review": True}, "--review"),
        ({"minimize": "m", "require_proof": True}, "Add --target"),
    ],
)
def test_settings_that_cannot_work(settings, complaint):
    with pytest.raises(UsageError, match=complaint):
        attempts.require_usable(Settings(settings))


def test_a_resume_cannot_add_a_target_to_a_loop_with_no_number():
    with pytest.raises(UsageError, match="--target needs"):
        resuming.resume(world.new()._replace(state="paused"), {"target": 1}, 0)
