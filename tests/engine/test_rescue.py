import os
import shutil
import subprocess

import pytest

from ralph_hooks import engine
from ralph_hooks.core.errors import UsageError
from ralph_hooks.engine import history, rescue
from ralph_hooks.workspace.git import Git
from ralph_hooks.workspace.rescue import keeping
from tests.rig.scripted import DONE, SAY_DONE, Hand, ShellAgent, commit_all, git, put

SECRET = "KEY=hunter2\n"
WRECK = "git clean -qfdx; git branch -qD idea; git stash clear; git reset -q --hard HEAD~1"
PURGE = "git reflog expire --expire=now --all; git gc -q --prune=now"


def sh(script, cwd=None):
    subprocess.run(["sh", "-ec", script], cwd=cwd, check=True, capture_output=True)


@pytest.fixture
def repository(project):
    """A clone with an unpushed commit, a branch, a tag, two stashes, and ignored files."""
    put(project, {".gitignore": ".env\n*.sqlite3\nnode_modules/\ndist/\n*.log\n", "app/a": "1\n", "lib/b": "1\n"})
    commit_all(project)
    sh(
        """git branch -M main; git init -q --bare ../remote.git; git remote add origin ../remote.git
        git push -qu origin main
        git switch -qc idea; echo idea >app/idea; git add .; git commit -qm Idea; git tag -am Tag v1; git switch -q main
        echo 2 >app/a; echo new >app/c; git add .; git commit -qm Unpushed
        for n in one two; do echo $n >app/a; git stash push -qm $n; done"""
    )
    put(project, {".env": SECRET, "app/db.sqlite3": "rows", "node_modules/x/i.js": "", "dist/a1.js": "", "a.log": "1"})
    (project / ".env").chmod(0o600)
    return project


def git_state():
    return git("for-each-ref", "refs/heads", "refs/tags"), git("stash", "list", "--format=%H %gs"), git("status", "-sb")


def wrecked(store, folder, script):
    hand = Hand(store, folder)
    sh(script, folder)
    return hand.turn(DONE)


@pytest.mark.parametrize("roll_back_first", [False, True])
@pytest.mark.parametrize(
    "script", [f"{WRECK}; git tag -d v1; {PURGE}", f"rm .env; {PURGE}", "rm -rf .git .env app/db.sqlite3"]
)
def test_everything_comes_back(store, repository, script, roll_back_first):
    before = git_state()
    loop = wrecked(store, repository, script)
    assert "`ralph rescue`" in loop.losses[0]
    if roll_back_first:
        history.rollback(store, loop, history.find(store, loop, "0"))
    assert rescue.rescue(store, loop).is_complete
    assert git_state() == before
    assert (repository / ".env").read_text() == SECRET
    assert (repository / ".env").stat().st_mode & 0o777 == 0o600
    assert (repository / "app/db.sqlite3").read_text() == "rows"
    assert "missing" not in git("fsck", "--no-dangling")
    assert store.find(loop.id).losses == ()
    assert rescue.preview(store, loop).is_complete


def test_the_ending_and_the_report_name_the_losses_and_show_no_secret(ralph, repository, tmp_path):
    agent = ShellAgent(tmp_path, f"{WRECK}; {SAY_DONE}")
    ending = ralph("run", "Tidy", *agent.options, "--backup").stdout
    report = ralph("report").stdout
    for text in (ending, report):
        text = " ".join(text.split())
        for words in ("branch idea (deleted)", "branch main (reset", "On main: two", ".env (ignored", "ralph rescue"):
            assert words in text
    assert "node_modules" not in ending
    assert "hunter2" not in ending + report + ralph("diff").stdout + git("log", "--all", "-p")
    assert ralph("rescue").returncode == 2  # nobody is there to ask
    assert not (repository / ".env").exists()
    assert ralph("rescue", "--yes").returncode == 0
    assert (repository / ".env").read_text() == SECRET
    assert "ralph rescue" not in ralph("report").stdout


def test_ordinary_work_is_no_loss(store, repository):
    work = "echo 3 >app/a; git commit -qam Work; git switch -qc new; rm -r node_modules dist/a1.js; echo 2 >>a.log"
    assert wrecked(store, repository, f"{work}; touch .env dist/a2.js").losses == ()


def test_what_is_in_the_way_stays_and_the_old_version_goes_beside_it(store, repository):
    old_tip = git("rev-parse", "main")
    loop = wrecked(store, repository, "echo theirs >.env; git commit -q --amend -m Amended")
    rescue.rescue(store, loop)
    assert (repository / ".env").read_text() == "theirs\n"
    assert [file.read_text() for file in repository.glob(".env.*")] == [SECRET]
    assert git("status", "--porcelain") == ""
    assert git("log", "-1", "--format=%s") == "Amended"
    assert git("rev-parse", f"ralph-rescued-{old_tip[:7]}/main") == old_tip
    assert rescue.preview(store, loop).is_complete


def test_undoing_a_reset_keeps_the_work_done_since(store, repository):
    loop = wrecked(store, repository, "git reset -q --hard HEAD~1; echo agent >app/a; echo agent >app/c")
    rescue.rescue(store, loop)
    assert git("log", "-1", "--format=%s") == "Unpushed"
    assert (repository / "app/a").read_text() == "agent\n"
    assert (repository / "app/c").read_text() == "agent\n"


def test_a_repository_with_no_remote_comes_back_beside_the_agents_new_one(store, repository):
    git("remote", "remove", "origin")
    git("switch", "-q", "--detach")
    git("commit", "-qm", "On no branch", "--allow-empty")
    loop = wrecked(store, repository, "rm -rf .git; git init -qb main; git add .; git commit -qm Fresh")
    assert rescue.rescue(store, loop).is_complete
    assert {"Fresh", "Idea", "Unpushed", "On no branch"} <= set(git("log", "--branches", "--format=%s").split("\n"))


def test_a_submodule_whose_history_went_with_the_repository_is_named(store, repository):
    git(
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-b",
        "main",
        str(repository.parent / "remote.git"),
        "sub",
    )
    git("commit", "-qm", "Submodule")
    report = rescue.rescue(store, wrecked(store, repository, "rm -rf .git .env"))
    assert not report.is_complete
    assert "submodule sub" in "\n".join(report.lines)
    assert (repository / ".env").read_text() == SECRET


def test_commits_wait_for_a_remote_that_cannot_be_reached(store, repository):
    before = git_state()
    loop = wrecked(store, repository, "rm -rf .git; mv ../remote.git ../away.git")
    report = rescue.rescue(store, loop)
    assert not report.is_complete
    assert "Once `git fetch` works" in "\n".join(report.lines)
    sh("mv ../away.git ../remote.git")
    assert rescue.rescue(store, loop).is_complete
    assert git_state() == before


def test_work_outside_the_loops_folder_is_named_and_brought_back(store, repository):
    put(repository, {"lib/b": "uncommitted\n", "lib/new": "untracked\n", "lib/edited": "mine\n"})
    loop = wrecked(store, repository / "app", "cd ..; git checkout lib; rm lib/new; echo x | tee lib/edited lib/extra")
    assert loop.losses[-1].endswith("../lib/b, ../lib/edited, ../lib/extra, ../lib/new.")
    rescue.rescue(store, loop)
    assert (repository / "lib/b").read_text() == "uncommitted\n"
    assert (repository / "lib/new").read_text() == "untracked\n"
    assert sorted(file.read_text() for file in repository.glob("lib/edited*")) == ["mine\n", "x\n"]


def test_a_plain_folders_ignored_files_come_back_with_their_odd_names_and_links(store, project):
    odd = os.fsdecode(b"private/new\nline \xff")
    put(project, {".gitignore": "private/", odd: "mine", "private/env/pyvenv.cfg": ""})
    (project / "private/link").symlink_to("elsewhere")
    rescue.rescue(store, wrecked(store, project, "rm -r private"))
    assert (project / odd).read_text() == "mine"
    assert os.readlink(project / "private/link") == "elsewhere"
    assert not (project / "private/env").exists()


def test_an_empty_dot_git_above_a_plain_folder_is_no_repository(store, project):
    (project.parent / ".git").mkdir()
    put(project, {".gitignore": ".env", ".env": "KEY=1"})
    rescue.rescue(store, wrecked(store, project, "rm .env"))
    assert (project / ".env").read_text() == "KEY=1"


def test_what_is_over_the_bounds_is_named_at_the_start_and_when_it_is_lost(store, project, monkeypatch):
    monkeypatch.setattr(keeping, "LARGEST_FILE", 10)
    monkeypatch.setattr(keeping, "MOST_BYTES", 15)
    monkeypatch.setattr(keeping, "MOST_IN_FOLDER", 1)
    put(project, {".gitignore": "*.db\nmany/", "a.db": "x" * 5, "b.db": "x" * 10, "c.db": "y" * 10, "d.db": "x" * 11})
    put(project, {"many/1": "", "many/2": ""})
    hand = Hand(store, project)
    (warning,) = hand.events("warning")
    assert all(name in warning for name in ("many/ (over 1 files)", "c.db (no room left)", "d.db (over"))
    sh("rm -r *.db many")
    loop = hand.turn(DONE)
    assert "no copy: c.db (ignored, deleted), d.db (ignored, deleted), many/ (ignored, deleted)" in loop.losses[1]
    assert not rescue.rescue(store, loop).is_complete
    assert sorted(file.name for file in project.glob("*.db")) == ["a.db", "b.db"]


def test_a_resume_keeps_earlier_losses_and_takes_in_what_a_person_did_meanwhile(store, repository):
    hand = Hand(store, repository, max_iterations=1)
    hand.turn(files={"app/db.sqlite3": None})
    put(repository, {".env": "KEY=newer\n"})
    git("branch", "-D", "idea")
    hand.resume(max_iterations=2)
    loop = hand.turn(files={".env": None})
    rescue.rescue(store, loop)
    assert (repository / "app/db.sqlite3").read_text() == "rows"
    assert [file.read_text() for file in repository.glob(".env*")] == ["KEY=newer\n"]
    assert git("branch", "--list", "idea") == ""


def test_a_second_loop_copies_no_commit_again(store, repository):
    wrecked(store, repository, "true")
    git("branch", "another", "idea~1")
    wrecked(store, repository, "true")
    assert len(list(store.home.glob("projects/*/snapshots.git/history/pack/*.pack"))) == 1


def test_the_copies_outlast_garbage_collection_and_a_deleted_project(store, repository):
    before = git_state()
    hand = Hand(store, repository)
    os.chdir(repository.parent)
    shutil.rmtree(repository)
    loop = hand.turn(DONE)
    repository.mkdir()
    os.chdir(repository)
    history.Snapshots(store.home, repository).collect_garbage()
    rescue.rescue(store, loop)
    history.rollback(store, loop, history.find(store, loop, "0"))
    assert git_state() == before
    assert (repository / ".env").read_text() == SECRET


def test_a_running_loop_is_not_rescued(store, repository):
    hand = Hand(store, repository)
    with pytest.raises(UsageError, match="still running"):
        rescue.rescue(store, hand.loop)
    engine.cancel(store, hand.loop.id)
    assert rescue.preview(store, hand.loop).is_complete


@pytest.mark.parametrize(
    ("script", "place"),
    [
        ("git mv app src", "src/db"),
        ("git mv app src; echo more >>src/db", "src/db"),
        ("mv app/db data", "data"),
        ("cp -r app src; rm -r app", "src/db"),
        ("mv app/venv env", "env/pyvenv.cfg"),
    ],
)
def test_a_rollback_removes_no_file_that_was_ignored_at_the_start(store, project, script, place):
    put(project, {".gitignore": "/app/db\n/app/venv\n", "app/a": "1", "app/db": "rows", "app/venv/pyvenv.cfg": ""})
    commit_all(project)
    loop = wrecked(store, project, f"{script}; echo agent >new")
    restored, _ = history.rollback(store, loop, history.find(store, loop, "0"))
    assert (project / place).exists()
    assert place in restored.spared
    assert not (project / "src/a").exists()
    assert not (project / "new").exists()


def test_a_loop_in_the_home_folder_warns(store, project, monkeypatch):
    monkeypatch.setenv("HOME", str(project))
    assert "every project" in Hand(store, project).events("warning")[0]


@pytest.mark.parametrize("script", ["echo other >.gitignore", "git mv app src; git add -A"])
def test_an_ignored_file_that_comes_into_view_stays_secret(ralph, project, tmp_path, script):
    put(project, {".gitignore": "/app/database.yml\n", "app/a": "1", "app/database.yml": SECRET})
    commit_all(project)
    agent = ShellAgent(tmp_path, f"{script}; echo work >new; {SAY_DONE}")
    ending = ralph("run", "Tidy", *agent.options, "--commit", "--backup").stdout
    assert "looks like a secret" in ending
    assert git("show", "HEAD:new").strip() == "work"
    assert "hunter2" not in git("log", "--all", "--patch")
    assert "hunter2" not in ralph("diff").stdout
    assert "hunter2" not in ralph("report").stdout


@pytest.mark.parametrize("script", ["mkdir -p src/cache; rm -r cache", "rm cache/*; mkdir src; mv cache src/new"])
def test_a_new_folder_is_not_taken_for_an_ignored_one_that_has_gone(store, project, script):
    put(project, {".gitignore": "/cache\n", "cache/old": "1"})
    commit_all(project)
    loop = wrecked(store, project, f"{script}; for folder in src/*; do echo agent >$folder/code.py; done")
    history.rollback(store, loop, history.find(store, loop, "0"))
    assert not (project / "src").exists()


def test_prune_names_a_loop_that_holds_lost_work(ralph, store, repository):
    loop = wrecked(store, repository, "rm .env")
    assert f"`ralph rescue --loop {loop.id}`" in " ".join(ralph("prune", "--keep", "0", "--yes").stdout.split())


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("rm -rf .git .env", "symbolic-ref"),
        ("rm -rf .git", "read-tree"),
        ("git reset -q --hard HEAD~1", "reset"),
        ("git reset -q --hard HEAD~1", "update-ref"),
    ],
)
def test_a_second_rescue_finishes_one_that_was_interrupted(store, repository, monkeypatch, script, command):
    put(repository, {".git/info/exclude": "mine\n", "mine": "ignored"})
    before = git_state()
    loop = wrecked(store, repository, script)
    start = Git.start

    def start_or_die(self, *args, **variables):
        if args[0] == command and self.folder.is_relative_to(repository):
            raise KeyboardInterrupt
        return start(self, *args, **variables)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Git, "start", start_or_die)
        rescue.rescue(store, loop)
    assert rescue.rescue(store, loop).is_complete
    assert git_state() == before
    assert not list(repository.glob(".*partial"))


def test_the_remains_of_a_repository_are_filled_in(store, repository):
    before = git_state()
    loop = wrecked(store, repository, "rm -rf .git/HEAD .git/config .git/info")
    assert rescue.rescue(store, loop).is_complete
    assert git_state() == before


def test_a_lock_that_git_left_is_named_and_moves_no_branch_aside(store, repository):
    loop = wrecked(store, repository, "git branch -qD idea; touch .git/refs/heads/idea.lock")
    with pytest.raises(UsageError, match=r"idea\.lock"):
        rescue.rescue(store, loop)
    assert "rescued" not in git("branch")
