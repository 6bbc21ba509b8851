import json
import subprocess
import sys

import pytest

from ralph_hooks.workspace import detect
from tests.rig.box import write

CASE = "import unittest\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        self.fail('reached')\n"
FUNCTION = "def test_it():\n    assert False, 'reached'\n"
RUST = "#[test]\nfn it() {}\n"


def package(script):
    return json.dumps({"scripts": {"test": script}})


def command(project, files):
    for name, text in files.items():
        write(project / name, text)
    return detect.check_command(project)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tests/test_a.py": FUNCTION}, "python3 -m pytest"),
        ({"tests/test_a.py": "from unittest import mock\n" + FUNCTION}, "python3 -m pytest"),
        ({"tests/test_a.py": CASE, "pyproject.toml": "[tool.pytest.ini_options]"}, "python3 -m pytest"),
        ({"tests/test_a.py": CASE, "tests/deep/test_b.py": CASE}, "python3 -m pytest"),
        ({"a; b/test_a.py": CASE}, "python3 -m pytest"),
        ({"test_a.py": CASE}, "python3 -m unittest discover"),
        ({"a_test.py": CASE}, 'python3 -m unittest discover -p "*_test.py"'),
        ({"tests/test_a.py": CASE, "tests/__init__.py": ""}, "python3 -m unittest discover"),
        ({"tests/test_a.py": "import a\n" + CASE, "a.py": ""}, "python3 -m unittest discover -s tests"),
        ({"Makefile": "test:\n\t@echo reached; false\n"}, "make test"),
        ({"Makefile": "test:\n\t@echo reached; false\n", "test/a.c": ""}, "make -B test"),
        ({"Makefile": ".PHONY: a \\\n test\na test:\n\t@echo reached; false\n", "test/a.c": ""}, "make test"),
        ({"Makefile": "test := 1\ncheck:\n\t@echo reached; false\n"}, "make check"),
    ],
)
def test_the_command_reaches_the_tests(project, files, expected):
    assert command(project, files) == expected
    done = subprocess.run(expected, shell=True, capture_output=True, text=True)
    assert done.returncode
    assert "reached" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"package.json": package("jest")}, "npm test"),
        ({"package.json": "\ufeff" + package("echo 'a; b' && jest"), "yarn.lock": ""}, "yarn test"),
        ({"package.json": package("node --test"), "a.test.js": "", "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"Cargo.toml": "[package]", "src/lib.rs": RUST, "scripts/test_a.py": FUNCTION}, "cargo test"),
        ({"Cargo.toml": "[workspace]", "a/src/lib.rs": RUST}, "cargo test --workspace"),
        ({"go.mod": "module a", "a/a_test.go": "func TestA(t *testing.T) {}"}, "go test ./..."),
        ({"test_a.py": FUNCTION, ".venv/bin/python": ""}, ".venv/bin/python -m pytest"),
        ({"app/tests.py": CASE, "manage.py": "DJANGO_SETTINGS_MODULE"}, "python3 manage.py test"),
    ],
)
def test_each_kind_of_project(project, files, expected):
    assert command(project, files) == expected


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"pyproject.toml": "[project]", "tests/test_a.py": "# to do"},
        {".venv/lib/test_a.py": FUNCTION, "node_modules/a/test_a.py": FUNCTION},
        {"package.json": package('echo "Error: no test specified" && exit 1')},
        {"package.json": package("exit 0")},
        {"package.json": package("node --test")},
        {"package.json": package("jest --passWithNoTests")},
        {"package.json": "[1]"},
        {"package.json": "{"},
        {"Cargo.toml": "[package]", "src/lib.rs": "fn a() {}"},
        {"go.mod": "module a", "a.go": ""},
        {"Makefile": "pretest:\n\ttrue\n"},
    ],
)
def test_nothing_is_offered_where_there_are_no_tests(project, files):
    assert command(project, files) == ""


def test_pytest_is_offered_before_the_first_test_because_it_fails_until_then(project):
    assert command(project, {"requirements.txt": "pytest"}) == "python3 -m pytest"
    assert subprocess.run("python3 -m pytest", shell=True, capture_output=True).returncode == 5


def test_pytest_in_an_environment_of_its_own(project, tmp_path, monkeypatch):
    for name in ("python3", "pytest"):
        write(tmp_path / "bin" / name, "#!/bin/sh\nexit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert command(project, {"test_a.py": FUNCTION}) == "pytest"


def test_windows(project, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert command(project, {"test_a.py": CASE}) == "python -m unittest discover"
    assert command(project, {".venv/Scripts/python.exe": ""}) == r".venv\Scripts\python.exe -m unittest discover"
