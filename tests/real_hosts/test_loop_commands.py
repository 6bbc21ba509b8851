"""The commands that show and undo a loop's work, in the real hosts, with only the host's own install."""

import json

import pytest

from tests.rig.hosted import ask, install, steps
from tests.rig.model import Run, Say
from tests.rig.scripted import DONE

pytestmark = pytest.mark.hosts
START = "/ralph:loop Write a file --completion-promise DONE"
CODE = r"area = 2 * r * h + f(**a, **b)  # `x` $\alpha$ [1](2) _y_ <b>new</b>"
DIFF = '/ralph:diff -- "new file.txt"'
ANSWERS = {
    "/ralph:status": "done, iteration 1 of 5",
    "/ralph:help": "--max-iterations N",
    "/ralph:loop x --max-iteration 2": "did you mean",
    "/ralph:report": "Wrote the file.",
    "/ralph:rollback 0": "To undo this: /ralph:rollback s1",
}


def run_a_loop(box, host):
    steps(box, Run(f"cat >'new file.txt' <<'END'\n{CODE}\nEND"), Say(f"Wrote the file.\n{DONE}"))
    install(box, host)
    ask(box, host, START)
    box.model.turns.clear()


def test_claude_shows_and_undoes_the_work_without_a_model_call(box):
    run_a_loop(box, "claude")
    assert json.dumps(f"+{CODE}").strip('"') in ask(box, "claude", DIFF)
    for command, answer in ANSWERS.items():
        assert answer in ask(box, "claude", command)
    assert not (box.project / "new file.txt").exists()
    assert box.model.turns == []


def test_claude_shows_an_ending_on_lines_of_its_own(box):
    steps(box, Run("touch new"), Say(DONE))
    install(box, "claude")
    box.open("claude")
    box.type(START)
    box.sees("done after 1 iteration")
    assert "\N{REPLACEMENT CHARACTER}" not in box.screen()
    assert "ralph: done after 1 iteration." in box.screen()


def test_gemini_shows_and_undoes_the_work_without_a_model_call(box):
    """Most commands are typed on one screen, since each headless one is another start of the host."""
    run_a_loop(box, "gemini")
    assert f"+{CODE}" in ask(box, "gemini", DIFF)
    box.open("gemini")
    box.type("/ralph:diff")
    box.sees("area =")
    assert f" +{CODE}" in box.screen()  # and not read as Markdown
    for command, answer in ANSWERS.items():
        assert answer not in box.screen()
        box.type(command)
        box.sees(answer)
    assert not (box.project / "new file.txt").exists()
    assert box.model.turns == []
