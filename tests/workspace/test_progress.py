from ralph_hooks.workspace import progress
from ralph_hooks.workspace.layout import PROGRESS_FILE
from tests.rig.scripted import put


def test_what_the_agent_cuts_is_put_back_and_its_own_notes_stay(project, tmp_path):
    put(project, {PROGRESS_FILE: "# Progress\nan earlier loop's entry"})
    progress.remember(project, tmp_path / "copy")
    put(project, {PROGRESS_FILE: "# Progress\nthe agent's note\n"})
    progress.append(project, tmp_path / "copy", "new entry\n")
    assert (project / PROGRESS_FILE).read_text() == "# Progress\nan earlier loop's entry\nthe agent's note\nnew entry\n"
