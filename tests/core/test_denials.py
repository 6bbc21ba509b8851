import shlex

import pytest

from ralph_hooks.core import parallel, resuming
from ralph_hooks.core.tasks import Task
from ralph_hooks.reports import labels
from tests.core.world import after, new

DENIED = {"denied": ("npm install a",), "missing_tools": ("Bash(npm install *)",)}
GIVES_UP = "<blocked>I may not run npm.</blocked>"
OPTION = '--allowed-tools "Bash(npm install *)"'


def test_repeated_denials_end_with_the_command_that_allows_them():
    loop = after(after(new(), novel=False, **DENIED), novel=False, **DENIED)
    assert loop.state == "blocked"
    assert f"`ralph resume {OPTION}`" in loop.reason
    assert labels.resume(loop) == f"ralph resume {loop.id} {OPTION}"
    assert resuming.resume(loop, {}, 0).missing_tools == ()


def test_so_does_an_agent_that_gives_up_at_the_first_denial():
    assert f"`ralph resume {OPTION}`" in after(new(), GIVES_UP, **DENIED).reason


@pytest.mark.parametrize("reply", ["Working.", GIVES_UP])
def test_a_spent_limit_is_raised_in_the_same_command(reply):
    loop = after(new(max_iterations=1), reply, novel=False, **DENIED)
    assert f"`ralph resume --max-iterations 2 {OPTION}`" in loop.reason
    assert labels.resume(loop).endswith(f"{loop.id} --max-iterations 2 {OPTION}")


@pytest.mark.parametrize("given", ["WebFetch", "Bash(echo '$HOME' \"a\" !)"])
def test_what_was_allowed_stays_allowed(given):
    loop = after(new(allowed_tools=given), GIVES_UP, **DENIED)
    assert shlex.split(labels.resume(loop))[-1] == f"{given},Bash(npm install *)"


def test_a_denial_that_the_agent_got_past_is_not_advised():
    loop = after(after(new(), novel=False, **DENIED), **DENIED)
    assert "--allowed-tools" not in after(loop, GIVES_UP).reason


def test_a_task_that_was_parked_for_a_denial_is_remembered_until_the_end():
    tasks = (Task("a", "A"), Task("b", "B"))
    loop = after(new(tasks=tasks), GIVES_UP, tasks=tasks, **DENIED)
    loop = after(loop, tasks=tasks, ticked=["b"])
    assert loop.state == "blocked"
    assert OPTION in loop.reason


def test_a_parallel_run_advises_what_its_workers_were_denied():
    task = Task("a", "A")
    worker = after(new()._replace(parent="run"), GIVES_UP, **DENIED)
    run = parallel.with_parked(new(tasks=(task,), parallel=2), task, worker, parallel.reason_to_park(worker, False))
    assert parallel.end_run(run, [task], None, None).reason.count(OPTION) == 1
