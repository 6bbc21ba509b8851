import pytest

from ralph_hooks.core.errors import UsageError
from ralph_hooks.setup.project.changes import Changes
from tests.rig.box import write
from tests.setup.project.samples import tree


def change(changes):
    changes.write("old", b"replaced")
    changes.write("deep/er/new", b"new")
    changes.move("moving", "deep/moved")
    changes.write("deep/moved", b"mended")


def test_a_failure_undoes_everything(project):
    write(project / "old", "1"), write(project / "moving", "2")
    before = tree(project)
    with pytest.raises(KeyboardInterrupt), Changes(project) as changes:
        change(changes)
        raise KeyboardInterrupt
    assert tree(project) == before


def test_each_backup_holds_the_originals(project):
    backups = []
    for text in ("first", "second"):
        write(project / "old", text)
        with Changes(project) as changes:
            changes.write("old", b"once")
            changes.write("old", b"twice")
        backups.append(project / changes.backup / "old")
    assert [path.read_text() for path in backups] == ["first", "second"]


def test_nothing_is_written_through_a_link_out_of_the_project(project, tmp_path):
    (project / ".ralphrc").symlink_to(outside := write(tmp_path / "other", "theirs"))
    with pytest.raises(UsageError, match="link"), Changes(project) as changes:
        changes.write(".ralphrc", b"ours")
    assert outside.read_text() == "theirs"
