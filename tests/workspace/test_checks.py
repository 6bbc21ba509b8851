import pytest

from ralph_hooks.system.processes import never_stop
from ralph_hooks.workspace.checks import Interrupted, Shell
from tests.rig.scripted import is_alive


@pytest.fixture
def shell(project):
    return Shell(project, 60, "checks-test", never_stop)


def test_a_check_gets_extra_variables(shell):
    assert shell.run("echo $EXTRA", env={"EXTRA": "given"}).output == "given\n"


def test_the_callback_sees_all_the_output_and_the_check_keeps_its_ends(shell):
    pieces = []
    check = shell.run("seq 50000; echo last >&2", on_output=pieces.append)
    assert b"".join(pieces).split() == [*(b"%d" % n for n in range(1, 50001)), b"last"]
    assert check.output.startswith("1\n2\n")
    assert check.output.endswith("50000\nlast\n")
    assert len(check.output) < 8100


def test_a_background_child_does_not_outlive_its_check(shell, project):
    assert shell.run("sleep 200 >/dev/null 2>&1 & echo $! >pid").passed
    assert not is_alive(project / "pid")


def test_the_end_of_one_command_spares_another_of_the_same_loop(shell):
    check = shell.run("echo go; until [ -f done ]; do sleep 0.01; done; sleep 0.2", None, lambda _: shell.run(">done"))
    assert check.passed


def test_a_stop_interrupts_a_check(shell):
    shell.should_stop = lambda: True
    with pytest.raises(Interrupted):
        shell.run("sleep 200")
