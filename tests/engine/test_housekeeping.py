import pytest

from ralph_hooks import engine
from ralph_hooks.core.errors import UsageError
from ralph_hooks.engine import history
from tests.rig.scripted import DONE, Hand, commit_all, git, put


def test_the_progress_file_only_grows(store, project):
    hand, file = Hand(store, project, progress=True, verify=["false"]), project / ".ralph/progress.md"
    hand.turn("Wrote the parser.", {"parser.py": ""})
    first = file.read_text()
    assert all(text in first for text in ("parser.py", "`false` fails", "> Wrote the parser."))
    hand.turn("Second.", {".ralph/progress.md": "my own note\n"})
    assert file.read_text().startswith(first + "my own note\n")
    assert ".ralph/progress.md" in hand.prompt


def test_every_iteration_is_committed_but_never_a_secret(store, project):
    put(project, {"old": "1", "gone": "1"})
    commit_all(project)
    hand = Hand(store, project, commit=True, progress=True)
    hand.turn("Add the $(parser).\nMore words.", {"new *": "1", "gone": None, ".env": "KEY=1"})
    assert git("log", "-1", "--format=%s") == "Add the $(parser)"
    assert git("status", "--porcelain") == "?? .env"
    assert ".env" in hand.events("warning")[0]
    hand.turn("Add the printer.")
    assert git("log", "-1", "--format=%s") == "Update the progress file"


def test_an_iteration_that_the_agent_committed_is_not_said_to_have_changed_nothing(store, project):
    put(project, {"code": "1"})
    commit_all(project)
    hand = Hand(store, project, commit=True, progress=True)
    put(project, {"code": "2"})
    git("commit", "-qam", "The agent's own")
    hand.turn("Changed the code.")
    assert git("log", "-2", "--format=%s").splitlines() == ["Update the progress file", "The agent's own"]


def test_commit_needs_a_repository_and_a_clean_tree(store, project):
    with pytest.raises(UsageError, match="needs a git repository"):
        Hand(store, project, commit=True)
    commit_all(project)
    put(project, {"mine": "work"})
    with pytest.raises(UsageError, match="clean tree, but mine"):
        Hand(store, project, commit=True)


def hook(project, script):
    put(project, {".git/hooks/pre-commit": f"#!/bin/sh\n{script}\n"})
    (project / ".git/hooks/pre-commit").chmod(0o755)


def test_a_git_hooks_refusal_is_fed_back_and_holds_up_done(store, project):
    commit_all(project)
    hook(project, "! grep TODO a")
    hand = Hand(store, project, commit=True)
    assert hand.turn(DONE, {"a": "TODO: later"}).state == "running"
    assert "TODO: later" in hand.prompt
    assert hand.turn(DONE, {"a": "fine"}).state == "done"
    assert git("status", "--porcelain") == ""


def test_what_a_git_hook_rewrites_is_checked_again(store, project):
    commit_all(project)
    hook(project, "echo broken >a")
    assert Hand(store, project, commit=True, verify=["grep good a"]).turn(DONE, {"a": "good"}).state == "running"


def test_strict_asks_for_a_repair_in_the_same_context(store, project):
    put(project, {"ok": ""})
    hand = Hand(store, project, strict=True, verify=["test -f ok", "false"])
    assert "must pass by the end of its iteration" in hand.prompt
    loop = hand.turn(files={"ok": None, "work": "1"})
    assert (hand.step.decision.context, loop.finished, "attempt 1 of 3" in hand.prompt) == ("kept", 0, True)
    loop = hand.turn(files={"ok": ""})
    assert (hand.step.decision.context, loop.finished, (project / "work").exists()) == ("cleared", 1, True)


def test_strict_reverts_after_three_repairs_and_keeps_the_work(store, project):
    put(project, {"ok": ""})
    hand = Hand(store, project, strict=True, verify=["test -f ok"])
    hand.turn(DONE, {"ok": None, "work": "precious"})
    assert [hand.turn(DONE).finished for _ in range(3)] == [0, 0, 1]
    assert (hand.loop.state, sorted(path.name for path in project.iterdir())) == ("running", ["ok"])
    assert "was reverted" in hand.prompt
    loop = engine.cancel(store, hand.loop.id)
    history.rollback(store, loop, history.find(store, loop, "s1"))
    assert (project / "work").read_text() == "precious"


def test_clean_removes_only_what_the_iteration_created(store, project):
    put(project, {".gitignore": "*.tmp", "mine.tmp": "ignored, and mine"})
    hand = Hand(store, project, clean=["*.tmp", "scratch/"])
    hand.turn(files={"a/new.tmp": "", "scratch/x": "", "kept.py": "", "mine.tmp": "edited", ".gitignore": None})
    assert sorted(path.name for path in project.rglob("*")) == ["kept.py", "mine.tmp"]


def test_clean_spares_what_the_user_made_while_the_loop_was_stopped(store, project):
    hand = Hand(store, project, clean=["*.tmp"])
    engine.cancel(store, hand.loop.id)
    put(project, {"mine.tmp": ""})
    hand.resume()
    hand.turn()
    assert (project / "mine.tmp").exists()


def test_whatever_rewrites_files_needs_the_folder_to_itself(store, project):
    first = Hand(store, project)
    with pytest.raises(UsageError, match=f"--strict needs the folder to itself, but loop {first.loop.id}"):
        Hand(store, project, strict=True)
    engine.cancel(store, first.loop.id)
    Hand(store, project, clean=["*.o"])
    with pytest.raises(UsageError, match="needs this folder to itself for --clean"):
        Hand(store, project)


def test_a_steering_note_reaches_the_next_iteration_only(store, project):
    hand = Hand(store, project)
    engine.steer(store, hand.loop.id, "Use <b>tabs</b>")
    hand.turn()
    assert "Use <b>tabs</b>" in hand.prompt
    hand.turn()
    assert "tabs" not in hand.prompt


def test_a_pause_lets_the_iteration_finish(store, project):
    hand = Hand(store, project)
    engine.pause(store, hand.loop.id)
    assert (hand.turn().state, hand.loop.finished, hand.resume().state) == ("paused", 1, "running")


def test_a_deleted_prompt_and_ralphrc_come_back(store, project):
    files = {".ralph/PROMPT.md": "Build it", ".ralphrc": "MAX_ITERATIONS=9"}
    put(project, {**files, ".gitignore": ".ralph*"})
    Hand(store, project, task="").turn(files=dict.fromkeys(files))
    assert {name: (project / name).read_text() for name in files} == files


def test_backup_keeps_each_snapshot_as_a_branch_without_secrets(store, project):
    put(project, {"app/a": "1", "outside": "o"})
    commit_all(project)
    put(project, {"app/a": "uncommitted", "app/.env": "KEY=1"})
    hand = Hand(store, project / "app", backup=True)
    hand.turn(files={"a": "2"})
    branch = f"ralph-backup-{hand.loop.id}"
    assert [git("show", f"{branch}-{n}:app/a") for n in (0, 1)] == ["uncommitted", "2"]
    assert git("ls-tree", "-r", "--name-only", f"{branch}-1").split() == ["app/a", "outside"]
    assert (git("fsck", "--no-dangling"), git("branch", "--show-current")) == ("", "main")


def test_a_resume_does_not_commit_the_users_files(store, project):
    commit_all(project)
    hand = Hand(store, project, commit=True, max_iterations=1)
    hand.turn(files={"a": ""})
    put(project, {"private": ""})
    with pytest.raises(UsageError, match="your changes to private"):
        hand.resume(max_iterations=2)


def test_clean_leaves_a_folder_that_was_there(store, project):
    (project / "logs").mkdir()
    Hand(store, project, clean=["*.log"]).turn(files={"logs/a.log": ""})
    assert [path.name for path in project.rglob("*")] == ["logs"]
