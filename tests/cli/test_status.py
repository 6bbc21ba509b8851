from ralph_hooks.core.model import Event, Expectation, PlanState
from ralph_hooks.store import Store
from ralph_hooks.system import home
from tests.rig.scripted import SAY_DONE
from tests.views import loops


def test_the_ending_and_the_status_lead_with_the_grade(ralph):
    run = ralph("run", "Add tax. Use 20%.", "--verify", "test -f tax.py", "--agent-cmd", f"touch tax.py; {SAY_DONE}")
    assert "\n\nProved: test -f tax.py fails on the old code" in run.stdout.replace("`", "")
    summary, title, _ = ralph("status").stdout.splitlines()
    assert summary.split()[1:3] == ["Proved,", "done,"]
    assert title == "  Add tax"


def test_an_unfinished_plan_has_its_counts_and_changed_expectations(store, project, ralph):
    plan = PlanState(grades={"a": "proved", "b": "claimed", "c": "proved"})
    loops.add(store, project, state="stalled", plan=plan, expectations=(Expectation("test_rate"),))
    assert ralph("status").stdout.splitlines()[-2:] == [
        "  Finished tasks: 2 proved, 1 only claimed.",
        "  Changed expectations: test_rate.",
    ]


def test_a_loop_of_the_first_release_is_not_called_verified(store, project, ralph):
    loops.add(store, project, state="done", verified=True, reason="Verified: every check passes.")
    assert ralph("status").stdout.splitlines()[-1] == "  Nothing broke: every check passes."


def test_a_verdict_is_followed_by_the_rollback_that_undid_its_work(ralph):
    ralph("run", "Add tax", "--verify", "test -f tax.py", "--agent-cmd", f"touch tax.py; {SAY_DONE}")
    ralph("rollback", "0", "--yes")
    last_line = ralph("status").stdout.splitlines()[-1]
    assert last_line == "  Since then: Rolled back to snapshot 0; snapshot s1 undoes that."


def test_a_rollback_is_shown_whichever_store_has_the_loop(project, ralph, monkeypatch, tmp_path):
    monkeypatch.delenv("RALPH_HOME")
    for name in ("TMPDIR", "TEMP"):
        monkeypatch.setenv(name, str(tmp_path))
    fallback = home.candidates()[1]
    fallback.mkdir(parents=True)
    with Store(fallback) as other:
        loops.add(other, project, "older", state="done", events=[Event("rollback", "Rolled back to snapshot 0.")])
    with Store() as usual:
        loops.add(usual, project, "newer", state="done", created=2e9)
    assert ralph("status").stdout.splitlines()[-1] == "  Since then: Rolled back to snapshot 0."
