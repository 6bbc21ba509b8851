"""The merge queue: conflicts, checks, the test guard and parking."""

import os
from pathlib import Path

import pytest

from ralph_hooks.runner.parallel import forget
from tests.rig.scripted import commit_all, git, put
from tests.runner import parallel_rig
from tests.runner.parallel_rig import WRITE

bench = parallel_rig.bench
KEEP_BOTH = "grep -v '^[<=>]\\{7\\}' $file >kept; mv kept $file"
BLOCKED = "echo '<blocked>Which database?</blocked>'; exit"
SUITE = {"check.sh": 'for t in tests/*.sh; do sh -e "$t" || exit 1; done\n', "tests/test_all.sh": "true\n"}
CHECK = ("--verify", "sh check.sh")


def clash(bench, first, second, later):
    """a lands first, though b began from the same base. `later` is what b does when it is sent back."""
    bench.scripts(a=f"begun b; {first}", b=f"if [ $try = 1 ]; then landed a; {second}\nelse {later}\nfi")


def test_a_conflict_goes_back_to_the_agent_and_ralph_concludes_the_merge(bench):
    bench.plan("a", "b", files={"list": "start\n"})
    clash(bench, "echo a >>list", "echo b >>list", f"file=list; {KEEP_BOTH}")
    assert "b did not land. It conflicts with other work in list." in bench.run()
    assert "merge conflicts in list" in bench.prompts("b")[1]
    assert bench.read("list") == "start\nb\na\n" and bench.commits() == ["a", "b"]
    bench.assert_tidy()


def test_a_conflict_in_a_test_file_may_be_resolved_but_not_by_dropping_the_others_test(bench):
    bench.plan("a", "b", files=SUITE)
    add = f'{WRITE}; echo "test -f $task.txt" >>tests/test_all.sh'
    drop = "rm a.txt; echo 'test -f b.txt' >tests/test_all.sh"
    mend = "echo a >a.txt; printf 'true\\ntest -f a.txt\\ntest -f b.txt\\n' >tests/test_all.sh"
    clash(bench, add, add, f"if [ $try = 2 ]; then {drop}; else {mend}; fi")
    assert "Without its changes to tests/test_all.sh" in bench.run(*CHECK)
    assert bench.read("tests/test_all.sh") == "true\ntest -f a.txt\ntest -f b.txt\n"
    assert bench.status["verified"] and len(bench.prompts("b")) == 3


def test_changes_that_pass_apart_and_fail_together_go_back(bench):
    bench.plan("a", "b")
    clash(bench, "touch a.lock", "touch b.lock", "test -f a.lock && mv b.lock b.txt")
    bench.run("--verify", "if [ -f a.lock ] && [ -f b.lock ]; then echo $((6 * 7)) locks; exit 1; fi")
    assert "42 locks" in bench.prompts("b")[1]
    assert git("ls-files").split() == ["a.lock", "b.txt", "plan.md"]


def test_a_landed_tasks_own_check_binds_later_tasks(bench):
    bench.plan("a\n  - check: `test ! -f b.lock`", "b")
    clash(bench, WRITE, "touch b.lock", "[ $try = 2 ] || mv b.lock b.txt")
    said = bench.run("--trust")
    assert said.count("did not land") == 1 and "broke a check. `test ! -f b.lock` fails" in bench.prompts("b")[2]
    assert bench.status["verified"]


def test_a_task_that_never_lands_is_parked_while_others_go_on(bench):
    bench.plan("a", "b", "c\n  - depends: b", "d", files={"list": "start\n"})
    clash(bench, "echo a >>list", "echo b >>list", ":")
    bench.run(code=5)
    [branch], why = bench.branches, bench.status["parked"]["b"]
    assert "3 attempts" in why and "markers are left in list" in why and branch in why
    assert len(bench.prompts("b")) == 3 and not bench.prompts("c")
    assert bench.commits() == ["a", "d"] and "\nb\n" in git("show", f"{branch}:list")
    bench.scripts(b=f"file=list; {KEEP_BOTH}")
    bench.resume()
    assert bench.commits() == ["a", "d", "b", "c"] and bench.read("list") == "start\nb\na\n"
    bench.assert_tidy()


def test_a_parked_task_resumes_with_what_the_user_has_done_since(bench, project):
    bench.plan("a", "b store the users")
    bench.scripts(b=f"echo half >half.txt; {BLOCKED}")
    bench.run(code=5)
    assert "Which database?" in (why := bench.status["parked"]["b store the users"]) and "resume" not in why
    put(bench.worktrees[0], {"hand.txt": "by hand\n"})
    put(project, {"answer.txt": "SQLite\n", "plan.md": "- [x] a\n- [ ] b store the users in SQLite\n"})
    commit_all(project)
    bench.scripts(b="cat half.txt hand.txt answer.txt >b.txt")
    bench.resume()
    assert bench.read("b.txt") == "half\nby hand\nSQLite\n" and "users in SQLite" in bench.prompts("b")[1]
    assert bench.read("plan.md") == "- [x] a\n- [x] b store the users in SQLite\n"
    bench.assert_tidy()


def test_a_stalled_task_is_parked_and_can_be_dropped(bench, project, ralph):
    bench.plan("a", "b")
    bench.scripts(b="exit")
    bench.run("--stall-after", "2", code=5)
    assert "stalled" in bench.status["parked"]["b"]
    assert ralph("tasks", "drop", "b", "--plan", "plan.md").returncode == 0
    commit_all(project)
    bench.resume()
    assert len(bench.prompts("b")) == 2


def test_the_guard_parks_a_task_until_its_test_changes_are_allowed(bench):
    bench.plan("a", "b", files={**SUITE, "tests/test_all.sh": "test -f old\n", "old": ""})
    bench.scripts(b="rm -f old; echo true >tests/test_all.sh")
    assert "ralph resume --allow-test-changes" in bench.run(*CHECK, code=5)
    bench.resume(code=5)
    assert bench.commits() == ["a"]
    bench.resume("--allow-test-changes")
    assert bench.commits() == ["a", "b"] and bench.status["verified"]


def test_a_check_may_stay_red_until_the_last_task(bench):
    bench.plan(*"abc")
    bench.run("--verify", "cat a.txt b.txt c.txt")
    assert bench.status["verified"] and len(bench.prompts()) == 3


def test_a_check_that_stays_red_is_not_done_until_it_is_mended(bench, project):
    bench.plan("a", "b")
    assert "`cat z.txt` fails" in bench.run("--verify", "cat z.txt", code=5)
    assert sorted(bench.commits()) == ["a", "b"]
    bench.resume(code=5)
    put(project, {"z.txt": ""})
    commit_all(project)
    bench.resume()
    assert bench.status["verified"] and len(bench.prompts()) == 2


def test_a_task_ticked_before_the_run_must_pass_its_check_too(bench):
    bench.plan(files={"plan.md": "- [x] old\n  - check: `cat old.txt`\n- [ ] a\n"})
    assert "`cat old.txt` fails" in bench.run("--trust", code=5)


def test_a_test_that_is_weakened_while_the_check_is_red_does_not_slip_through(bench):
    tests = {"tests/test_a.sh": "test -f a.txt\n", "tests/test_b.sh": "test -f b.txt\n"}
    bench.plan("a", "b\n  - depends: a", files={**SUITE, **tests})
    bench.scripts(a="echo true >tests/test_a.sh")
    said = bench.run(*CHECK, code=5)
    assert "only with the agent's changes to tests/test_a.sh" in said and "-test -f a.txt" in said
    bench.resume("--allow-test-changes")


def test_work_in_a_nested_repository_is_not_called_landed(bench):
    bench.plan("a")
    bench.scripts("git init -q lib; echo work >lib/code")
    assert "nested repository lib" in bench.run(code=5)
    git_folder = bench.worktrees[0] / "lib/.git"
    git_folder.rename(bench.meet / "set-aside")
    bench.resume()
    assert bench.read("lib/code") == "work\n" and len(bench.prompts()) == 1


def test_forgetting_a_run_leaves_no_worktree_and_keeps_only_unmerged_work(bench, store):
    bench.plan("a", "b")
    git("worktree", "add", "-q", "../mine")
    bench.scripts(a=f"{WRITE}; {BLOCKED}", b=BLOCKED)
    bench.run(code=5)
    assert len(bench.worktrees) == 3
    [kept] = forget(store.home, store.find(bench.status["id"]))
    assert bench.branches == [kept] and git("show", f"{kept}:a.txt") == "a"
    assert [path.name for path in bench.worktrees] == ["mine"]
    assert not list(Path(os.environ["RALPH_HOME"]).glob("worktrees/*"))


def test_an_approval_lets_a_parked_tasks_test_changes_land(bench, ralph):
    bench.plan("a", files={**SUITE, "tests/test_all.sh": "test -f old\n", "old": ""})
    bench.scripts("rm -f old; echo true >tests/test_all.sh")
    bench.run(*CHECK, code=5)
    assert ralph("approve", "--yes").returncode == 0
    bench.resume()
    assert bench.read("tests/test_all.sh") == "true\n"


@pytest.mark.parametrize("options", [(), ("--branch", "night")])
def test_an_approval_of_the_expectations_that_the_audit_lists_ends_the_run_done(bench, ralph, quick_pytest, options):
    test = "from answer import N\n\ndef test_it():\n    assert N == 1\n"
    bench.plan("a", files={"answer.py": "N = 1\n", "test_answer.py": test})
    bench.scripts("echo 'N = 22' >answer.py; sed -i 's/== 1/== 22/' test_answer.py")
    assert "test_it" in bench.run("--verify", "pytest", *options, code=5)
    calls = len(bench.prompts())
    ralph("approve", "--yes")
    assert bench.status["state"] == "done"
    assert len(bench.prompts()) == calls


def test_parked_work_that_no_commit_has_is_said_to_be_in_its_worktree(bench):
    bench.plan("a")
    bench.scripts(f"git init -q lib; echo work >lib/code; {BLOCKED}")
    said = bench.run(code=5)
    assert f"its work is in {bench.worktrees[0]}, not committed" in said
