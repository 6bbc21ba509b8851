import json

import pytest

from ralph_hooks.workspace import detect
from tests.rig.scripted import put


def usual(project):
    return [command.usual for command in detect.tools(project)]


def scripts(**named):
    return json.dumps({"scripts": {name.replace("_", ":"): text for name, text in named.items()}})


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"notes.txt": "ruff and pytest"}, []),
        ({"pyproject.toml": "[build-system]\n[tool.ruff]\n", "mypy.ini": ""}, ["ruff", "mypy", "python -m build"]),
        ({"setup.py": "", "requirements-dev.txt": "black\nblacklist\n", ".flake8": ""}, ["black", "flake8"]),
        ({"pyproject.toml": '[tool.ruff]\nlint.isort.a = 1\nselect = ["B"] # flake8-bugbear, black'}, ["ruff"]),
        ({"test_a.py": "def test_a(): pass"}, ["pytest", "python -m unittest"]),
        ({"Makefile": "lint fmt: x\ndeploy:\nbuild-and-push:\nclean:\ntest := 1\n"}, ["make fmt", "make lint"]),
        ({"go.mod": ""}, ["go test", "go build", "go vet", "gofmt"]),
        ({"web/package.json": scripts(lint="x"), "web/yarn.lock": ""}, ["cd web", "yarn run lint"]),
        ({"examples/a/package.json": scripts(lint="x")}, []),
        ({"package.json": "[broken"}, []),
        ({"package.json": "{}", "node_modules/.bin/tsc": "", "node_modules/.bin/rimraf": ""}, ["npx tsc"]),
    ],
)
def test_only_the_projects_own_tools_are_found(project, files, expected):
    put(project, files)
    assert usual(project) == expected


def test_a_script_that_watches_or_reaches_out_or_is_oddly_named_is_left_out(project):
    named = {"lint_fix": "x", "test_watch": "jest --watch", "start": "x", "build_deploy": "x", "lint_a; rm x": "x"}
    put(project, {"package.json": scripts(build="tsc", **named)})
    assert usual(project) == ["npm run build", "npm run lint:fix"]


def test_a_python_tool_may_be_started_in_each_usual_way(project):
    put(project, {"pyproject.toml": "[tool.ruff]", ".venv/bin/python": "", ".venv/Scripts/python.exe": ""})
    (ruff,) = detect.tools(project)
    assert ruff.usual.startswith(".venv")
    assert {"ruff", "python -m ruff", "python3 -m ruff"} < set(ruff.others)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, []),
        ({"package.json": "{}", "pnpm-lock.yaml": "", "Cargo.toml": ""}, ["pnpm install", "pnpm add", "cargo add"]),
        ({"package.json": "{}", "web/package.json": "{}"}, ["npm install", "npm ci"]),
    ],
)
def test_install_commands_are_kept_apart(project, files, expected):
    put(project, files)
    assert detect.install_commands(project) == expected
    assert not set(expected) & set(usual(project))
