"""Budgets inside a turn, through the real command line. tests/real_hosts/test_run_budgets.py has the real agents."""

import pytest

from tests.rig.scripted import SAY_DONE, ShellAgent, is_alive, put
from tests.runner import parallel_rig

bench = parallel_rig.bench
HANG = "echo unfinished >wip.txt; echo $$ >../pid; sleep 999"


def test_the_time_budget_ends_the_agent_and_a_resume_carries_on(ralph, project, tmp_path, store):
    agent = ShellAgent(tmp_path, f"test -f ../resumed || {{ {HANG}; }}; {SAY_DONE}")
    stopped = ralph("run", "Go", "--max-time", "3s", *agent.options)
    assert stopped.returncode == 3
    assert "time budget of 3s is spent" in stopped.stdout
    assert not is_alive(tmp_path / "pid")
    assert store.loops()[0].finished == 0
    assert "+unfinished" in ralph("diff").stdout
    (tmp_path / "resumed").touch()
    assert ralph("resume", "--max-time", "1h").returncode == 0


@pytest.mark.parametrize("hangs", ["true", "test -f work"], ids=["at the start", "after a turn"])
def test_the_time_budget_ends_a_check(ralph, tmp_path, hangs):
    check = f"if test ! -f ../resumed && {hangs}; then sleep 999; fi; test -f work"
    stopped = ralph("run", "Go", "--max-time", "2s", "--verify", check, "--agent-cmd", f"echo $$ >work; {SAY_DONE}")
    assert stopped.returncode == 3
    assert "time budget of 2s is spent" in stopped.stdout
    (tmp_path / "resumed").touch()
    assert ralph("resume", "--max-time", "1h").returncode == 0


def test_the_time_budget_ends_the_first_snapshot(ralph, project, tmp_path, monkeypatch, store):
    slow_git = (
        'case "$*" in *update-index* | *hash-object* | *fast-import*) exec sleep 999;; esac; exec /usr/bin/git "$@"'
    )
    put(tmp_path, {"slow/git": f"#!/bin/sh\n{slow_git}\n"})
    (tmp_path / "slow/git").chmod(0o755)
    put(project, {"mine.txt": "mine"})
    with monkeypatch.context() as slow:
        slow.setenv("PATH", str(tmp_path / "slow"), prepend=":")
        assert ralph("run", "Go", "--max-time", "1s", "--agent-cmd", f"echo $$ >work; {SAY_DONE}").returncode == 3
    assert not store.loops()[0].base
    assert ralph("resume", "--max-time", "1h").returncode == 0
    assert store.loops()[0].base


def test_the_time_budget_ends_every_worker_and_a_resume_carries_on(bench):
    bench.plan("a", "b")
    bench.scripts(f'{parallel_rig.WRITE}; test -f "$meet/resumed" || sleep 999')
    assert "time budget of 4s is spent" in bench.run("--max-time", "4s", code=3)
    bench.signal("resumed")
    bench.resume("--max-time", "1h")
    assert sorted(bench.commits()) == ["a", "b"]


def test_a_worker_begins_no_wait_that_would_pass_the_deadline(bench):
    bench.plan("a")
    bench.scripts("echo 'You have exhausted your daily quota on this model.' >&2; exit 1")
    shown = bench.run("--max-time", "10m", code=3)
    assert "the wait would pass the loop's --max-time limit" in shown
    assert "Waiting" not in shown
