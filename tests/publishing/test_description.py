from ralph_hooks.core.model import Ending, Event, Expectation, Pending, PlanState
from ralph_hooks.publishing import description
from tests.views import loops


def test_changed_expectations_are_listed_whether_or_not_the_work_is_finished(store, project):
    changed = (Expectation("test_rate", "The law changed"),)
    loop = loops.add(store, project, state="exhausted", reason="Out of time.", expectations=changed)
    assert "The law changed" in description.describe(store, [loop]).body


def test_work_that_awaits_approval_is_a_draft(store, project):
    pending = Pending(grade="proved", notes="Changed expectation: test_rate")
    loop = loops.add(store, project, state="blocked", ending=Ending("Finished"), reason="Finished.", pending=pending)
    text = description.describe(store, [loop])
    assert text.is_draft
    assert text.body.startswith("**Awaiting approval:** Finished.\n\n## Changed tests")


def test_a_title_closes_no_issue_and_calls_nobody(store, project):
    loop = loops.add(store, project, task="Add tax, which closes #12 for @octocat")
    assert description.describe(store, [loop]).title == "Add tax, which closes (#12) for @\u2060octocat"


def test_an_issue_that_is_named_the_long_way_stays_text(store, project):
    loop = loops.add(store, project, task="Add tax. Closes GH-12")
    assert "Closes GH-&#8288;12" in description.describe(store, [loop]).body


def test_a_rollback_since_the_ending_is_not_hidden_behind_the_verdict(store, project):
    end = Event("end", "done")
    rollback = Event("rollback", "Rolled back to snapshot 0.")
    undone = description.describe(store, [loops.add(store, project, state="done", events=[end, rollback])])
    assert undone.is_draft
    assert "rolled back since" in undone.body

    redone = description.describe(store, [loops.add(store, project, "b2", state="done", events=[rollback, end])])
    assert not redone.is_draft
    assert "rolled back" not in redone.body


def test_work_that_the_plan_holds_but_no_task_covers_is_named(store, project):
    loop = loops.add(store, project, state="done", plan=PlanState(unread=("Not worked on: the Billing section.",)))
    assert "Not worked on: the Billing section." in description.describe(store, [loop]).body
