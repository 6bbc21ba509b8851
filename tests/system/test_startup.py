import importlib.util
import subprocess
import sys

import pytest

from ralph_hooks.system import startup
from tests.rig.scripted import put

PROGRAM = """
from ralph_hooks.system import startup
startup.DEFERRED.add("slow")
startup.defer_slow_imports()
import slow
import slow
print("imported")
{use}
"""
PACKAGE = {"slow/__init__.py": "print('loaded')\nfrom slow import part\nVALUE = 1\n", "slow/part.py": "VALUE = 2\n"}


@pytest.mark.parametrize(
    ("use", "printed"),
    [
        ("", []),
        ("print(slow.VALUE, slow.VALUE)", ["loaded", "1", "1"]),
        ("from slow.part import VALUE; print(VALUE)", ["loaded", "2"]),
        ("print(hasattr(slow, 'missing'))", ["loaded", "False"]),
    ],
)
def test_a_deferred_module_is_loaded_once_at_its_first_use(project, use, printed):
    put(project, PACKAGE)
    output = subprocess.check_output([sys.executable, "-c", PROGRAM.format(use=use)], text=True)
    assert output.split() == ["imported", *printed]


@pytest.mark.parametrize(
    ("files", "found"),
    [
        (["part.py"], "part.py"),
        (["part.py", "part/__init__.py"], "part/__init__.py"),
        (["part.py", "part/__pycache__/old.pyc"], "part.py"),
    ],
)
def test_what_an_older_release_left_does_not_hide_a_module(project, files, found):
    put(project, PACKAGE | {name: f"print({name!r})" for name in files})
    use = "import ralph_hooks; ralph_hooks.__path__ = ['.']; import ralph_hooks.part"
    output = subprocess.check_output([sys.executable, "-c", PROGRAM.format(use=use)], text=True)
    assert output.split() == ["imported", found]


@pytest.mark.parametrize("name", sorted(startup.DEFERRED))
def test_every_deferred_module_exists(name):
    assert importlib.util.find_spec(name)
