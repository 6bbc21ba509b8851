import sys
import threading

import pytest

from ralph_hooks.system.process import Captured, Program, capture, supervise
from ralph_hooks.system.processes import end_tree
from tests.rig.box import until
from tests.rig.scripted import is_alive

LINGER = "sh -c 'echo $$ >pid.new; mv pid.new pid; exec sleep 200'"
STARTED = "until [ -f pid ]; do sleep 0.01; done"


def ignore(stream, data):
    pass


@pytest.mark.posix
def test_a_helper_gives_its_code_and_both_streams():
    assert capture(Program("cat; echo bad >&2; exit 3", stdin="é".encode())) == Captured(3, "é", "bad\n")


def test_a_program_that_is_missing_cannot_start():
    with pytest.raises(FileNotFoundError):
        capture(Program(["no-such-program"]))


def test_no_output_is_lost_at_the_end():
    assert len(capture(Program([sys.executable, "-c", "print(end='x' * 10_000_000)"])).stdout) == 10_000_000


@pytest.mark.posix
@pytest.mark.parametrize("child", [LINGER, f"{LINGER} >/dev/null 2>&1", f"setsid {LINGER} >/dev/null 2>&1"])
def test_a_background_child_ends_with_its_program(project, child):
    assert capture(Program(f"{child} & {STARTED}", project)).code == 0
    assert not is_alive(project / "pid")


@pytest.mark.posix
def test_descendants_can_be_spared(project):
    capture(Program(f"{LINGER} >/dev/null 2>&1 & {STARTED}", project, mark="spared", spare_descendants=True))
    was_alive = is_alive(project / "pid")
    end_tree(0, "spared")
    assert was_alive


@pytest.mark.posix
def test_the_deadline_holds_while_the_caller_is_blocked(project):
    def block(stream, data):
        until(lambda: not is_alive(project / "pid"))

    outcome = supervise(Program("echo $$ >pid; echo hello; sleep 200", project, timeout=0.5), block)
    assert outcome.ending == "timeout"
    assert outcome.code is None


@pytest.mark.posix
def test_what_a_program_says_to_ctrl_c_is_heard(project):
    said = []
    code = (
        "import signal, time\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # a job in the background inherits it ignored
        "try: print(end='.', flush=True); time.sleep(200)\n"
        "except KeyboardInterrupt: print('bill')"
    )
    program = Program([sys.executable, "-c", code], interrupt_first=True)
    outcome = supervise(program, lambda stream, data: said.append(data), should_stop=lambda: bool(said))
    assert outcome.ending == "stopped"
    assert b"".join(said) == b".bill\n"


@pytest.mark.posix
def test_no_thread_is_left_behind():
    before = set(threading.enumerate())
    supervise(Program("yes", stdin=b"x" * 1_000_000), ignore, should_stop=lambda: True)
    until(lambda: set(threading.enumerate()) <= before)
