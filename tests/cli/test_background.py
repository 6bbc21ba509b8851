"""`--detach`, through the real command line."""

import json
import os
import pty
import subprocess

import pytest

from tests.rig.box import RALPH, until
from tests.rig.scripted import SAY_DONE, ShellAgent, put

WAIT_FOR_GO = "i=0; until [ -e ../go ] || [ $i = 1200 ]; do i=$((i + 1)); sleep 0.05; done; echo work >work.txt"


@pytest.fixture
def agent(project, ralph):
    yield ShellAgent(project.parent, f"env >../env; {WAIT_FOR_GO}; {SAY_DONE}")
    ralph("cancel")


def finish(project, store):
    (project.parent / "go").touch()
    until(lambda: not store.active())
    return store.loops(project)[0]


def test_the_command_returns_while_the_run_goes_on(ralph, project, store, agent):
    done = ralph("run", "Do it", "--detach", *agent.options)
    [loop] = store.active()
    assert done.returncode == 0
    assert done.stdout.startswith(f"Loop {loop.id} started with")
    assert "goes on in the background" in done.stdout
    assert finish(project, store).state == "done"
    assert "RALPH_BACKGROUND" not in (project.parent / "env").read_text()


def test_a_question_is_asked_first_and_the_run_outlives_the_terminal(project, store, agent):
    put(project, {".ralphrc": "VERIFY_COMMAND='cat work.txt'\n"})
    ours, theirs = pty.openpty()
    # With setsid --ctty, the terminal is the command's own, and closing it hangs up on all that is left of it.
    argv = ["setsid", "--wait", "--ctty", RALPH, "run", "Do it", "--detach", *agent.options]
    with subprocess.Popen(argv, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"Approve them?" not in shown:
            shown += os.read(ours, 1000)
        os.write(ours, b"y\n")
    os.close(ours)
    assert process.returncode == 0
    assert finish(project, store).verified


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [({}, ("--verify", "no-such-check"), "cannot be started"), ({".ralphrc": "VERIFY_COMMAND=true"}, (), "--trust")],
)
def test_a_failure_to_start_is_reported(ralph, project, store, agent, files, options, cause):
    put(project, files)
    done = ralph("run", "Do it", "--detach", *agent.options, *options)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not store.loops()


def test_a_run_that_ends_before_any_call_shows_its_ending(ralph, project, agent):
    put(project, {"plan.md": "- [x] Done already\n"})
    done = ralph("run", "--plan", "plan.md", "--detach", *agent.options)
    assert done.returncode == 0
    assert "done after 0 iterations" in done.stdout


def test_a_resume_can_be_detached_and_speak_json(ralph, project, store, agent):
    ralph("run", "Do it", "--max-iterations", "1", "--agent-cmd", "true")
    done = ralph("resume", "--max-iterations", "2", "--detach", "--json", *agent.options)
    events = [json.loads(line)["event"] for line in done.stdout.splitlines()]
    assert events[0] == "resume"
    assert events[-1] == "detach"
    assert finish(project, store).state == "done"
