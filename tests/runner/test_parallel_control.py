"""The limits that workers share, and stopping a run at any moment."""

import os
import signal
import time

import pytest

from ralph_hooks import engine
from tests.rig.box import until
from tests.rig.scripted import git, is_alive
from tests.runner import parallel_rig
from tests.runner.parallel_rig import WRITE

bench = parallel_rig.bench
ENDLESS = f"{WRITE}; exit"
HANG = 'echo half >half.txt; echo $$ >"$meet/pid"; signal hanging; signalled never'
LIMIT = "echo 'Your quota will reset after {}.' >&2; exit 1"


def waiting(bench):
    return [worker for worker in bench.status["workers"] if worker["state"] == "waiting"]


@pytest.mark.parametrize("limit", [2, 7])
def test_the_iteration_limit_is_shared_and_never_overrun(bench, limit):
    bench.plan(*"abcd")
    bench.scripts(ENDLESS)
    bench.run("--max-iterations", str(limit), n=3, code=3)
    assert len(bench.prompts()) == bench.status["iteration"] == limit
    assert "Raise it" in bench.resume(code=2)
    bench.scripts()
    bench.resume("--max-iterations", str(limit + 4))
    assert sum(len(bench.read(f"{task}.txt").split()) for task in "abcd") == limit + 4
    bench.assert_tidy()


def test_the_time_budget_is_the_runs(bench):
    bench.plan(*"abc")
    bench.scripts(f"{WRITE}; sleep 999")
    assert "time budget of 12s" in bench.run("--max-time", "12s", code=3)
    assert bench.commits() == []
    assert [bench.commits(branch) for branch in bench.branches] == [["a (unfinished)"], ["b (unfinished)"]]
    assert not bench.prompts("c")


def test_the_time_budget_holds_while_a_worker_waits(bench):
    bench.plan("a", "b")
    bench.scripts(LIMIT.format("2h"))
    assert "--max-time" in bench.run("--max-time", "4s", code=3)
    assert not waiting(bench)


def test_until_holds_while_a_worker_waits(bench, store):
    bench.plan("a", "b")
    bench.scripts(LIMIT.format("1h"))
    process = bench.start("--until", time.strftime("%H:%M", time.gmtime(time.time() + 7200)))
    until(bench.prompts)  # either may be first, and then the other is never called
    until(lambda: len(waiting(bench)) == 2)
    engine.update(store, bench.status["id"], lambda run: run._replace(deadline=time.time()))
    assert "past the --until time" in process.communicate()[0] and process.returncode == 3


def test_the_hourly_limit_is_shared(bench, ralph):
    bench.plan(*"abcde")
    process = bench.start("--calls", "3")
    until(bench.prompts)
    until(lambda: len(waiting(bench)) == 2)
    assert len(bench.prompts()) == 3 and "hourly limit of 3 calls" in waiting(bench)[0]["reason"]
    ralph("cancel")
    assert process.wait() == 130 and len(bench.commits()) == 3


def test_one_usage_limit_holds_every_worker_and_a_resume_tries_at_once(bench, ralph):
    bench.plan("a", "b")
    held = 'await grep -q "usage limit" "$main/.ralph/logs/ralph.log"'
    bench.scripts(a=f"begun b; {LIMIT.format('2h')}", b=f"{held}; {ENDLESS}")
    process = bench.start()
    bench.begun("a")
    until(lambda: len(waiting(bench)) == 2)
    assert len(bench.prompts()) == 2 and len({worker["wake_at"] for worker in waiting(bench)}) == 1
    ralph("pause")
    assert process.wait() == 6
    bench.scripts()
    bench.resume()


def test_a_note_reaches_the_workers_and_the_tasks_that_start_later(bench, ralph):
    bench.plan(*"abcd")
    first = f"[ $try = 2 ] || {{ signalled go; {ENDLESS}; }}"
    bench.scripts(a=first, b=first)
    process = bench.start()
    bench.begun("a", "b")
    ralph("steer", "Use tabs")
    bench.signal("go")
    assert process.wait() == 0
    assert [prompt.count("Use tabs") for prompt in bench.prompts()] == [0, 1, 0, 1, 1, 1]


def test_a_pause_lands_what_is_finished_and_starts_nothing(bench, ralph):
    bench.plan(*"abc")
    bench.scripts(a=f"signalled go; {WRITE}", b=f"signalled go; {WRITE}; [ $try = 2 ] || exit 0")
    process = bench.start()
    bench.begun("a", "b")
    ralph("pause")
    bench.signal("go")
    assert process.wait() == 6 and bench.commits() == ["a"] and len(bench.prompts()) == 2
    ralph("steer", "Use tabs")
    bench.resume()
    assert bench.read("b.txt") == "b\nb\n" and all("Use tabs" in bench.prompts(task)[-1] for task in "bc")
    bench.assert_tidy()


@pytest.mark.parametrize("how", ["cancel", "Ctrl+C", "kill -9", "cancel, and the worktree is removed"])
def test_stopping_in_a_call_loses_nothing(bench, ralph, how):
    bench.plan("a", "b")
    bench.scripts(b=f"landed a; {HANG}")
    process = bench.start()
    until((bench.meet / "hanging").exists)
    if how.startswith("cancel"):
        ralph("cancel")
    else:
        os.killpg(process.pid, signal.SIGINT if how == "Ctrl+C" else signal.SIGKILL)
    assert process.wait() == (-9 if how == "kill -9" else 130)
    assert bench.status["state"] == ("paused" if how == "kill -9" else "cancelled")
    if "removed" in how:
        git("worktree", "remove", "--force", bench.worktrees[0])
    bench.scripts()
    bench.resume()
    assert bench.commits() == ["a", "b"] and len(bench.prompts("a")) == 1
    assert bench.read("half.txt") == "half\n" and not is_alive(bench.meet / "pid")
    bench.assert_tidy()


def test_a_cancel_during_the_queues_check_keeps_the_finished_task(bench, ralph):
    bench.plan("a")
    check = f'case $PWD in */trial) [ ! -f a.txt ] || ! mkdir "{bench.meet}/checking" || sleep 100;; esac'
    process = bench.start("--verify", check)
    until((bench.meet / "checking").exists)
    ralph("cancel")
    assert process.wait() == 130 and [path.name for path in bench.worktrees] == ["task-1"]
    bench.resume()
    assert bench.commits() == ["a"] and len(bench.prompts()) == 1
