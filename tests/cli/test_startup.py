import subprocess
import sys

import pytest

from tests.rig.scripted import SAY_DONE

HEAVY = {"apprise", "asyncio", "jinja2", "jsonschema", "mammoth", "pydantic", "pypdf", "rich", "textual"}
PROGRAM = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from ralph_hooks.cli import main
main()
"""


@pytest.mark.parametrize("args", [["--help"], ["status"], ["run", "Go", "--agent-cmd", SAY_DONE]])
def test_an_everyday_command_loads_no_heavy_library(project, args):
    result = subprocess.run([sys.executable, "-c", PROGRAM, *args], capture_output=True, text=True, check=True)
    loaded = set(result.stderr.split())
    assert "click" in loaded
    assert loaded & HEAVY == set()
