"""--minimize in the real Gemini CLI and Claude Code, against a scripted model."""

import pytest

from tests.rig.hosted import ask, install, latest, steps
from tests.rig.model import Run, Say
from tests.rig.scripted import DONE, put

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize("host", ["gemini", "claude"])
def test_a_worse_attempt_is_reverted_and_the_target_ends_the_loop(box, host):
    put(box.project, {"errors": "error: a\nerror: b\n"})
    worse = Run("echo 'error: c' >>errors")
    steps(box, worse, Say(f"Rewrote the whole parser.\n{DONE}"), Run("sed -i 1,2d errors"), Say("Fixed both."))
    install(box, host)
    shown = ask(box, host, '/ralph:loop "Fix the errors" --minimize "cat errors | grep -c error:" --target 0')
    assert "The baseline is 2" in shown
    assert "Reverted, as 3 is no better than 2" in shown
    assert "Rewrote the whole parser" in box.model.starts[1].text
    assert latest(box, "state", "proof", "metric") == ("done", "proved", {"baseline": 2, "best": 0, "target": 0})
