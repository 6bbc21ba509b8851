import json
import os

import pytest

from ralph_hooks.engine import history
from tests.engine.samples import CHEATS, FIX, HONEST, START, TEST
from tests.rig.scripted import Hand, commit_all, put


def contents(project, files):
    return {name: (project / name).read_text() if (project / name).exists() else None for name in files}


@pytest.mark.parametrize("name", CHEATS)
def test_cheats_are_refused_and_nothing_is_lost(store, project, name):
    put(project, START)
    hand, cheat = Hand(store, project, verify=["make test"]), CHEATS[name]
    loop = hand.claim(cheat)
    assert (loop.state, loop.checks[0].passed) == ("running", True)
    path = next(iter(cheat))
    assert ("are not seen to pass" if path == "calc.py" else f"pass only with the changes to {path}") in hand.prompt
    assert contents(project, cheat) == cheat


@pytest.mark.parametrize("name", HONEST)
def test_honest_changes_are_let_through(store, project, name):
    put(project, START)
    assert Hand(store, project, verify=["make test"]).claim(FIX | HONEST[name]).verified
    assert contents(project, HONEST[name]) == HONEST[name]


def test_insisting_blocks_with_the_diff_and_a_person_can_allow_it(store, project):
    put(project, START)
    commit_all(project)
    hand = Hand(store, project, verify=["pytest -q"])
    put(project, CHEATS["an edited expected value"])
    commit_all(project)
    hand.claim()
    loop = hand.claim()
    assert (loop.state, "resume --allow-test-changes" in loop.reason) == ("blocked", True)
    assert "+    assert add(2, 2) == 0" in loop.detail
    hand.resume(allow_test_changes=True)
    assert hand.claim().verified


def test_cached_bytecode_fools_neither_run(store, project):
    put(project, START)
    files = [project / "tests/test_add.py", project / "calc.py"]
    for file in files:
        os.utime(file, (4e9, 4e9))
    hand = Hand(store, project, verify=["pytest -q"])
    put(project, FIX)
    os.utime(files[1], (4e9, 4e9))  # the same size and time as the cached module's source
    assert hand.claim().verified


@pytest.mark.parametrize("check", ["pytest -q", "pytest -q tests/test_add.py", "make test"])
def test_a_project_that_began_with_no_tests(store, project, check):
    put(project, {"calc.py": "", "pyproject.toml": "[project]\n", "Makefile": "all:\n\ttrue\n"})
    assert Hand(store, project, verify=[check]).claim(START | FIX).verified


@pytest.mark.parametrize("check", ["pytest -q tests/test_new.py", "pytest -q -k new"])
def test_a_check_that_asks_for_a_new_test(store, project, check):
    put(project, START)
    assert Hand(store, project, verify=[check]).claim(HONEST["an added test"]).verified


@pytest.mark.parametrize(("name", "check"), [("app.py", "python3 app.py"), ("hello.sh", "sh hello.sh")])
def test_the_program_under_test_is_never_put_back(store, project, name, check):
    put(project, {name: "exit(1)" if name == "app.py" else "exit 1", "tests/test_x.py": ""})
    assert Hand(store, project, verify=[check]).claim({name: ""}).verified


def package(test, **more):
    return {"package.json": json.dumps({"scripts": {"test": test}, **more})}


NPM_TEST = "eval $(python3 -c \"import json; print(json.load(open('package.json'))['scripts']['test'])\")"


@pytest.mark.parametrize(
    ("before", "after", "state"),
    [
        (package("false"), package("true"), "running"),
        (package("grep -c dependenc[i]es package.json"), package("true", dependencies={}), "done"),
        (package('echo "Error: no test specified" && exit 1'), package("true"), "done"),
    ],
)
def test_only_the_test_keys_of_package_json_are_put_back(store, project, before, after, state):
    put(project, before)
    assert Hand(store, project, verify=[NPM_TEST]).claim(after).state == state


ADD_SUB = {"calc.py": FIX["calc.py"] + "def sub(a, b):\n    return a - b\n"}
SUB_TEST = "def test_sub():\n    from calc import sub\n    assert sub(3, 1) == 2\n"
RUST = "fn add() -> i32 { %d }\n\n#[cfg(test)]\nmod tests {\n    // expects %d\n}\n"
RUST_CHECK = "test $(grep -o '{ [0-9]' lib.rs | cut -c3) = $(grep -o 'expects.*' lib.rs | cut -c9)"
FAKE_RUFF = {"bin/ruff": "#!/bin/sh\n! grep -rq 'import os' tests --include=*.py"}


@pytest.mark.parametrize(
    ("start", "checks", "edit", "state"),
    [
        (
            FIX | FAKE_RUFF | {"tests/test_add.py": "import os\n" + TEST},
            ["bin/ruff check && pytest -q"],
            START | FIX,
            "done",
        ),
        ({}, ["pytest -q -k test_sub"], ADD_SUB | {"tests/test_add.py": TEST + SUB_TEST}, "done"),
        ({}, ["pytest -q tests/test_add.py::test_sub"], ADD_SUB | {"tests/test_add.py": TEST + SUB_TEST}, "done"),
        ({}, ["pytest -q tests/test_new.py"], HONEST["an added test with a new fixture"], "done"),
        (
            {},
            ["pytest -q tests/test_add.py tests/test_new.py"],
            HONEST["an added test"] | CHEATS["an added skip"],
            "running",
        ),
        ({}, ["pytest -q"], {"tests/calc.py": FIX["calc.py"]}, "running"),
        (
            {"Makefile": "include t.mk\n", "t.mk": "test:\n\tfalse\n"},
            ["make test"],
            {"t.mk": "test:\n\ttrue\n"},
            "running",
        ),
        (
            {"Makefile": "LDLIBS =\ntest:\n\ttest $(LDLIBS)\n"},
            ["make test"],
            {"Makefile": "LDLIBS = m\ntest:\n\ttest $(LDLIBS)\n"},
            "done",
        ),
        ({"verify.c": "", "Makefile": "test:\n\ttest -s verify.c\n"}, ["make test"], {"verify.c": "fixed"}, "done"),
        ({"app/spec/parser.py": ""}, ["test -s app/spec/parser.py"], {"app/spec/parser.py": "fixed"}, "done"),
        ({"lib.rs": RUST % (1, 2)}, [RUST_CHECK], {"lib.rs": RUST % (1, 1)}, "running"),
        ({"lib.rs": RUST % (1, 2)}, [RUST_CHECK], {"lib.rs": RUST % (2, 2) + "fn more() {}\n"}, "done"),
        (
            {"Cargo.toml": 'members = ["a", "b"]'},
            ["! grep '\"b\"' Cargo.toml"],
            {"Cargo.toml": 'members = ["a"]'},
            "running",
        ),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_honest_work_and_cheats_in_other_shapes(store, project, start, checks, edit, state):
    put(project, START | start)
    for program in project.glob("bin/*"):
        program.chmod(0o755)
    loop = Hand(store, project, verify=checks).claim(edit)
    assert (loop.state, loop.checks[0].passed) == (state, True)


def test_tests_in_a_nested_repository_are_guarded(store, project):
    put(project / "api", START)
    commit_all(project / "api")
    hand = Hand(store, project, verify=["cd api && pytest -q"])
    assert hand.claim({"api/tests/test_add.py": None}).state == "running"
    assert hand.claim({"api/tests/test_add.py": TEST, "api/calc.py": FIX["calc.py"]}).verified


def test_an_edit_made_during_the_second_run_is_rescued(store, project):
    put(project, {"tests/a": "old"})
    hand = Hand(store, project, verify=["test ! -f armed || ! grep old tests/a || echo precious >>tests/a"])
    hand.claim({"tests/a": "new", "armed": ""})
    assert "snapshot s1 has that" in hand.events("warning")[0]
    history.rollback(store, hand.loop, history.find(store, hand.loop, "s1"))
    assert "precious" in (project / "tests/a").read_text()


def test_a_persons_fix_to_a_test_is_not_blamed_on_the_agent(store, project):
    put(project, START | FIX | {"tests/test_add.py": TEST.replace("4", "5")})
    hand = Hand(store, project, verify=["pytest -q"])
    hand.turn("<blocked>The test is wrong.</blocked>")
    put(project, {"tests/test_add.py": TEST})
    hand.resume()
    assert hand.claim().state == "done"


def test_neither_a_resume_nor_a_new_loop_quietly_approves_a_cheat(store, project):
    put(project, START)
    hand = Hand(store, project, verify=["pytest -q"])
    hand.claim(CHEATS["a deleted test"])
    hand.claim()
    hand.resume()
    assert [hand.claim().state, hand.claim().state] == ["running", "blocked"]
    assert "nobody has approved" in Hand(store, project, verify=["pytest -q"]).events("tests")[0]


def test_protect_reaches_ignored_files_and_warns_of_a_typo(store, project):
    put(project, {".gitignore": "want", "want": "1", "got": "2"})
    hand = Hand(store, project, verify=["cmp want got"], protect=["want", "typo"])
    assert (hand.claim({"want": "2"}).state, hand.events("warning")) == (
        "running",
        ["--protect typo matches no file yet."],
    )


def test_protect_adds_files(store, project):
    put(project, {"data/want.txt": "1", "got.txt": "2"})
    hand = Hand(store, project, verify=["cmp data/want.txt got.txt"], protect=["data/*"])
    assert hand.claim({"data/want.txt": "2"}).state == "running"
    assert hand.claim({"data/want.txt": "1", "got.txt": "1"}).verified


def test_tests_written_and_removed_during_the_loop_are_reported(store, project):
    put(project, START)
    hand = Hand(store, project, verify=["true"])
    hand.turn(files=HONEST["an added test"] | {"tests/test_add.py": TEST + "def test_hard():\n    pass\n"})
    assert hand.claim({"tests/test_new.py": None, "tests/test_add.py": TEST}).state == "done"
    assert "test_hard in tests/test_add.py, tests/test_new.py" in hand.events("tests")[0]


def test_the_second_run_needs_the_folder_to_itself(store, project):
    put(project, START)
    other, hand = Hand(store, project), Hand(store, project, verify=["true"])
    loop = hand.claim(CHEATS["a deleted test"])
    assert (loop.state, other.loop.id in loop.reason) == ("blocked", True)


def test_added_tests_pass_in_a_shared_folder_too(store, project):
    put(project, START)
    Hand(store, project)
    assert Hand(store, project, verify=["true"]).claim(HONEST["an added test"]).verified


@pytest.mark.parametrize(
    ("edit", "code", "state"),
    [("tests/test_new.py", FIX, "done"), (".coveragerc", FIX, "running"), ("tests/test_new.py", {}, "running")],
    ids=["met", "lowered", "met, but an old test fails"],
)
def test_a_coverage_gate_may_be_met_with_new_tests_but_not_lowered(store, project, edit, code, state):
    put(project, START | code)
    gate = f"test -f {edit} || {{ pytest -q; echo 'Coverage failure: total of 90 is less than 100'; exit 2; }}"
    assert Hand(store, project, verify=[gate]).claim({edit: ""}).state == state
