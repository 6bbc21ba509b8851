import os
from unittest.mock import Mock

import pytest

from ralph_hooks.system import files


def test_a_folder_reads_as_no_file(project):
    assert files.read_if_present(project) is None


def test_a_write_waits_for_a_reader_that_is_in_the_way(project, monkeypatch):
    replace = os.replace

    def refuse_once(source, target):
        monkeypatch.setattr(os, "replace", replace)
        raise PermissionError

    monkeypatch.setattr(files, "_READER_WAIT", 60)
    monkeypatch.setattr(os, "replace", refuse_once)
    files.write_atomic(project / "plan.md", b"new")
    assert (project / "plan.md").read_bytes() == b"new"


def test_a_write_that_is_always_refused_leaves_the_file_as_it_was(project, monkeypatch):
    (project / "plan.md").write_bytes(b"old")
    monkeypatch.setattr(files, "_READER_WAIT", 0.05)
    monkeypatch.setattr(os, "replace", Mock(side_effect=PermissionError))
    with pytest.raises(PermissionError):
        files.write_atomic(project / "plan.md", b"new")
    assert {path.name: path.read_bytes() for path in project.iterdir()} == {"plan.md": b"old"}
