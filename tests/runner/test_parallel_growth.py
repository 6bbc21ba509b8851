"""A parallel run's check runs and snapshots grow in step with its plan, and an undone task is still caught."""

import os
from pathlib import Path

from tests.runner import parallel_rig
from tests.runner.parallel_rig import WRITE

bench = parallel_rig.bench


def with_checks(*tasks, check="test -f {}.txt"):
    return [f"{task}\n  - check: `{check.format(task)}`" for task in tasks]


def test_tasks_own_checks_run_at_most_five_times_a_task_and_snapshots_are_stored_once(bench):
    counter = bench.meet / "check-runs"
    bench.plan(*with_checks(*"abcd", check=f'echo >>"{counter}"; test -f {{}}.txt'))
    bench.run("--trust")
    assert len(counter.read_text()) <= 5 * 4
    assert len(list(Path(os.environ["RALPH_HOME"]).glob("projects/*/snapshots.git"))) == 1


def test_a_check_of_the_test_that_its_task_adds_runs_at_most_five_times(bench):
    counter = bench.meet / "check-runs"
    files = {"tests/test_0.sh": "true\n", "counted": f"echo >>'{counter}'; sh $1\n"}
    bench.plan(*with_checks(*"ab", check="sh counted tests/test_{}.sh"), files=files)
    bench.scripts(f'{WRITE}; echo "test -f $task.txt" >tests/test_$task.sh')
    bench.run("--trust")
    assert len(counter.read_text()) <= 5 * 2


def test_a_suite_that_each_task_adds_to_runs_five_times_a_task_and_three_times_for_the_run(bench):
    counter = bench.meet / "check-runs"
    bench.plan(*"abc", files={"tests/test_0.sh": "true\n"})
    bench.scripts(f'{WRITE}; echo "test -f $task.txt" >tests/test_$task.sh')
    bench.run("--verify", f'echo >>"{counter}"; cat tests/*.sh | sh -e')
    assert len(counter.read_text()) <= 5 * 3 + 3


def test_a_task_that_a_later_one_undoes_is_done_again(bench):
    bench.plan(*with_checks("a", "b"))
    bench.scripts(b=f"rm a.txt; {WRITE}")
    assert "a is open again, as a later task has undone it" in bench.run("--trust", n=1)
    assert "`test -f a.txt` fails" in bench.prompts("a")[1]
    assert bench.commits() == ["a", "b", "Reopen a", "a"]
    bench.assert_tidy()


def test_the_commit_that_reopens_a_task_holds_no_secret(bench, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "opensesame")
    bench.plan("a logs in with opensesame\n  - check: `test -f a.txt`", *with_checks("b"))
    bench.scripts(b=f"rm a.txt; {WRITE}")
    bench.run("--trust", n=1)
    subject = "a logs in with [redacted]"
    assert bench.commits() == [subject, "b", f"Reopen {subject}", subject]


def test_two_tasks_that_keep_undoing_each_other_are_never_done(bench):
    bench.plan(*with_checks("a", "b"))
    bench.scripts(f"rm -f a.txt b.txt; {WRITE}")
    bench.run("--trust", n=1, code=5)
    assert "keep undoing it" in bench.status["parked"]["a"]
    assert bench.read("plan.md").startswith("- [ ] a")
