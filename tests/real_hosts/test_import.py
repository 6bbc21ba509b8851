import pytest

from ralph_hooks.core.agents import PRODUCTS
from tests.rig.box import write
from tests.rig.hosted import steps
from tests.rig.model import Run, Say, writing
from tests.setup.project.samples import ANSWER, PRD, planned

pytestmark = pytest.mark.hosts
ALLOWED = "Write,Bash(touch *)"


def attempts(host, folder):
    """Ways to write a file, one with each of the host's tools. In test_agents.py they succeed."""
    by_tool = [] if host == "codex" else [writing(host, folder / "written")]
    return [Run("touch ran"), *by_tool]


def import_plan(box, host, *replies):
    write(box.project / "timer.md", PRD)
    write(box.project / ".ralphrc", f"ALLOWED_TOOLS='{ALLOWED}'\n")
    steps(box, *replies)
    done = box.run("ralph", "import", "timer.md", ".", "--agent", host)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [task.id for task in planned(box.project)] == ["ring", "count"]


@pytest.mark.parametrize("host", PRODUCTS)
def test_the_agent_writes_the_plan_and_cannot_write_a_file(box, host):
    writes = attempts(host, box.project)
    import_plan(box, host, *writes, Say(ANSWER))
    assert sum(turn.after_tool for turn in box.model.turns) == len(writes)
    assert {path.name for path in box.project.iterdir()} == {"timer.md", ".ralph", ".ralphrc"}
    assert "Ring at zero" in box.model.starts[0].text


def test_a_plan_without_tasks_is_asked_for_again(box):
    import_plan(box, "claude", Say('{"tasks": []}'), Say(ANSWER))
    assert "at least 1 item" in box.model.starts[1].text
