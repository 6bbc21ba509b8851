import sys
from pathlib import Path

import pytest

from ralph_hooks.workspace.bytecode import forget_bytecode
from tests.rig.scripted import put


@pytest.mark.posix  # the path would be too long for Windows
def test_the_cache_of_apples_python_is_forgotten_too(project, monkeypatch):
    cache = Path.home().joinpath("Library/Caches/com.apple.python", *project.parts[1:])
    put(cache, {"calc.cpython-39.pyc": "", "other.cpython-39.pyc": ""})
    monkeypatch.setattr(sys, "platform", "darwin")
    forget_bytecode(project, ["calc.py"])
    assert [path.name for path in cache.iterdir()] == ["other.cpython-39.pyc"]
