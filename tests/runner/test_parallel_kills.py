"""Resuming a parallel run after `kill -9`, of the runner alone or of its git too."""

import os
import shutil
import signal
import subprocess

import pytest

from tests.rig.box import until, write
from tests.rig.scripted import FakeHost, git
from tests.runner import parallel_rig

bench = parallel_rig.bench


@pytest.fixture
def run_until_killed(bench, tmp_path, monkeypatch):
    def run(command, script, *options, n=2):
        """The script stands in for one of git's commands, and kills the run."""
        head = f"#!/bin/sh\nreal='{shutil.which('git')}'\n" + f'[ "$1" = {command} ] || exec "$real" "$@"\n'
        write(tmp_path / "shim/git", head + script).chmod(0o755)
        with monkeypatch.context() as patched:
            patched.setenv("PATH", str(tmp_path / "shim"), prepend=":")
            bench.run(*options, n=n, code=-9)

    return run


MOMENTS = {
    "making a worktree": "worktree add*task-2*",
    "committing a task": "commit-tree --no-gpg-sign*",
    "trying it": "merge --squash*",
    "before it lands": "commit-tree*/trial",
    "as it lands": "update-ref*/integration ?* ?*",
    "clearing it away": "branch --delete*task-1",
    "starting a merge": "merge --no-gpg-sign*",
    "concluding the merge": "commit-tree --no-gpg-sign*-p*-p*",
    "after the merge": "merge --quit*concluded",
    "delivering": "merge --ff-only*",
    "at the very end": "branch --delete*integration",
}


@pytest.mark.parametrize("moment", MOMENTS)
def test_after_a_kill_every_task_lands_exactly_once(bench, run_until_killed, moment):
    bench.plan("a", "b", files={"list": "", ".gitignore": ".ralph\n"})
    pattern = MOMENTS[moment].replace(" ", "\\ ")
    script = f""""$real" "$@"; code=$?
case "$*$(grep -qx both list 2>/dev/null && [ "$2" = --quit ] && echo concluded)$([ "$1" = commit-tree ] && pwd)" in
  {pattern}) mkdir "{bench.meet}/killed" 2>/dev/null && kill -9 $PPID;;
esac
exit $code
"""
    note = 'mkdir -p .ralph; echo "Learnt by $task" >>.ralph/progress.md'
    # Not `git branch`, which fails if it meets a worktree that is half made.
    integration = "$(git for-each-ref --format='%(refname)' 'refs/heads/*/integration')"
    first = f"await git cat-file -e {integration}:a.txt; echo b >list; {note}"
    bench.scripts(
        a=f"begun b; echo a >list; echo a >a.txt; {note}",
        b=f"if grep -q '^<<<' list; then echo both >list; else {first}; fi",
    )
    run_until_killed(MOMENTS[moment].partition("*")[0].split()[0], script)
    bench.resume()
    assert bench.commits() == ["a", "b"] and bench.read("list") == "both\n"
    assert bench.read("plan.md") == "- [x] a\n- [x] b\n"
    assert bench.read(".ralph/progress.md").count("Learnt by a") == 1
    assert bench.status["iteration"] == 3
    bench.assert_tidy()


def kill_before_publishing(bench, task):
    """Return a script that kills the run when a task has landed, and git is about to give it to the branch."""
    return f"""case "$*" in
  update-ref*/integration\\ *) commit=$3 lock=$2;;
  merge\\ --ff-only*) commit=$5 lock=refs/heads/night;;
  *) exec "$real" "$@";;
esac
"$real" cat-file -e "$commit:{task}.txt" 2>/dev/null || exec "$real" "$@"
touch "{bench.project}/.git/$lock.lock"
kill -9 $PPID
"""


@pytest.mark.parametrize("task", ["a", "b"])
@pytest.mark.parametrize(("command", "options"), [("update-ref", ()), ("merge", ("--branch", "night"))])
def test_a_rollback_takes_in_a_task_that_landed_just_before_a_kill(
    bench, ralph, run_until_killed, task, command, options
):
    bench.plan("a", "b")
    run_until_killed(command, kill_before_publishing(bench, task), *options, n=1)
    assert f"{task}.txt" in ralph("rollback", "0", "--yes").stdout
    assert ralph("rollback", "s1", "--yes").returncode == 0
    bench.resume()
    branch = options[1] if options else "HEAD"
    assert [subject for subject in bench.commits(branch) if not subject.startswith("Roll back")] == ["a", "b"]
    assert git("ls-tree", "--name-only", branch).split() == ["a.txt", "b.txt", "plan.md"]


def test_a_rollback_in_a_host_goes_to_the_branch_after_a_kill_at_the_first_landing(bench, project, run_until_killed):
    bench.plan("a", "b")
    run_until_killed("update-ref", kill_before_publishing(bench, "a"), n=1)
    mine = write(project / "mine.txt", "written since")
    answer = FakeHost("claude", project).type("/ralph:rollback 0")["stopReason"]
    assert "a.txt" in answer
    assert "That is a new commit on branch" in answer
    assert mine.read_text() == "written since"


def test_the_locks_of_a_git_killed_with_the_run_are_cleared_but_never_the_users(bench, project):
    bench.plan("a", "b")
    bench.scripts(b="landed a; signal hanging; signalled never")
    process = bench.start()
    until((bench.meet / "hanging").exists)
    until(lambda: [path.name for path in bench.worktrees] == ["task-2"])
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    ours, theirs = f"refs/heads/ralph-{bench.status['id']}", "refs/heads/theirs"
    for name in (f"{ours}/integration", f"{ours}/task-2", "worktrees/task-2/index", "worktrees/task-2/HEAD", theirs):
        (project / f".git/{name}.lock").touch()
    bench.scripts()
    bench.resume()
    assert bench.commits() == ["a", "b"]
    assert [*(project / ".git").rglob("*.lock")] == [project / f".git/{theirs}.lock"]
    bench.assert_tidy()


@pytest.fixture
def half_delivered(bench, run_until_killed):
    """Of the result, one file is written, one is cut short, one is removed, and the rest is still to come."""
    bench.plan("a", files={"old": "old\n", "gone": "gone\n"})
    bench.scripts(a="echo new >new; echo changed >old; rm gone; echo last >last")
    wreck = "touch .git/index.lock .git/ORIG_HEAD.lock; echo new >new; printf cha >old; rm gone; kill -9 $PPID; exit"
    run_until_killed("merge", f'if [ "$2" = --ff-only ]; then {wreck}; fi; exec "$real" "$@"')


def test_half_a_delivery_is_finished(bench, project, half_delivered):
    bench.resume()
    assert bench.commits() == ["a"] and not (project / "gone").exists()
    assert [bench.read(name) for name in ("new", "old", "last")] == ["new\n", "changed\n", "last\n"]
    assert not [*(project / ".git").rglob("*.lock")]
    bench.assert_tidy()


def test_an_edit_after_half_a_delivery_stays(bench, project, half_delivered):
    write(project / "old", "mine\n")
    assert "git merge" in bench.resume()
    assert (bench.read("old"), git("status", "--porcelain").strip()) == ("mine\n", "M old")


@pytest.mark.parametrize("whose", ["a running git's", "older than ours"])
def test_a_lock_that_may_be_the_users_stays(bench, project, half_delivered, whose):
    lock = project / ".git/index.lock"
    with subprocess.Popen(["git", "cat-file", "--batch"], stdin=subprocess.PIPE) as theirs:
        if whose == "older than ours":
            theirs.communicate()
            os.utime(lock, (0, 0))
        assert "index.lock': File exists" in bench.resume(code=1)
    assert bench.read("old") == "cha"
    lock.unlink()
    bench.resume()
    assert bench.commits() == ["a"] and bench.read("old") == "changed\n"
