"""What a release has stored opens, whole, in every later one."""

import json
import subprocess
from pathlib import Path

import pytest

from ralph_hooks import __version__, engine
from ralph_hooks.store import Store
from ralph_hooks.system.home import project_folder
from tests.rig.scripted import ShellAgent

SAVED_PROJECT = Path("/tmp/ralph-example/project")


@pytest.mark.parametrize("version", sorted({"0.1.0", "0.2.0", __version__}))
def test_a_saved_store_opens_rolls_back_and_resumes(version, tmp_path, project, ralph):
    subprocess.run(["tar", "xzf", Path(__file__).with_name("releases") / f"{version}.tar.gz"], cwd=tmp_path)
    run, chat = json.loads(ralph("status", "--all", "--json").stdout)["loops"]
    assert (chat["state"], chat["task"], chat["tokens"], chat["driver"]) == ("done", "Say héllo", 100, "gemini")
    assert (run["state"], run["iteration"], run["current_task"]) == ("exhausted", 2, "Timer")

    with Store() as store:
        loop = store.find(run["id"])
        assert [done.outcome for done in store.iterations(loop.id, 1)] == ["1 task done", "progress"]
        assert [event.kind for event in store.events(loop.id).values()] == ["start", "task", "end", "steer"]
        assert [task.check for task in engine.known_tasks(store, loop)] == ["", "test -f timer"]
        project_folder(store.home, SAVED_PROJECT).rename(project_folder(store.home, project))
        for name in ("info/top", f"refs/loops/{loop.id}/inventory"):  # these name the folder that it was saved in
            (project_folder(store.home, project) / "snapshots.git" / name).unlink(missing_ok=True)
        store.save(loop._replace(project=str(project)))
    assert "+- [x] Clock" in ralph("diff", "1").stdout
    ralph("rollback", "2", "--yes")
    assert ((project / "mine.txt").read_text(), (project / "mine.txt").stat().st_mode & 0o777) == (
        "Zoë's work\n",
        0o600,
    )
    agent = ShellAgent(tmp_path, "touch timer; printf -- '- [x] Clock\\n- [x] Timer\\n' >plan.md")
    assert ralph("resume", "--max-iterations", "3", *agent.options).returncode == 0
    assert "Mind the gap" in agent.prompts[0]
