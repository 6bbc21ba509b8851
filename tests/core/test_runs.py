import pytest

from ralph_hooks.core import runs
from tests.core.world import suite


@pytest.mark.parametrize(
    ("broken", "test", "file", "fails"),
    [
        ("tests/a.py", "tests/a.py::x", "tests/a.py", True),
        ("tests/a.py", "tests/b.py::x", "tests/b.py", False),
        ("conftest.py", "tests/b.py::x", "tests/b.py", True),
        ("tests/conftest.py", "tests/b.py::x", "tests/b.py", True),
        ("tests/conftest.py", "other/b.py::x", "other/b.py", False),
        ("example.test/m/a", "example.test/m/a::TestX", "", True),
        ("example.test/m/a", "example.test/m/ab::TestX", "", False),
        ("crate", "src/lib.rs::x", "", True),
        ("crate", "package::TestX", "", False),
        ("tests/other.rs", "src/lib.rs::x", "", False),
        ("build.rs", "src/lib.rs::x", "", False),
        ("go/package", "src/lib.rs::x", "", False),
    ],
)
def test_a_test_fails_with_what_cannot_be_loaded(broken, test, file, fails):
    assert suite(f"!{broken}").fails(test, file) == fails


@pytest.mark.parametrize(("text", "ran_none"), [("", True), ("~a", True), ("+a", False), ("-a", False)])
def test_a_runner_that_ran_no_test(text, ran_none):
    assert suite(text).ran_no_test == ran_none


def test_a_runner_that_gives_no_names_may_have_run_tests():
    run = suite("")
    assert not run._replace(results=run.results._replace(named=False)).ran_no_test


def test_a_run_that_passes_was_not_cut_short():
    assert suite("-a").is_cut_short
    assert not suite("-a", code=0).is_cut_short


def test_a_remembered_run_is_of_one_snapshot_and_one_command():
    record = runs.TestRecord(runs.Baseline("old", {"t": suite("+a")}), runs.Baseline("new", {"t": suite("-a")}))
    assert record.find("new", "t") == suite("-a")
    assert record.find("other", "t") is None
    assert record.find("old", "other") is None
