import shlex
import sys

import pytest

from tests.rig.box import write
from tests.views.browser import Browser


@pytest.fixture(scope="session")
def browser():
    with Browser() as opened:
        yield opened


@pytest.fixture
def agent(tmp_path):
    """Turn Python source into the options for a scripted agent. `turn` counts its calls from 1."""

    def make(source):
        head = (
            "import sys, time\nfrom pathlib import Path\nprompt, here = sys.stdin.read(), Path(__file__).parent\n"
            "with open(here / 'turns', 'a') as turns:\n    turns.write('x')\n    turn = turns.tell()\n"
        )
        return "--agent-cmd", shlex.join([sys.executable, "-u", str(write(tmp_path / "agent.py", head + source))])

    return make
