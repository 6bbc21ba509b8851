import subprocess
import threading

import pytest

from ralph_hooks.core.model import Event, Loop
from ralph_hooks.runner import display
from tests.rig.box import RALPH, until
from tests.rig.scripted import SAY_DONE


class StuckScreen:
    def __init__(self):
        self.shown = []
        self.is_free = threading.Event()

    def stream(self, text):
        self.is_free.wait()
        self.shown.append(text)

    def event(self, loop, event, text):
        self.stream(text)


def test_a_stuck_screen_loses_output_but_no_event(monkeypatch):
    monkeypatch.setattr(display, "BACKLOG_SIZE", 1000)
    screen = StuckScreen()
    buffered = display.BufferedDisplay(screen)
    for number in range(1000):
        buffered.stream(f"{number}\n")
    buffered.event(Loop(), Event("warning", "kept"), "kept")
    screen.is_free.set()
    buffered.close()
    *output, notice, event = screen.shown
    assert output == [f"{number}\n" for number in range(len(output))]
    assert len(output) < 10
    assert "fell behind" in notice
    assert event == "kept"


def test_a_run_ends_in_time_while_nobody_reads_its_output(project, store):
    options = ["--live", "--timeout", "1s", "--max-iterations", "1", "--agent-cmd", "seq 30000; sleep 300"]
    with subprocess.Popen([RALPH, "run", "Go", *options], stdout=subprocess.PIPE, text=True) as runner:
        until(lambda: [loop.state for loop in store.loops()] == ["exhausted"])
        shown = runner.stdout.read()
    assert "\n30000\n" in shown
    assert runner.returncode == 3


@pytest.mark.parametrize("option", ["--live", "--json"])
@pytest.mark.parametrize("closing", ["| true", ">&-", ">/dev/full"])
def test_a_closed_stdout_changes_no_exit_code(project, closing, option):
    line = f'set -o pipefail; "$0" run Go {option} --agent-cmd "$1" {closing}'
    done = subprocess.run(["bash", "-c", line, RALPH, SAY_DONE], capture_output=True, text=True)
    assert done.stderr == ""
    assert done.returncode == 0
