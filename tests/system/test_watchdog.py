"""A runner that is killed or suspended, through the real command line."""

import signal
import subprocess

import pytest

from ralph_hooks.system.processes import is_suspended
from tests.rig.box import RALPH, until
from tests.rig.scripted import SAY_DONE, is_alive

pytestmark = pytest.mark.posix

WAITS = (
    "setsid sleep 300 & echo $! >../child; echo $$ >../new; mv ../new ../pid; until [ -f ../go ]; do sleep 0.05; done"
)


@pytest.fixture
def start(project):
    """Start a run, and wait until its agent or check has begun to wait."""
    runners = []

    def start(*options):
        runners.append(subprocess.Popen([RALPH, "run", "Go", *options], stdout=subprocess.PIPE, text=True))
        until((project.parent / "pid").exists)
        return runners[-1]

    yield start
    for runner in runners:
        runner.kill()
        runner.communicate()


def has_gone(project):
    return not is_alive(project.parent / "pid") and not is_alive(project.parent / "child")


def is_held(project):
    return is_suspended(int((project.parent / "pid").read_text()))


@pytest.mark.parametrize("options", [["--agent-cmd", WAITS], ["--agent-cmd", "true", "--verify", WAITS]])
def test_an_agent_or_check_ends_when_its_runner_is_killed(start, project, options):
    start(*options).kill()
    assert until(lambda: has_gone(project))


def test_an_agent_is_suspended_and_goes_on_with_its_runner(start, project):
    runner = start("--agent-cmd", f"{WAITS}; {SAY_DONE}")
    runner.send_signal(signal.SIGSTOP)
    until(lambda: is_held(project))
    (project.parent / "go").touch()
    runner.send_signal(signal.SIGCONT)
    assert runner.wait(60) == 0


def test_the_timeout_holds_while_the_runner_is_suspended(start, project):
    runner = start("--agent-cmd", WAITS, "--timeout", "2s", "--max-iterations", "1")
    runner.send_signal(signal.SIGSTOP)
    until(lambda: has_gone(project))
    runner.send_signal(signal.SIGCONT)
    assert "Iteration 1: timed out" in runner.stdout.read()


def test_a_cancel_ends_the_agent_of_a_suspended_runner(start, project, ralph, store):
    runner = start("--agent-cmd", WAITS)
    # A runner that is suspended while it writes this would keep the store locked.
    until(lambda: store.loops()[0].scratch.agent_process)
    with store.transaction():
        pass
    runner.send_signal(signal.SIGSTOP)
    until(lambda: is_held(project))
    cancel = ralph("cancel")
    assert cancel.returncode == 0, cancel.stderr
    assert has_gone(project)
    runner.send_signal(signal.SIGCONT)
    assert runner.wait(60) == 130
