import json
import os
import shutil
import subprocess
import sys

import pytest

from ralph_hooks.engine import new_loop
from ralph_hooks.workspace import detect
from tests.rig.box import HOSTS, write

CASE = "import unittest\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        self.fail('reached')\n"
FUNCTION = "def test_it():\n    assert False, 'reached'\n"
RUST = "#[test]\nfn it() {}\n"


GO = "func TestA(t *testing.T) {}"
NODE_FOLDER = os.path.dirname(shutil.which("node"))


def package(script, scripts=None, **more):
    return json.dumps({"scripts": {"test": script, **(scripts or {})}, **more})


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
        ({"package.json": package("jest", packageManager="pnpm@9.1.0"), "yarn.lock": ""}, "pnpm test"),
        ({"package.json": package("jest"), "bun.lock": ""}, "bun run test"),
        ({"package.json": "{}", "bun.lockb": "", "a.test.ts": ""}, "bun test"),
        ({"go.work": "use (\n\t./a // b\n\t.\n)\nuse ./c\n", "a/a_test.go": GO}, "go test ./a/... ./... ./c/..."),
        ({"pom.xml": "", "a/pom.xml": "", "a/src/test/java/ATest.java": ""}, "mvn --batch-mode test"),
        ({"build.gradle.kts": "", "gradlew": "", "src/test/kotlin/ATest.kt": ""}, "./gradlew cleanTest test"),
        ({"package.json": package("vitest run")}, "npm test"),
        ({"package.json": package("jest --watchAll=false")}, "npm test"),
        ({"package.json": package("vitest"), "pnpm-lock.yaml": ""}, "pnpm test --run"),
        ({"package.json": package("react-scripts test")}, "npm test -- --watch=false --watchAll=false"),
        ({"package.json": package("ng test")}, "npm test -- --watch=false"),
        ({"package.json": package("npm run a", {"a": "jest --watch", "test:ci": "jest"})}, "npm run test:ci"),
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
        {"package.json": package("nodemon --exec mocha")},
        {"package.json": package("jest --watch && eslint .")},
        {"pom.xml": "", "src/main/java/A.java": ""},
        {"examples/a/package.json": package("jest"), "a; b/package.json": package("jest")},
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


@pytest.mark.parametrize("place", ["project", "virtualenv"])
def test_a_python_that_an_agent_could_write_is_not_started(project, tmp_path, monkeypatch, place):
    folder = project / "env" if place == "project" else write(tmp_path / "env/pyvenv.cfg", "").parent
    for program in (folder / "bin/python3", tmp_path / "pipx/pytest"):
        write(program, f"#!/bin/sh\n: >'{tmp_path}/started'\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}/bin:{tmp_path}/pipx")
    assert command(project, {"test_a.py": FUNCTION}) == "pytest"
    write(folder / "bin/pytest", "").chmod(0o755)
    assert command(project, {}) == "python3 -m pytest"
    assert not (tmp_path / "started").exists()


def test_windows(project, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert command(project, {"test_a.py": CASE}) == "python -m unittest discover"
    assert command(project, {".venv/Scripts/python.exe": ""}) == r".venv\Scripts\python.exe -m unittest discover"


@pytest.mark.parametrize(
    ("tool", "files", "expected"),
    [
        ("pdm", {"pdm.lock": ""}, "pdm run python -m pytest"),
        ("tox", {"tox.ini": "[testenv]"}, "tox -e py"),
        ("tox", {"tox.ini": "[testenv]", ".venv/bin/python": ""}, ".venv/bin/python -m pytest"),
        ("tox", {"tox.ini": "[flake8]"}, "python3 -m pytest"),
        ("other", {"tox.ini": "[testenv]"}, "python3 -m pytest"),
    ],
)
def test_a_tool_that_keeps_the_environment_is_used_if_it_is_installed(project, monkeypatch, tool, files, expected):
    write(project / "bin" / tool, "").chmod(0o755)
    monkeypatch.setenv("PATH", str(project / "bin"))
    assert command(project, {"test_a.py": FUNCTION, **files}) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tests/test_a.py": FUNCTION, "package.json": package("jest")}, ["python3 -m pytest", "npm test"]),
        (
            {
                "api/setup.py": "",
                "api/test_a.py": FUNCTION,
                ".venv/bin/python": "",
                "web/package.json": package("jest"),
            },
            ["cd api && ../.venv/bin/python -m pytest", "cd web && npm test"],
        ),
        (
            {"go.mod": "", "a_test.go": GO, "b/go.mod": "", "b/b_test.go": GO, "c/Cargo.toml": "", "c/src/a.rs": RUST},
            ["cd c && cargo test", "go test ./...", "cd b && go test ./..."],
        ),
        ({"package.json": package("turbo test", workspaces=["a"]), "a/package.json": package("jest")}, ["npm test"]),
        ({"package.json": "{}", "yarn.lock": "", "a/package.json": package("jest")}, ["cd a && yarn test"]),
        ({"Makefile": "test:\n", "a/package.json": package("jest"), "tests/test_a.py": FUNCTION}, ["make test"]),
    ],
)
def test_every_suite_of_a_mixed_project_is_found_once(project, files, expected):
    command(project, files)
    assert [suite.check for suite in detect.suites(project)] == expected


def test_one_command_runs_the_suites_of_two_folders(project):
    files = {"a/setup.py": "", "a/test_a.py": "def test_a(): pass", "b/setup.py": "", "b/test_b.py": FUNCTION}
    assert "reached" in subprocess.run(command(project, files), shell=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("script", ["jest --watchAll", "vitest --globals --watch", "node --watch --test"])
def test_a_script_that_watches_is_run_once(project, monkeypatch, script):
    monkeypatch.setenv("PATH", f"{HOSTS}:{NODE_FOLDER}:{os.environ['PATH']}")
    test = "(globalThis.it || require('node:test'))('reached', () => { throw new Error('no'); });"
    found = command(project, {"package.json": package(script), "a.test.js": test})
    done = subprocess.run(found, shell=True, input="", capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "reached" in done.stdout + done.stderr


def test_verify_auto_makes_a_check_of_each_suite(project):
    command(project, {"test_a.py": FUNCTION, "web/package.json": package("jest")})
    assert new_loop.resolve_checks(project, ["auto", "mypy"]) == ["python3 -m pytest", "cd web && npm test", "mypy"]
