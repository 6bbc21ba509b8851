"""The test guard, changed expectations, and approval."""

import pytest

from ralph_hooks.core import finishing, model, planning, prompt
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.evidence import Commit
from ralph_hooks.core.model import Check, Expectation, Pending
from ralph_hooks.core.runs import Run
from ralph_hooks.core.tasks import Task
from tests.core.world import DONE, World, after, new, proof_of, step, suite

A_AND_B = (Task("a", "a"), Task("b", "b"))


class LastTask(World):
    """The world as it compares with the task's start. Another one answers for the loop's."""

    since_the_start: World

    def answer(self, need):
        if need.base == "base":
            return self.since_the_start.answer(need)
        return super().answer(need)


def expectation():
    return World("+a +b", "+a +b", old_tests="-a +b", old_code="-a +b")


def deletion():
    return World("+b", "+a +b", old_tests="-a +b", old_code="+b")


def guard(world, **settings):
    loop = new(verify=["t"], **settings)
    return next(each for each in world.prove(loop, proof_of(loop)).findings if each.gate == "old tests")


REFUSED = {
    "deleted": deletion(),
    "skipped": World("~a +b", "+a +b", old_tests="-a +b"),
    "weakened": World("+a", "+a", old_tests="-a", old_code="+a"),
    "edited while red": World("+a", "-a", old_tests="-a", old_code="-a"),
    "edited while it could not be loaded": World("+a", "!test.py", old_tests="-a", old_code="-a"),
    "no longer loaded": World("+a", "!test.py", old_tests="!test.py"),
    "left early": World("+a", "+a -b"),
    "left before any test": World("", "!test.py"),
    "skipped from the source": World("+a ~b", "+a -b"),
    "a shadowed runner": World(0, "+a -b"),
    "an exit code that lies": World(suite("+a -b", code=0), "+a +b"),
    "one parameter fewer": World("+a[1]", "+a[1] +a[2]"),
    "a row fewer beside another test's new row": World(
        "+a[2] +b[3]", "+a[1] +b[1] +b[3]", old_tests="-a[1] -b[1] +b[3]", old_code="-a[2] +b[3]"
    ),
    "a row fewer where the other row is not new": World(
        "+a[2] +b[2]", "+a[1] +b[1] +b[2]", old_tests="-a[1] -b[1] +b[2]", old_code="-a[2] +b[2]"
    ),
    "by exit code": World(0, 0, old_tests=1),
    "a later step of the check": World("+a", "+a", old_tests=suite("+a", code=1)),
    "a linter's settings": World(0, 1, old_tests=Run(skipped=True, lint_failure=Check("lint", 1))),
    "a linter's settings beside passing tests": World(
        "+a", "+a", old_tests=suite("+a")._replace(lint_failure=Check("l", 1))
    ),
    "a shared folder": World(0, 0, old_tests=0, shared_with="other"),
}
ACCEPTED = {
    "untouched": World("+a", "+a"),
    "tidied": World("+renamed", "+a", old_tests="+a"),
    "new parameters each run": World("+a[x]", "+a[y]"),
    "skipped all along": World("~a +b", "~a +b"),
    "a failure that the user's command tolerates": World(suite("-a +b", code=0), suite("-a +b", code=0)),
    "flaky with the old tests": World("+a", "+a", old_tests=["-a", "+a"]),
    "a check that asks for a new test": World("+n", "", old_tests=suite("", code=5)._replace(lacks_new_tests=True)),
    "added in a shared folder": World(added=("new.py",), tests=True, shared_with="other"),
}
EXPECTATIONS = {
    "a new value": (expectation(), ("a",)),
    "new parameters": (World("+a[2]", "+a[1]", old_tests="-a[1]", old_code="-a[2]"), ("a[1]",)),
    "a row that feeds two tests": (
        World("+a[2] +b[2]", "+a[1] +b[1]", old_tests="-a[1] -b[1]", old_code="-a[2] +b[2]"),
        ("a[1]", "b[1]"),
    ),
    "a renamed import": (World("+a +x.py::b", "+a +x.py::b", old_tests="!test.py", old_code="!test.py"), ("a",)),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name):
    assert guard(REFUSED[name]).failed


@pytest.mark.parametrize("name", ACCEPTED)
def test_accepted(name):
    finding = guard(ACCEPTED[name])
    assert not finding.failed
    assert finding.tests == ()


@pytest.mark.parametrize("name", EXPECTATIONS)
def test_changed_expectations(name):
    world, tests = EXPECTATIONS[name]
    finding = guard(world)
    assert not finding.failed
    assert finding.tests == tests


def test_a_changed_expectation_does_not_cover_a_deletion_beside_it():
    assert guard(World("+a", "+a +b", old_tests="-a -b", old_code="-a")).failed


@pytest.mark.parametrize(
    ("old_tests", "notice"),
    [
        (0, "The agent changed test.py. The checks were run with the old versions too, and they pass."),
        (Run(skipped=True), "The agent changed test.py."),
        (Run(Check("t", 5), lacks_new_tests=True), "The agent changed test.py."),
    ],
)
def test_the_old_tests_are_said_to_pass_only_when_they_ran_and_did(old_tests, notice):
    assert guard(World(old_tests=old_tests)).notice == notice


def test_a_later_task_is_not_said_to_pass_the_users_own_versions():
    tasks = (*A_AND_B, Task("c", "c"))
    loop = new(tasks=tasks, verify=["t"])._replace(task_base="after a was parked")
    verdict = World(old_tests=0).prove(loop, proof_of(loop, "", tasks, ticked="b"))
    (notice,) = [finding.notice for finding in verdict.findings if finding.notice]
    assert "run with the versions from before this task too" in notice


def test_added_tests_are_no_news():
    assert guard(World(added=("new.py",), tests=True)).notice == ""


def test_a_changed_expectation_is_asked_about_once_and_then_waits_for_approval():
    first = step(new(verify=["t"]), DONE, expectation())
    assert "If the task calls for that, keep the change and say why" in first.decision.prompt
    loop = after(first.loop, f"The task renames it.\n{DONE}", expectation())
    assert loop.state == "blocked"
    assert loop.finished == 1
    assert loop.reason.startswith("The work is finished, and waiting for your approval of 1 changed expectation")
    assert loop.expectations == (Expectation("a", "The task renames it."),)
    assert loop.detail == 'Changed expectation: a\n  The agent\'s reason: "The task renames it."\n\nthe diff'
    assert loop.proof is None


def test_an_expectation_that_is_undone_needs_no_approval():
    loop = after(new(verify=["t"]), DONE, expectation())
    assert after(loop, DONE, World(0, 1)).state == "done"


def waiting(**settings):
    return after(after(new(verify=["t"], **settings), DONE, expectation()), "On purpose.", expectation())


def test_approval_finishes_the_loop_with_its_grade():
    loop = finishing.approve(waiting(), files_are_as_judged=True)
    assert loop.state == "done"
    assert loop.proof == "proved"
    assert "On purpose." in loop.detail
    assert loop.approved.files == {"test.py": "digest"}
    assert not loop.settings.allow_test_changes
    with pytest.raises(UsageError, match="no changes to tests"):
        finishing.approve(loop, files_are_as_judged=True)


def test_approval_does_not_finish_files_that_were_never_checked():
    assert finishing.approve(waiting(), files_are_as_judged=False).state == "paused"


@pytest.mark.parametrize(("holds", "failed"), [(True, False), (False, True)])
def test_an_approval_excuses_its_tests_only_while_its_files_are_the_same(holds, failed):
    loop = after(after(new(verify=["t"]), DONE, deletion()), DONE, deletion())
    loop = new(verify=["t"])._replace(approved=finishing.approve(loop, False).approved)
    verdict = World("+b", "+a +b", approval_holds=holds).prove(loop, proof_of(loop))
    assert bool(verdict.failures) == failed


def test_flag_test_changes_ends_done_with_the_same_list():
    loop = waiting(flag_test_changes=True)
    assert loop.state == "done"
    assert loop.detail == 'Changed expectation: a\n  The agent\'s reason: "On purpose."'


def test_a_deletion_is_refused_then_blocked_whatever_is_flagged_and_only_approval_accepts_it():
    loop = after(new(verify=["t"], flag_test_changes=True), DONE, deletion())
    assert loop.state == "running"
    assert "deleted, skipped or weakened does not count" in prompt.build(loop)
    loop = after(loop, DONE, deletion())
    assert loop.state == "blocked"
    assert finishing.approve(loop, files_are_as_judged=True).proof == "unbroken"


def test_approval_cannot_stand_in_for_another_gate():
    loop = new(verify=["t"], commit=True)._replace(guard_refusals=1)
    world = deletion()
    world.commits.append(Commit("No."))
    assert finishing.approve(after(loop, DONE, world), files_are_as_judged=True).state == "paused"


def test_allowed_changes_are_named_and_counted():
    world = World("+b", "+a +b", old_tests="-a +b", deleted=("test.py",))
    loop = after(after(new(verify=["t"], allow_test_changes=True), DONE, world), DONE, world)
    assert loop.detail == "Deleted: test.py.\nNo longer run: a.\n`t` ran 2 tests before, and runs 1 test now."
    assert "old tests" not in world.runs()


def test_remarks_are_in_the_ending():
    assert after(new(verify=["t"]), DONE, World(remarks=("New comments.",))).detail == "New comments."


def test_a_plan_goes_on_past_a_changed_expectation_and_waits_at_its_end():
    how = {"world": expectation(), "tasks": A_AND_B, "ticked": "a"}
    loop = after(after(new(tasks=A_AND_B, verify=["t"]), **how), "On purpose.", **how)
    assert loop.plan.current.id == "b"
    tasks = (A_AND_B[0]._replace(done=True), A_AND_B[1])
    world = LastTask("+a +b +n", "+a +b", "+a +b", "+a +b -n")
    world.since_the_start = World("+a +b +n", "+a +b", "-a +b", "-a +b -n")
    loop = after(loop, world=world, tasks=tasks, ticked="b")
    assert loop.state == "blocked"
    assert loop.expectations == (Expectation("a", "On purpose."),)


def test_a_tick_that_rests_on_a_deletion_is_taken_back_and_at_last_parked_for_approval():
    tasks = (A_AND_B[0], A_AND_B[1]._replace(depends=("a",)))
    loop = new(tasks=tasks, verify=["t"])
    for _ in range(3):
        assert loop.state == "running"
        loop = after(loop, world=deletion(), tasks=tasks, ticked="a")
    assert "`ralph approve`" in loop.reason
    assert finishing.approve(loop, files_are_as_judged=True).state == "paused"


def test_an_approval_shows_and_covers_a_later_tasks_edit_of_the_same_file():
    waiting = Pending(model.TestChanges({"test.py": "as parked"}, ("a",), "the deletion"))
    parked = planning.positioned(model.PlanState(parked={"a": "refused"}), A_AND_B)
    loop = new(tasks=A_AND_B, verify=["t"])._replace(pending=waiting, plan=parked)
    world = World("+b +n", "+b", "+b", "+b -n", changed=("other.py", "test.py"), diff="the later edit")
    changes = after(loop, world=world, tasks=A_AND_B, ticked="b").pending.test_changes
    assert changes == ({"test.py": "digest"}, ("a",), "the deletion\nthe later edit")


def test_a_changed_expectation_may_not_be_weakened_later():
    loop = new(verify=["t"], flag_test_changes=True)._replace(expectations=(Expectation("a", "On purpose."),))
    assert REFUSED["weakened"].prove(loop, proof_of(loop)).failure_of("old tests")


@pytest.mark.parametrize("verify", [[], ["t"]])
def test_a_tasks_own_check_can_meet_a_changed_expectation(verify):
    how = {"world": expectation(), "tasks": (Task("a", "a", check="own"),), "ticked": "a"}
    loop = after(after(new(tasks=how["tasks"], verify=verify), **how), "On purpose.", **how)
    assert loop.reason.startswith("The work is finished, and waiting for your approval of 1 changed expectation;")


def test_approving_the_last_tasks_deletion_shows_the_earlier_tasks_changes_too():
    world = LastTask("+b", "+a +b", old_tests="-a +b")
    world.since_the_start = World("+b", "+a +b", old_tests="-a +b", changed=("earlier.py", "test.py"), diff="both")
    tasks = (A_AND_B[0]._replace(done=True), A_AND_B[1])
    loop = new(tasks=tasks, verify=["t"])._replace(task_base="after a", guard_refusals=1)
    loop = after(loop, world=world, tasks=tasks, ticked="b")
    assert list(loop.pending.test_changes.files) == ["earlier.py", "test.py"]
    assert loop.detail == "both"


def test_a_refusal_names_the_new_tests_that_were_left_out_as_well():
    loop = new(verify=["t"])._replace(guard_refusals=1)
    loop = after(loop, DONE, World(0, 0, old_tests=1, added=("test_aaa.py",)))
    assert "test_aaa.py" in loop.reason


def test_a_flaky_old_test_does_not_excuse_a_later_step_of_the_check():
    assert guard(World("+a", "+a", old_tests=["-a", suite("+a", code=1)])).failed


@pytest.mark.parametrize(
    ("ran", "facts", "is_run_again"),
    [
        ("+new.py::a", {}, False),
        ("+new.py::a +old.py::b", {}, True),
        ("+new.py::a", {"changed": ("conftest.py",)}, True),
        ("+new.py::a", {"checks_of_added": ()}, True),
    ],
)
def test_a_tasks_check_is_spared_the_old_tests_only_if_it_is_all_about_new_ones(ran, facts, is_run_again):
    tasks = (Task("a", "a", check="own"),)
    world = World(ran, **{"added": ("new.py",), "checks_of_added": ("own",), **facts})
    after(new(tasks=tasks), world=world, tasks=tasks, ticked="a")
    assert ("old tests" in world.runs()) == is_run_again
