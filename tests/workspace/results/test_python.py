"""The real pytest and unittest."""

import os
import sys

import pytest

from ralph_hooks.workspace.results.tally import UNFINISHED
from tests.rig.box import CACHE
from tests.rig.scripted import put

PASSING = "def test_ok():\n    pass\n"
EVERY_KIND = """
import pytest

@pytest.fixture
def broken_teardown():
    yield
    raise OSError("no disk")

def test_passes(): pass
def test_fails(): assert 1 + 1 == 3
def test_teardown(broken_teardown): pass
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_expected(): assert False

class TestGroup:
    @pytest.mark.parametrize("value", [__file__, object()], ids=str)
    def test_value(self, value): pass
"""
UNITTEST = """
import unittest

class Case(unittest.TestCase):
    def test_passes(self): pass
    def test_fails(self): self.assertEqual(2, 3)
    @unittest.skip("no")
    def test_skipped(self): pass
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    def test_parts(self):
        for number in (0, 1, 2):
            with self.subTest(number):
                if number == 2: self.skipTest("no")
                self.assertTrue(number)
    def test_runs_a_suite(self):
        inner = unittest.FunctionTestCase(lambda: 1 / 0)
        unittest.TextTestRunner().run(inner)

if __name__ == "__main__":
    unittest.main()
"""


@pytest.mark.parametrize("options", ["--color=yes", "-p xdist -n 1"])
def test_pytest_gives_each_kind_of_result(run, options):
    found = run(f"pytest {options}", {"tests/test_a.py": EVERY_KIND.replace(", object()", ", print")})
    assert found.runners == ("pytest",)
    assert found.outcomes == {
        "tests/test_a.py::test_passes": "passed",
        "tests/test_a.py::test_fails": "failed",
        "tests/test_a.py::test_teardown": "failed",
        "tests/test_a.py::test_skipped": "skipped",
        "tests/test_a.py::test_expected": "skipped",
        "tests/test_a.py::TestGroup::test_value[tests/test_a.py]": "passed",
        "tests/test_a.py::TestGroup::test_value[<built-in function print>]": "passed",
    }
    assert found.messages["tests/test_a.py::test_fails"] == "assert (1 + 1) == 3\ntests/test_a.py:10"
    assert set(found.files.values()) == {"tests/test_a.py"}


def test_an_id_holds_no_memory_address(run):
    found = run("pytest", {"test_a.py": EVERY_KIND})
    assert "test_a.py::TestGroup::test_value[<object object>]" in found.outcomes


def test_two_suites_behind_make_have_different_ids_and_leave_nothing(run, project):
    files = {"Makefile": "test:\n\tcd a && pytest\n\tcd b && pytest\n", "a/test_x.py": PASSING, "b/test_x.py": PASSING}
    found = run("make test", files)
    assert found.outcomes == {"a/test_x.py::test_ok": "passed", "b/test_x.py::test_ok": "passed"}
    assert {path.relative_to(project).as_posix() for path in project.rglob("*") if path.is_file()} == set(files)


@pytest.mark.parametrize(
    "makefile",
    ["test:\n\tPYTHONPATH=src pytest\n", "export PYTHONPATH ?= src\ntest:\n\tpytest\n"],
)
def test_a_check_that_sets_its_own_search_path_keeps_it_and_gives_results(run, makefile):
    test = "import os, lib\ndef test_path():\n    assert os.environ['PYTHONPATH'] == 'src'\n"
    found = run("make test", {"Makefile": makefile, "src/lib.py": "", "test_a.py": test})
    assert found.outcomes == {"test_a.py::test_path": "passed"}


def test_a_version_manager_that_looks_on_path_again_does_not_go_round_in_circles(run, project, monkeypatch):
    manager = '#!/bin/sh\nexec "$(PATH=$(echo "$PATH" | sed "s|${0%/*}:||") command -v pytest)" "$@"\n'
    put(project, {"shims/pytest": manager})
    (project / "shims/pytest").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project}/shims:{os.environ['PATH']}")
    assert run("PYTHONPATH=src pytest", {"test_a.py": PASSING}).outcomes == {"test_a.py::test_ok": "passed"}


def test_the_users_own_sitecustomize_and_junit_file_still_work(run, project, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "site")
    test = "def test_ok():\n    import sitecustomize\n    assert sitecustomize.MINE\n"
    found = run("pytest --junitxml=mine.xml", {"site/sitecustomize.py": "MINE = True", "test_a.py": test})
    assert found.outcomes == {"test_a.py::test_ok": "passed"}
    assert "test_ok" in (project / "mine.xml").read_text()


def test_tests_that_a_test_runs_are_not_reported(run):
    outer = """
import subprocess, sys, pytest
def test_child(): assert subprocess.run([sys.executable, "-m", "pytest", "inner.py"]).returncode == 1
def test_in_process(): assert pytest.main(["inner.py", "-p", "no:cacheprovider"]) == 1
"""
    found = run("pytest", {"test_a.py": outer, "inner.py": "def test_inner(): assert False"})
    assert found.outcomes == {"test_a.py::test_child": "passed", "test_a.py::test_in_process": "passed"}


@pytest.mark.parametrize("command", ["pytest", "python3 -m unittest"])
def test_a_test_that_ends_the_process_is_failed(run, command):
    test = "import os, unittest\nclass A(unittest.TestCase):\n    def test_exit(self): os._exit(0)\n"
    found = run(command, {"test_a.py": test})
    assert run.check.passed
    assert found.outcomes == {"test_a.py::A::test_exit": "failed"}
    assert found.messages == {"test_a.py::A::test_exit": UNFINISHED}


@pytest.mark.parametrize(
    ("command", "file"),
    [("pytest", "test_a.py"), ("pytest", "conftest.py"), ("python3 -m unittest", "test_a.py")],
)
def test_a_file_that_cannot_be_imported_is_a_load_error(run, command, file):
    found = run(command, {file: "import no_such_module"})
    assert found.load_errors == (file,)
    assert "no_such_module" in found.messages[file]
    assert not found.outcomes


@pytest.mark.parametrize(
    ("command", "runners"),
    [("pytest", ("pytest",)), ("python3 -m unittest", ("unittest",)), ("python3 -c 'import pytest, unittest'", ())],
)
def test_a_runner_is_seen_when_it_runs_even_with_no_tests(run, command, runners):
    assert run(command, {}).runners == runners


@pytest.mark.parametrize(
    "command",
    [f"{sys.executable} -m unittest discover -s tests", f"{CACHE}/python3.9 tests/test_a.py"],
    ids=["discovered", "as a script on the oldest Python"],
)
def test_unittest_gives_each_kind_of_result(run, command):
    found = run(command, {"tests/test_a.py": UNITTEST})
    assert found.outcomes == {
        "tests/test_a.py::Case::test_passes": "passed",
        "tests/test_a.py::Case::test_fails": "failed",
        "tests/test_a.py::Case::test_skipped": "skipped",
        "tests/test_a.py::Case::test_expected": "skipped",
        "tests/test_a.py::Case::test_parts": "failed",
        "tests/test_a.py::Case::test_runs_a_suite": "passed",
    }
    assert "AssertionError: 2 != 3" in found.messages["tests/test_a.py::Case::test_fails"]


def test_a_class_that_cannot_be_set_up_is_a_load_error(run):
    test = UNITTEST.replace(
        "    def test_passes", "    @classmethod\n    def setUpClass(cls): 1 / 0\n    def test_passes"
    )
    assert run("python3 -m unittest", {"test_a.py": test}).load_errors == ("test_a.py",)


def test_tox_is_asked_to_pass_the_probe_on_and_keeps_the_users_overrides(run, monkeypatch):
    monkeypatch.setenv("TOX_OVERRIDE", "mine=1")
    run("printenv TOX_OVERRIDE", {"tox.ini": "[testenv]\npassenv = CI\n"})
    assert run.check.output.startswith("mine=1;testenv.passenv+=RALPH_PROBE_*,PYTHONPATH;")
