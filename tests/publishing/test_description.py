from ralph_hooks.core.model import Ending, Expectation, Pending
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
