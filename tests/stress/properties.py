"""The core's state machine and the parsers' fuzz tests, at length and with the campaign's seed."""

import subprocess
import sys
from collections import Counter

from tests.rig.box import ROOT
from tests.stress.world import require

EXAMPLES = 1000


def _run(rng, *files):
    options = ["-qx", "-p", "no:cacheprovider", "-p", "tests.stress.hypothesis_profile", "--hypothesis-profile=stress"]
    command = [sys.executable, "-m", "pytest", *options, f"--hypothesis-seed={rng.getrandbits(32)}", *files]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    require(not done.returncode, (done.stdout + done.stderr)[-3000:])
    return Counter({"examples for each property": EXAMPLES})


def state_machine(rng, options):
    return _run(rng, "tests/core/test_state_machine.py")


def fuzz(rng, options):
    return _run(rng, "tests/core/test_fuzz.py", "tests/workspace/results/test_fuzz.py")
