import os
from pathlib import Path

import pytest

from ralph_hooks.core.model import Loop
from ralph_hooks.workspace.redaction import Redactor


@pytest.mark.parametrize("slash", ["/", "\\"])
def test_a_local_path_is_taken_out_with_either_of_the_slashes_of_windows(project, monkeypatch, slash):
    text = f"{project.as_posix()}/tax.py, {Path.home().as_posix()}/notes".replace("/", slash)
    with monkeypatch.context() as patch:
        patch.setattr(os, "sep", "\\")
        redactor = Redactor([Loop(project=str(project))], {})
        cleaned = redactor.clean(text)
    assert cleaned == f"tax.py, ~{slash}notes"
