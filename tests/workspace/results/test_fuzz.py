"""Whatever a check prints or writes, the readers give well-formed results."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_hooks.core.text import visible
from ralph_hooks.workspace.results import junit, records
from ralph_hooks.workspace.results.cargo import CargoReader
from ralph_hooks.workspace.results.go import GoReader
from ralph_hooks.workspace.results.lines import Lines
from ralph_hooks.workspace.results.tally import MESSAGE_LIMIT, Tally
from tests.rig.scripted import put

WORDS = st.sampled_from(["a", "m", "m/..", "m/\0", "x" * 5000, "/", "", "\x1b[31m", "\udc80", "a::b"]) | st.text(
    max_size=5
)
FORMS = [
    "=== RUN   {}",
    "--- FAIL: {} (0.00s)",
    "--- PASS: {} (0.00s)",
    "ok  \t{}\t0.1s",
    "FAIL\t{} [build failed]",
    "FAIL\tm/{}",
    "# {}",
    '{{"Action":"output","Package":"m","Output":"=== RUN   {}"}}',
    "     Running unittests src/lib.rs ({})",
    "   Doc-tests {}",
    "running 1 test",
    "test {} ... FAILED",
    "test {} - a (line 1) ... ",
    "failures:",
    "---- {} stdout ----",
    "test result: ok. 1 passed; 0 failed",
    "error: could not compile `{}` (lib test)",
    "{}",
]
OUTPUT = st.lists(st.builds(str.format, st.sampled_from(FORMS), WORDS), max_size=25).map("\n".join)
EVENTS = st.sampled_from(["runner", "started", "passed", "failed", "skipped", "load_error", "other"])
FIELDS = {"runner": st.just("r"), "event": EVENTS, "file": WORDS, "name": WORDS, "message": WORDS | st.none()}
TAGS = ["<testsuite>", "</testsuite>", "<testcase name='a'>", "<testcase file='/'/>", "</testcase>", "<error>x</error>"]


@pytest.fixture
def folder(project):
    put(project, {"go.mod": "module m\n", "Cargo.toml": "", "src/lib.rs": ""})
    return project


def read_output(folder, pieces):
    tally = Tally(folder)
    readers = [GoReader(tally), CargoReader(tally)]
    lines = Lines([reader.read for reader in readers])
    for piece in pieces:
        lines.feed(piece)
    lines.finish()
    for reader in readers:
        reader.finish()
    return tally.results()


def assert_well_formed(found):
    failed = {test for test, outcome in found.outcomes.items() if outcome == "failed"}
    assert set(found.messages) <= failed | set(found.load_errors)
    assert set(found.files) <= set(found.outcomes)
    assert all(len(message) <= MESSAGE_LIMIT for message in found.messages.values())
    assert all(visible(text) == text for text in [*found.outcomes, *found.load_errors, *found.messages.values()])
    assert not any(file.startswith(("/", "../")) for file in found.files.values())


@given(output=OUTPUT, size=st.integers(20, 200))
def test_output_gives_the_same_results_however_it_is_cut(folder, output, size):
    data = output.encode(errors="surrogateescape")
    whole = read_output(folder, [data])
    assert read_output(folder, [data[start : start + size] for start in range(0, len(data), size)]) == whole
    assert_well_formed(whole)


@given(lines=st.lists(st.fixed_dictionaries(FIELDS).map(json.dumps) | st.text(max_size=5)))
def test_any_records_can_be_read(folder, lines):
    put(folder, {"run.jsonl": "\n".join(lines)})
    tally = Tally(folder)
    records.read(folder, tally)
    assert_well_formed(tally.results())


@given(parts=st.lists(st.sampled_from(TAGS) | st.text(max_size=3)))
def test_any_xml_can_be_read(folder, parts):
    put(folder, {"r.xml": f"<testsuites>{''.join(parts)}</testsuites>"})
    tally = Tally(folder)
    junit.read(folder / "r.xml", tally)
    assert_well_formed(tally.results())


def test_go_and_cargo_output_that_a_python_test_prints_is_not_read(project):
    output = b"=== RUN   TestA\n--- PASS: TestA (0.00s)\nok  \tm\t0.1s\nrunning 1 test\ntest a ... ok\n"
    assert not read_output(project, [output]).runners


def test_a_go_test_that_runs_out_of_time_is_failed_under_its_usual_id(folder):
    put(folder, {"a/a_test.go": "func TestHangs(t *testing.T) {}"})
    assert read_output(folder, [b"=== RUN   TestHangs\n"]).outcomes == {"m/a::TestHangs": "failed"}
