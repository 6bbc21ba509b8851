"""The proof, changed expectations and approval, with real files and a real pytest."""

import json

import pytest

from ralph_hooks.core.errors import UsageError
from ralph_hooks.engine.control import update
from tests.engine.samples import EXPECTATION, FIX, START
from tests.rig.scripted import DONE, Hand, put

SUB = {"calc.py": FIX["calc.py"] + "\ndef sub(a, b):\n    return a - b\n"}
SUB_TEST = {"tests/test_sub.py": "from calc import sub\n\ndef test_sub():\n    assert sub(3, 1) == 2\n"}
COUNTED = "echo >>../runs; pytest -q"


def green(store, project, files=None, **flags):
    put(project, START | FIX | (files or {}))
    return Hand(store, project, **{"verify": [COUNTED], **flags})


def runs(project):
    return len((project.parent / "runs").read_text())


def test_a_feature_on_a_green_project_is_proved_after_one_send_back_and_the_files_stay(store, project):
    hand = green(store, project)
    assert hand.turn(DONE, SUB).turn_role == "send-back"
    loop = hand.turn("I added a test.", SUB_TEST)
    assert loop.reason.startswith("Proved: tests/test_sub.py::test_sub fails on the old code")
    assert loop.finished == 1
    assert (project / "calc.py").read_text() == SUB["calc.py"]


def test_an_answer_in_words_runs_nothing_again(store, project):
    hand = green(store, project)
    hand.turn(DONE, SUB)
    assert hand.turn("No test applies.").proof == "unbroken"
    assert runs(project) == 2


def test_what_the_agent_only_installed_is_no_proof(store, project):
    hand = Hand(store, project, verify=["test -f ../installed"])
    assert hand.turn(DONE, {"../installed": "", "code.py": "# a comment"}).proof == "unbroken"


def test_approve_finishes_a_changed_expectation_without_an_agent_or_a_check(store, project, ralph):
    hand = green(store, project)
    hand.turn(DONE, EXPECTATION)
    loop = hand.turn("The task asks for one more.")
    assert loop.state == "blocked"
    assert "tests/test_add.py::test_add" in loop.detail
    before = runs(project)

    assert ralph("approve").returncode != 0  # it cannot ask here
    assert ralph("approve", "--yes").stdout.startswith("Proved: ")
    assert json.loads(ralph("status", "--json").stdout)["loops"][0]["proof"] == "proved"
    assert runs(project) == before
    assert "no changes to tests" in ralph("approve", "--yes").stderr


@pytest.mark.parametrize(("test", "state"), [(EXPECTATION["tests/test_add.py"], "done"), ("", "running")])
def test_an_approval_covers_exactly_what_was_shown(store, project, ralph, test, state):
    hand = green(store, project, max_iterations=9)
    hand.turn(DONE, EXPECTATION)
    hand.turn("On purpose.")
    put(project, {"README": "A person's edit."})
    assert "files have changed since the checks ran" in ralph("approve", "--yes").stdout
    hand.resume()
    assert hand.turn(DONE, {"tests/test_add.py": test}).state == state


def test_a_known_failure_may_stay_once_it_is_allowed(store, project):
    hand = green(store, project, {"tests/test_old.py": "def test_old():\n    assert False\n"}, max_iterations=1)
    assert hand.events("start")[0].endswith("Already failing: tests/test_old.py::test_old.")
    assert "--allow-known-failures" in hand.turn(DONE, SUB | SUB_TEST).reason
    hand.resume(max_iterations=2, allow_known_failures=True)
    assert hand.turn(DONE).proof == "proved"


def test_a_test_that_a_person_deletes_is_not_missed(store, project):
    hand = green(store, project)
    hand.turn("<blocked>Is test_other needed?</blocked>")
    put(project, {"tests/test_other.py": None})
    hand.resume()
    assert hand.turn(DONE, SUB | SUB_TEST).proof == "proved"


def test_a_linters_new_settings_do_not_count(store, project):
    put(
        project,
        {"bin/ruff": "#!/bin/sh\ngrep -q ignore ruff.toml || ! grep -q unused a.py", "ruff.toml": "", "a.py": "unused"},
    )
    (project / "bin/ruff").chmod(0o755)
    hand = Hand(store, project, verify=["bin/ruff check"])
    assert hand.turn(DONE, {"ruff.toml": "ignore"}).state == "running"
    assert "`# noqa` in a.py" in hand.turn(DONE, {"ruff.toml": "", "a.py": "import os  # noqa"}).detail


def test_a_resume_can_correct_the_check(store, project):
    hand = Hand(store, project, verify=["false"], max_iterations=1)
    hand.turn(DONE, {"work": ""})
    hand.resume(verify=["test -f work"], max_iterations=2)
    assert hand.turn(DONE).proof == "proved"


def test_require_proof_needs_a_check(store, project):
    with pytest.raises(UsageError, match="--require-proof needs a check"):
        Hand(store, project, require_proof=True)


def test_a_file_that_the_check_generates_is_not_left_as_the_old_code_makes_it(store, project):
    put(project, {"code": "old", "tests/golden": "old"})
    hand = Hand(store, project, verify=["cp code built; cp code tests/golden; grep new code"], allow_test_changes=True)
    assert hand.turn(DONE, {"code": "new"} | {"tests/golden": "new"}).proof == "proved"
    assert (project / "built").read_text() == "new"
    assert (project / "tests/golden").read_text() == "new"


def test_earlier_tasks_do_not_prove_a_task_in_a_loop_from_before_there_were_grades(store, project):
    put(project, {"plan.md": "- [ ] One\n- [ ] Two\n"})
    hand = Hand(store, project, plan="plan.md", verify=["test -f one"], max_iterations=1)
    hand.turn(files={"one": "", "plan.md": "- [x] One\n- [ ] Two\n"})
    update(
        store, hand.loop.id, lambda loop: loop._replace(task_base="", proved_by=(), plan=loop.plan._replace(grades={}))
    )
    hand.resume(max_iterations=2)
    assert hand.claim({"plan.md": "- [x] One\n- [x] Two\n"}).proof == "claimed"
