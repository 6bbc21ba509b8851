import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_hooks import engine
from ralph_hooks.core import grammar
from ralph_hooks.core.errors import UsageError
from tests.rig.box import ROOT

CASES = json.loads((ROOT / "tests/cases/arguments.json").read_text(encoding="utf-8"))["cases"]
# Each cause in the cases, in our own words.
CAUSES = {
    "no task": "There is no task",
    "did you mean --max-iterations": "did you mean --max-iterations",
    "not a whole number": "is not a whole number",
    "missing value": "is missing its value",
    "--max-iterations stands in the middle: move it to the end or quote the task": "stands in the middle",
    "quote a promise of several words": "Quote a promise of several words",
}


def drafted(project, typed):
    arguments = grammar.parse(typed)
    return engine.draft(project, arguments.task, arguments.options, "gemini").loop


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["typed"][:40])
def test_case(project, case):
    if "refused" in case:
        with pytest.raises(UsageError, match=CAUSES[case["refused"]]):
            drafted(project, case["typed"])
        return
    loop = drafted(project, case["typed"])
    assert loop.task == case["task"]
    assert loop.settings.completion_promise == case.get("completion_promise", "")
    assert loop.settings.max_iterations == case.get("max_iterations", 5)


@pytest.mark.parametrize(
    ("typed", "task", "options"),
    [
        ('"Fix the "login" bug" --strict', 'Fix the "login" bug', {"strict": True}),
        ("'don't stop' --max-time 1h30m", "don't stop", {"max_time": 5400}),
        ('--verify "npm test" go --verify=\'grep "a b" c\'', "go", {"verify": ["npm test", 'grep "a b" c']}),
        ('go --verify "x --max-iterations 3"', "go", {"verify": ["x --max-iterations 3"]}),
        (
            "go --no-progress --max-tokens 1.5m --max-cost $2",
            "go",
            {"progress": False, "max_tokens": 1500000, "max_cost": 2},
        ),
        ("make ls accept --plain", "make ls accept --plain", {}),
        ("build it with --target wasm32 --strict", "build it with --target wasm32", {"strict": True}),
        ("lint it with ruff --preview", "lint it with ruff --preview", {}),
        ("go --target -1.5 --minimize ./m", "go", {"target": -1.5, "minimize": "./m"}),
        ('"go" --maximize score', "go", {"maximize": "score"}),
        ("go --results out.xml --review", "go", {"results": ["out.xml"], "review": True}),
        ("pass it --model opus", "pass it --model opus", {}),
    ],
)
def test_options(typed, task, options):
    assert grammar.parse(typed)[:2] == (task, options)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ('"go" --verify npm test', "Quote a value of several words"),
        ('go --verfiy "npm test"', "did you mean --verify"),
        ("--max_iterations 3 go", "did you mean --max-iterations"),
        ("go -max-iterations 3", "did you mean --max-iterations"),
        ('go --completion-promise "DONE', "never closed"),
        ("go --verify --strict", "missing its value"),
        ("go --minimize ./m --target none", "is not a number"),
        ("go --until 25:00", "not a time of day"),
        ("go --max-time 10", "not a duration"),
    ],
)
def test_refusals(typed, message):
    with pytest.raises(UsageError, match=message):
        grammar.parse(typed)


def test_an_option_inside_the_task_is_pointed_out():
    arguments = grammar.parse("fix it --verify npm test")
    assert arguments.task == "fix it --verify npm test"
    assert "--verify stands inside the task" in arguments.notices[0]


@given(st.text(st.characters(blacklist_characters="-—–"), max_size=60))
def test_a_task_comes_through_unchanged(middle):
    task = f"a{middle}z"
    assert grammar.parse(f"--strict {task} --max-iterations 2").task == task


@pytest.mark.parametrize(
    ("task", "word"),
    [
        ("Compile with --target 11", "--target"),
        ("--target=11 must compile", "--target"),
        ("Run webpack with --minimize", "--minimize"),
        ("--maximize is broken", "--maximize"),
        ('"app.py" needs a --results flag.', "--results"),
        ("Open it with --maximized", "--maximized"),
        ("Add the option --require-root", "--require-root"),
    ],
)
def test_words_that_were_text_in_the_first_release_stay_text(task, word):
    arguments = grammar.parse(f"{task} --max-iterations 2")
    assert arguments.task == task
    assert arguments.options == {"max_iterations": 2}
    (notice,) = arguments.notices
    assert notice.startswith(word)


def test_a_word_that_could_be_text_does_not_make_text_of_the_limit_before_it():
    arguments = grammar.parse("Speed it up --max-cost 5 --review --minimize bench")
    assert arguments.task == "Speed it up"
    assert arguments.options == {"max_cost": 5, "review": True, "minimize": "bench"}
    assert grammar.parse("--max-cost 5 --maximize is broken").task == "--maximize is broken"
