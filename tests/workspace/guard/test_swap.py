"""Whatever a run on older files does, the agent's files come back."""

from ralph_hooks.core.runs import Run
from ralph_hooks.workspace.guard.rerun import Rerun
from ralph_hooks.workspace.guard.swap import swapped
from ralph_hooks.workspace.restore import remove
from tests.rig.scripted import put


def test_a_file_that_stands_where_an_old_test_had_its_folder_comes_back(project, snapshots, take):
    base = take({"tool/test_a.py": "old"})
    remove(project, ["tool/test_a.py"])
    take({"tool": "the agent's"})
    with swapped(snapshots, "loop", "mark", base, ["tool/test_a.py"], {}):
        assert (project / "tool/test_a.py").read_text() == "old"
    assert (project / "tool").read_text() == "the agent's"


def test_a_file_comes_back_though_the_run_wrote_into_the_old_folder_of_its_name(project, snapshots, take):
    base = take({"data/a": "old"})
    remove(project, ["data/a"])
    take({"data": "the agent's"})
    with swapped(snapshots, "loop", "mark", base, ["data", "data/a"], {}):
        put(project, {"data/output": "of the run"})
    assert (project / "data").read_text() == "the agent's"
    assert [path.read_text() for path in snapshots.folder.glob("in-the-way-*/output")] == ["of the run"]


def test_what_the_old_code_writes_over_the_work_is_undone(project, snapshots, take):
    base = take({"code": "old", "golden": "old", "notes": "old"})
    take({"code": "new", "golden": "new", "built": "new"})
    rescued = []

    def run(command):
        put(project, {"golden": "old", "built": "old", "notes": "a person's"})
        return Run()

    rerun = Rerun(snapshots, "loop", "mark", base, run, lambda tree, paths: rescued.extend(paths))
    rerun._replace(work={"code", "golden"}, outputs={"built"}).with_files("t", ["code"], {})
    assert (project / "golden").read_text() == "new"
    assert (project / "built").read_text() == "new"
    assert (project / "notes").read_text() == "a person's"
    assert rescued == ["golden"]
