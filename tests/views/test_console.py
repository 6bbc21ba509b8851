import subprocess

from tests.rig.box import RALPH
from tests.rig.scripted import SAY_DONE


def test_a_closed_pipe_changes_neither_the_work_nor_the_exit_code(project, store):
    with subprocess.Popen([RALPH, "run", "Go", "--agent-cmd", SAY_DONE], stdout=subprocess.PIPE) as run:
        run.stdout.close()
    assert run.returncode == 0
    assert store.loops(project)[0].state == "done"
