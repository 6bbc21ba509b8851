"""The commands that show and undo a loop's work, in the real hosts, with only the host's own install."""

import pytest

from tests.real_hosts.test_loop import ask, both, install, steps
from tests.rig.model import Run, Say
from tests.rig.scripted import DONE

pytestmark = pytest.mark.hosts


@both
def test_the_work_is_shown_and_undone_without_a_model_call(box, host):
    steps(box, Run("echo 'a <b>new</b> line' > 'new file.txt'"), Say(f"Wrote the file.\n{DONE}"))
    install(box, host)
    ask(box, host, "/ralph:loop Write a file --completion-promise DONE")
    box.model.turns.clear()

    assert "+a <b>new</b> line" in ask(box, host, '/ralph:diff -- "new file.txt"')
    assert "Wrote the file." in ask(box, host, "/ralph:report")
    assert "To undo this: /ralph:rollback s1" in ask(box, host, "/ralph:rollback 0")
    assert not (box.project / "new file.txt").exists()
    assert box.model.turns == []


def test_gemini_s_screen_does_not_read_a_diff_as_markdown(box):
    code = r"area = 2 * r * h + f(**a, **b)  # `x` $\alpha$ [1](2) _y_"
    steps(box, Run(f"cat > area.py <<'END'\n{code}\nEND"), Say(DONE))
    install(box, "gemini")
    ask(box, "gemini", "/ralph:loop Write a file --completion-promise DONE")
    box.open("gemini")
    box.type("/ralph:diff")
    box.sees("area =")
    assert f" +{code}" in box.screen()
