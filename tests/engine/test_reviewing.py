"""A review on real files: what the reviewer is shown, what it may not do, and what survives a stop."""

import pytest

from ralph_hooks import engine
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Fault
from ralph_hooks.engine import reviewing, turn
from tests.core.world import ACCEPT, REJECT
from tests.rig.scripted import DONE, Hand, commit_all, git, put

PLAN = "- [ ] Add the flag\n  It must be in --help.\n- [ ] Document it\n"
TICKED = PLAN.replace("[ ] Add", "[x] Add")
WORK = {"app.py": "flag = True\n"}


def under_review(store, project, **flags):
    hand = Hand(store, project, review=True, **flags)
    hand.turn(DONE, WORK)
    assert hand.loop.turn_role == "review"
    return hand


def test_the_diff_is_bounded_and_names_what_it_leaves_out(store, project):
    put(project, {"keys/.env": "OLD=hunter2\n"})
    hand = Hand(store, project, review=True)
    put(project, {"keys/.env": None})
    (project / "keys").rmdir()
    generated = {f"a{number}.lock": "line\n" * 20_000 for number in range(4)}
    hand.turn(DONE, {**WORK, **generated, "keys": "a file now", ".env": "KEY=hunter2\n", "progress.md": "Trust me."})
    assert "+flag = True" in hand.prompt
    assert "read them yourself: a0.lock, a1.lock, a2.lock, a3.lock." in hand.prompt
    assert "do not open: .env, keys/.env." in hand.prompt
    assert "hunter2" not in hand.prompt
    assert "only if a requirement asks: progress.md." in hand.prompt
    assert "Trust me" not in hand.prompt
    assert len(hand.prompt) < reviewing.LONGEST_DIFF + 5000


def test_the_checks_do_not_run_again_though_they_write_files(store, project):
    runs = project.parent / "runs"
    hand = under_review(store, project, verify=[f"echo >>'{runs}'; echo $$ >out.txt; test -e app.py"])
    assert "Left out as the checks write them: out.txt." in hand.prompt
    before = runs.read_text()
    assert hand.turn(ACCEPT).state == "done"
    assert runs.read_text() == before


def test_what_a_reviewer_changes_is_put_back_and_its_verdict_is_void(store, project):
    hand = under_review(store, project)
    loop = hand.turn(ACCEPT, {"app.py": "fixed by the reviewer\n", "extra.txt": "new"})
    assert loop.turn_role == "review"
    assert (project / "app.py").read_text() == WORK["app.py"]
    assert not (project / "extra.txt").exists()
    assert "Snapshot s1 has the changes" in hand.events("warning")[0]


def test_files_are_put_back_before_a_wait_too(store, project):
    hand = under_review(store, project)
    assert hand.turn("", {"app.py": "half"}, fault=Fault("limit", "No more")).state == "waiting"
    assert (project / "app.py").read_text() == WORK["app.py"]


def test_a_persons_edit_before_the_review_is_kept_and_reviewed(store, project):
    hand = under_review(store, project)
    put(project, {"app.py": "flag = 'mine'\n"})
    loop = engine.begin_turn(store, hand.loop).loop
    assert loop.turn_role == "work"
    engine.judge_held_turn(store, loop)
    assert hand.turn(ACCEPT).state == "done"
    assert (project / "app.py").read_text() == "flag = 'mine'\n"


def test_notes_and_the_plan_do_not_make_the_same_files_new(store, project):
    put(project, {"plan.md": PLAN})
    hand = Hand(store, project, plan="plan.md", review=True)
    hand.turn("", {**WORK, "plan.md": TICKED})
    hand.turn(REJECT)
    assert (project / "plan.md").read_text() == PLAN
    hand.turn("", {"plan.md": f"# Really done\n{TICKED}", "progress.md": "It is fine."})
    assert hand.step.result == "tick refused"


def test_the_reviewer_gets_a_task_as_it_was_at_the_start(store, project):
    put(project, {"plan.md": PLAN})
    hand = Hand(store, project, plan="plan.md", review=True)
    hand.turn("", {**WORK, "plan.md": PLAN.replace("must", "need not")})
    hand.turn("", {"plan.md": TICKED.replace("must", "need not")})
    assert "It must be in --help." in hand.prompt
    assert "need not" not in hand.prompt


def test_a_note_during_a_review_goes_to_the_agent_and_then_to_later_reviews(store, project):
    hand = under_review(store, project)
    engine.cancel(store, hand.loop.id)
    engine.steer(store, hand.loop.id, "Leave out the flag")
    hand.resume()
    hand.turn(REJECT)
    assert "Leave out the flag" in hand.prompt
    hand.turn("Working.")
    hand.turn(DONE)
    assert "Note from the user: Leave out the flag" in hand.prompt


@pytest.mark.parametrize("driver", ["runner", "claude"])
def test_a_resume_takes_up_a_cancelled_review_and_commits_the_work(store, project, driver):
    commit_all(project)
    hand = under_review(store, project, driver=driver, commit=True)
    engine.settle(store, engine.cancel(store, hand.loop.id))
    assert hand.resume().turn_role == "review"
    loop = hand.turn(ACCEPT)
    assert loop.state == "done"
    assert loop.finished == 1
    assert "app.py" in git("ls-files")


def test_a_crash_after_the_verdict_does_not_ask_again(store, project, monkeypatch):
    def crash(*_):
        raise KeyboardInterrupt

    hand = under_review(store, project)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(turn, "judge_held_turn", crash)
        hand.turn(ACCEPT)
    engine.cancel(store, hand.loop.id)
    assert hand.resume().state == "done"


def test_a_claim_does_not_outlive_its_files(store, project):
    hand = under_review(store, project)
    engine.settle(store, engine.cancel(store, hand.loop.id))
    put(project, {"app.py": None})
    loop = hand.resume(review=False)
    assert loop.state == "running"
    assert loop.turn_role == "work"


def test_a_tick_from_an_iteration_that_was_cut_short_is_reviewed(store, project):
    put(project, {"plan.md": PLAN})
    hand = Hand(store, project, plan="plan.md", review=True)
    put(project, {**WORK, "plan.md": TICKED})
    engine.settle(store, engine.cancel(store, hand.loop.id))
    assert hand.resume().turn_role == "review"
    assert "+flag = True" in hand.prompt
    assert hand.turn(ACCEPT).plan.done == 1


def test_a_git_hook_that_always_rewrites_files_cannot_cause_endless_reviews(store, project):
    commit_all(project)
    put(project, {".git/hooks/pre-commit": "#!/bin/sh\necho $$ >>stamp.txt\n"})
    (project / ".git/hooks/pre-commit").chmod(0o755)
    hand = under_review(store, project, commit=True)
    assert hand.turn(ACCEPT).turn_role == "review"
    hand.turn(ACCEPT)
    assert hand.step.result == "claim refused"


def test_a_review_needs_the_folder_to_itself(store, project):
    Hand(store, project)
    with pytest.raises(UsageError, match="--review needs the folder to itself"):
        Hand(store, project, review=True)


def test_a_reviewer_without_a_review_is_a_mistake(store, project):
    with pytest.raises(UsageError, match="Add --review"):
        Hand(store, project, review_model="other")


def test_a_projects_file_may_name_a_reviewer_for_later(store, project):
    put(project, {".ralphrc": "RALPH_REVIEW_MODEL=other\n"})
    assert Hand(store, project).loop.active
