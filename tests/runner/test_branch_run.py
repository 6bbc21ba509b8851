"""`ralph run --branch`, in series and in parallel, and the commands that follow it."""

import subprocess
import sys

import pytest

from tests.rig.box import until
from tests.rig.scripted import SAY_DONE, ShellAgent, commit_all, git, put
from tests.runner import parallel_rig
from tests.runner.parallel_rig import WRITE, checklist

bench = parallel_rig.bench
TICK = r'sed -i "s/^- \[ \] $task\$/- [x] $task/" plan.md'
WORK = f"{WRITE}; {TICK}"
NIGHT = ("--branch", "night")
SERIAL = 0
both_ways = pytest.mark.parametrize("workers", [SERIAL, 2])


@pytest.fixture(autouse=True)
def ticking(bench):
    bench.scripts(WORK)


def checkout(project):
    """Everything of the user's that a run must leave alone."""
    paths = [path for path in project.rglob("*") if path.is_file() and ".git" not in path.parts]
    files = {path: path.read_bytes() for path in paths}
    return files, (project / ".git/index").read_bytes(), git("rev-parse", "--symbolic-full-name", "HEAD", "HEAD")


def files_on(branch):
    return git("ls-tree", "-r", "--name-only", branch).split()


@both_ways
def test_each_task_is_one_commit_and_a_dirty_checkout_is_left_alone(bench, project, workers):
    bench.plan("a", files={"mine.txt": "old\n"})
    put(project, {"plan.md": checklist("a", "b"), "mine.txt": "new\n", "idea.txt": ""})
    before = checkout(project)
    bench.scripts(WORK, a=f"{WORK}; git add -A; git commit -qm wip; git switch -qc agents-own; echo more >>a.txt")
    said = bench.run(*NIGHT, "--verify", "grep -q old mine.txt && pwd >report.xml", n=workers)
    assert "uncommitted changes to idea.txt, mine.txt are not included" in said
    assert checkout(project) == before
    assert sorted(bench.commits("night")) == ["a", "b"]
    assert files_on("night") == ["a.txt", "b.txt", "mine.txt", "plan.md"]
    assert git("show", "night:plan.md") == "- [x] a\n- [x] b"
    assert bench.status["branch"] == "night"
    assert not bench.branches


@both_ways
def test_a_later_run_carries_on_with_a_plan_and_a_prompt_that_git_does_not_track(bench, project, ralph, workers):
    commit_all(project)
    put(project, {"plan.md": checklist("a"), "task.md": "Be brief.\n"})
    bench.scripts(f"cat task.md && {WORK}")
    bench.run(*NIGHT, "--prompt", "task.md", n=workers)
    ralph("prune", "--keep", "0", "--yes")
    assert not bench.worktrees
    put(project, {"plan.md": checklist("a", "b")})
    assert "Carrying on from branch night" in bench.run(*NIGHT, "--prompt", "task.md", n=workers)
    assert bench.commits("night") == ["a", "b"]
    assert len(bench.prompts()) == 2
    assert "new file" not in ralph("diff", "--", "plan.md").stdout
    git("merge", "-q", "night")
    assert git("ls-files").split() == ["a.txt", "b.txt"]


def test_the_user_may_commit_on_the_branch_or_edit_its_worktree_between_runs(bench, project):
    bench.plan("a", "b")
    bench.run(*NIGHT, "--max-iterations", "1", n=SERIAL, code=3)
    git("switch", "-q", "night")
    put(project, {"mine.txt": "mine\n"})
    commit_all(project)
    assert "checked out in" in bench.resume("--max-iterations", "5", code=2)
    git("switch", "-q", "main")
    put(bench.worktrees[0], {"hand.txt": "hand\n"})
    bench.scripts(f"cat mine.txt hand.txt >b.txt; {TICK}")
    bench.resume("--max-iterations", "5")
    assert git("show", "night:b.txt") == "mine\nhand"
    assert git("show", "--name-only", "--format=", "night").split() == ["b.txt", "plan.md"]


def test_a_commit_made_in_the_worktree_between_runs_is_not_lost(bench, ralph):
    bench.plan("a")
    bench.run(*NIGHT, n=SERIAL)
    put(bench.worktrees[0], {"committed.txt": ""})
    commit_all(bench.worktrees[0])
    put(bench.worktrees[0], {"edited.txt": ""})
    ralph("prune", "--keep", "0", "--yes")
    assert files_on("night") == ["a.txt", "committed.txt", "edited.txt", "plan.md"]
    assert not bench.worktrees


@pytest.mark.parametrize(("is_shared", "commits"), [(False, ["a"]), (True, ["a (unfinished)", "a"])])
def test_unfinished_work_is_committed_and_later_replaced_unless_it_was_shared(bench, is_shared, commits):
    bench.plan("a")
    bench.scripts(f"if [ $try = 1 ]; then echo half >half.txt; exit; fi; {WORK}")
    bench.run(*NIGHT, "--max-iterations", "1", n=SERIAL, code=3)
    assert bench.commits("night") == ["a (unfinished)"]
    if is_shared:
        git("update-ref", "refs/remotes/origin/night", "night")
    assert "Lost" not in bench.resume("--max-iterations", "2")
    assert bench.commits("night") == commits
    assert files_on("night") == ["a.txt", "half.txt", "plan.md"]


def test_a_parked_tasks_work_stays_out_of_the_next_tasks_commit(bench):
    bench.plan("a", "b")
    bench.scripts(WORK, a=f"{WRITE}; echo '<blocked>Which one?</blocked>'; exit")
    bench.run(*NIGHT, n=SERIAL, code=5)
    assert bench.commits("night") == ["a (unfinished)", "b"]


def test_a_loop_without_a_plan_is_one_commit_with_no_secret_or_dependency(project, ralph):
    put(project, {"app/code.txt": "old\n"})
    commit_all(project)
    litter = "mkdir node_modules; touch node_modules/x .env; git add -A; git commit -qm wip"
    agent = ShellAgent(project.parent, litter, f"echo new >code.txt; {SAY_DONE}")
    done = ralph("run", "Renew the code", *NIGHT, "--commit", *agent.options, cwd=project / "app")
    assert "secret: app/.env" in done.stdout
    assert git("log", "--format=%s", "main..night") == "Renew the code"
    assert files_on("night") == ["app/code.txt"]


@both_ways
def test_a_check_uses_the_checkouts_virtualenv_on_the_branchs_code(bench, project, workers):
    bench.plan("a", files={"src/answer.py": "N = 1\n", ".gitignore": ".venv/\n__pycache__/\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    put(next(project.glob(".venv/lib/*/site-packages")), {"answer.pth": f"{project}/src\n"})
    bench.scripts(f'if [ $try = 1 ]; then echo "N = 100"; else echo "N = 2"; fi >src/answer.py; {TICK}')
    bench.run(*NIGHT, "--verify", ".venv/bin/python -Ic 'import answer; assert answer.N < 10'", n=workers)
    assert git("show", "night:src/answer.py") == "N = 2"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--branch", "two words"), "git does not allow"),
        (("--branch", "main"), "checked out in"),
        (("--branch", "main/next"), "Cannot make branch"),
        ((*NIGHT, "--verify", "no-such-check"), "cannot be started"),
        ((*NIGHT, "--worktree-setup", "exit 7"), "exit code 7"),
    ],
)
def test_a_start_that_is_refused_leaves_no_branch_and_no_worktree(bench, options, cause):
    bench.plan("a")
    assert cause in bench.run(*options, n=SERIAL, code=2)
    assert git("branch", "--format=%(refname:short)") == "main"
    assert not bench.worktrees


@both_ways
def test_the_commands_act_on_the_branch(bench, project, ralph, workers):
    bench.plan("a", files={"mine.txt": "old\n"})
    bench.run(*NIGHT, n=workers)
    put(project, {"mine.txt": "new\n"})
    before = checkout(project)
    assert "+++ b/a.txt" in ralph("diff").stdout
    assert "1 of 1 task done" in ralph("tasks").stdout
    assert "<promise>" in ralph("logs", "1").stdout
    assert "branch night" in ralph("rollback", "0", "--yes").stdout
    assert git("diff", "main", "night") == ""
    assert "0 of 1 task done" in ralph("tasks").stdout
    assert checkout(project) == before


def test_the_commands_act_on_a_parallel_result_that_could_not_be_delivered(bench, project, ralph):
    bench.plan("a", files={"mine.txt": "old\n"})
    bench.scripts(f'{WRITE}; echo new >"$main/mine.txt"')
    bench.run()
    [branch] = bench.branches
    assert bench.status["branch"] == branch
    diff = ralph("diff").stdout
    assert "+++ b/a.txt" in diff
    assert "mine.txt" not in diff
    assert "1 of 1 task done" in ralph("tasks").stdout
    undo = ralph("rollback", "0", "--yes").stdout.split("ralph ")[-1].split()
    assert git("diff", "main", branch) == ""
    ralph(*undo, "--yes")
    assert git("show", f"{branch}:a.txt") == "a"
    assert bench.read("mine.txt") == "new\n"
    assert not bench.worktrees


def test_runs_on_two_branches_go_on_at_once_but_not_two_on_one(bench, ralph):
    bench.plan("a")
    bench.scripts(f"[ $try != 1 ] || signalled never; {WORK}")
    bench.start(*NIGHT, n=SERIAL)
    bench.begun("a")
    assert "holds branch night" in bench.run(*NIGHT, n=SERIAL, code=1)
    bench.run("--branch", "day", n=SERIAL)
    assert "is cancelled" in ralph("cancel").stdout
    git("switch", "-q", "night")


def test_a_cancel_after_a_crash_commits_the_work_and_frees_the_branch(bench, ralph):
    bench.plan("a")
    bench.scripts(f"{WRITE}; signal written; signalled never")
    process = bench.start(*NIGHT, n=SERIAL)
    until((bench.meet / "written").exists)
    process.kill()
    process.wait()
    ralph("cancel")
    assert bench.commits("night") == ["a (unfinished)"]
    git("switch", "-q", "night")


@both_ways
def test_an_edit_to_a_file_that_a_check_created_is_committed_but_a_rewritten_report_is_not(bench, workers):
    bench.plan("a")
    check = "test -f lock || echo generated >lock; echo $$ >report"
    bench.scripts(f"echo pinned >>lock; echo mine >report; {WORK}")
    bench.run(*NIGHT, "--verify", check, n=workers)
    assert git("show", "night:lock") == "generated\npinned"
    assert "report" not in files_on("night")


@both_ways
def test_no_secret_or_local_path_reaches_a_commit_or_a_pull_request(bench, project, ralph, workers):
    bench.plan("a", files={".gitignore": ".env\n"})
    put(project, {".env": "DB=hunter2-hunter2\n"})
    bench.scripts(f'{WORK}; echo "Used hunter2-hunter2 in $PWD/a.txt"')
    bench.run(*NIGHT, n=workers)
    assert "Used [redacted] in a.txt" in git("log", "--format=%B", "night")
    assert r"Used \[redacted\] in a.txt" in ralph("pr", "--dry-run").stdout


@both_ways
def test_a_branch_that_goes_during_the_run_may_be_the_users_doing(bench, ralph, workers):
    bench.plan("a")
    git("branch", "old")
    bench.scripts(f'{WORK}; git -C "$main" branch -qD old')
    said = bench.run(*NIGHT, n=workers)
    assert "You or the agent changed these during the loop: branch old (deleted)." in said
    assert "Lost during" not in said
    ralph("rescue", "--yes")
    assert git("rev-parse", "old") == git("rev-parse", "HEAD")


def test_a_plan_that_would_be_ticked_in_the_checkout_is_refused(bench, project):
    bench.plan("a", files={"part/code.txt": ""})
    said = bench.run(*NIGHT, n=SERIAL, plan="../plan.md", cwd=project / "part", code=2)
    assert "would be ticked there" in said
