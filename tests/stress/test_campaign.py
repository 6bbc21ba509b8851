"""A short run of the campaign. The state machine and the fuzz tests run by themselves, and timing is left out."""

import subprocess
import sys

import pytest

from tests.rig.box import ROOT
from tests.stress.campaign import KILLS, OTHERS


def stress(*args):
    return subprocess.run([sys.executable, "-m", "tests.stress", *args], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize("name", [*KILLS, *sorted(OTHERS.keys() - {"state-machine", "fuzz", "parser-scaling"})])
def test_the_promises_hold(name):
    done = stress(
        "--short",
        "--kills",
        "1" if name in ("kill-merges", "kill-branches", "kill-reverts", "kill-reviews") else "2",
        "--jobs",
        "1",
        name,
    )
    assert (done.returncode, done.stdout.split()[:2]) == (0, ["ok", name]), done.stdout + done.stderr
