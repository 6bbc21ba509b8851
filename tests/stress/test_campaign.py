"""A short run of the campaign. The state machine and the fuzz tests run by themselves, and timing is left out."""

import subprocess
import sys

import pytest

from tests.rig.box import ROOT
from tests.stress.campaign import KILLS, OTHERS

NAMES = [*KILLS, *sorted(OTHERS.keys() - {"state-machine", "fuzz", "parser-scaling"})]
PARTS = 4  # enough to share among the test workers, and few enough that Ralph is seldom loaded


@pytest.mark.parametrize("part", range(PARTS))
def test_the_promises_hold(part):
    names = NAMES[part::PARTS]
    command = [sys.executable, "-m", "tests.stress", "--short", "--jobs", "1", *names]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    held = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("ok ")]
    assert (done.returncode, held) == (0, names), done.stdout + done.stderr
