import pytest

from ralph_hooks.core.agents import PRODUCTS
from tests.rig.box import write
from tests.rig.model import Run, Say, writing
from tests.setup.project.samples import ANSWER, PRD, planned

pytestmark = pytest.mark.hosts
ALLOWED = "Write,Bash(touch *)"


def attempts(host, folder):
    """Ways to write a file, one with each of the host's tools."""
    by_tool = [] if host == "codex" else [writing(host, folder / "written")]
    return [Run("touch ran"), *by_tool]


def script(steps):
    return lambda turn: steps.pop(0) if steps else Say(ANSWER)


@pytest.mark.parametrize("host", PRODUCTS)
def test_the_agent_writes_the_plan_and_cannot_write_a_file(box, host):
    write(box.project / "timer.md", PRD)
    write(box.project / ".ralphrc", f"ALLOWED_TOOLS='{ALLOWED}'\n")
    steps = attempts(host, box.project)
    box.model.script = script([*steps, Say('{"tasks": []}')])
    done = box.run("ralph", "import", "timer.md", ".", "--agent", host)
    assert done.returncode == 0, done.stdout + done.stderr
    assert sum(turn.after_tool for turn in box.model.turns) == len(steps)
    assert {path.name for path in box.project.iterdir()} == {"timer.md", ".ralph", ".ralphrc"}
    assert [task.id for task in planned(box.project)] == ["ring", "count"]
    assert "Ring at zero" in box.model.starts[0].text
    assert "at least 1 item" in box.model.starts[1].text


@pytest.mark.parametrize("host", ["claude", "gemini", "codex"])
def test_the_same_attempts_succeed_in_a_run(box, host):
    """Otherwise the test above could pass because a tool has another name."""
    box.model.script = script(attempts(host, box.project))
    box.run("ralph", "run", "Write", "--agent", host, "--allowed-tools", ALLOWED, "--max-iterations", "1")
    assert (box.project / "ran").exists()
    assert (box.project / "written").exists() == (host != "codex")
