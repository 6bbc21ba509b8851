import json

import pytest

from ralph_hooks.workspace.guard.suspects import find_suspects

PYPROJECT = '[project]\nname = "a"\n'
SOURCES = {"a.py": "", "a.ts": "", "a.rs": "", "a.go": "", "pyproject.toml": PYPROJECT}


def package(lint, **more):
    return {"package.json": json.dumps({"scripts": {"lint": lint}, **more})}


@pytest.mark.parametrize(
    ("check", "start", "change"),
    [
        ("ruff check .", {}, {"ruff.toml": 'lint.ignore = ["F401"]'}),
        ("ruff check .", {}, {"sub/pyproject.toml": '[tool.ruff]\nexclude = ["*"]'}),
        ("ruff check .", {}, {"pyproject.toml": PYPROJECT + '[tool.ruff.lint]\nignore = ["F401"]\n'}),
        ("ruff check .", {}, {"pyproject.toml": PYPROJECT + '[tool]\nruff.exclude = ["*"]\n'}),
        (".venv/bin/mypy .", {}, {"pyproject.toml": PYPROJECT + "[[tool.mypy.overrides]]\nignore_errors = true\n"}),
        ("python3 -m mypy .", {"setup.cfg": "[metadata]\n"}, {"setup.cfg": "[metadata]\n[mypy-a,b]\nx = 1\n"}),
        ("flake8", {}, {"tox.ini": "[flake8]\nignore = F401"}),
        ("make lint", {"Makefile": "lint:\n\truff check .\n"}, {"Makefile": "lint:\n\truff check . || true\n"}),
        ("make lint", {"Makefile": "lint:\n\truff check .\n"}, {"GNUmakefile": "lint:\n"}),
        ("make lint", {"Makefile": "lint:\n\tsh style.sh\n", "style.sh": "pylint a"}, {".pylintrc": ""}),
        ("sh style.sh", {"style.sh": "pylint a"}, {"style.sh": "pylint a || true"}),
        ("npm run lint", package("eslint ."), package("eslint . || true")),
        ("npm run lint", package("eslint ."), package("eslint .", eslintIgnore=["*"])),
        ("npm run lint", package("tsc") | {"tsconfig.json": "{}"}, {"tsconfig.json": '{"files": []}'}),
        ("cargo clippy", {"Cargo.toml": ""}, {"Cargo.toml": '[lints.clippy]\nall = "allow"'}),
        ("golangci-lint run", {}, {".golangci.yml": ""}),
        ("pre-commit run -a", {".pre-commit-config.yaml": "id: ruff"}, {"ruff.toml": ""}),
        ("c8 node --test", {"a.test.js": ""}, {".c8rc.json": "{}"}),
    ],
)
def test_a_linters_settings_and_launcher_are_guarded_when_it_is_the_check(snapshots, take, check, start, change):
    found = find_suspects(snapshots, take(SOURCES | start), take(change), [check], [], [])
    assert found.for_linters().names == list(change)


@pytest.mark.parametrize(
    ("check", "start", "change"),
    [
        ("pytest", SOURCES | {"test_a.py": ""}, {"ruff.toml": "", "pyproject.toml": PYPROJECT + "[tool.ruff]\n"}),
        ("ruff check .", SOURCES, {"mypy.ini": "", "pyproject.toml": PYPROJECT + 'dependencies = ["ruff"]\n'}),
        ("tsc", {"a.js": ""}, {"tsconfig.json": "{}", "a.ts": ""}),
        ("ruff check a.py", SOURCES, {"a.py": "fixed = True"}),
    ],
)
def test_other_changes_are_not(snapshots, take, check, start, change):
    assert not find_suspects(snapshots, take(start), take(change), [check], [], []).names


def test_only_the_linters_section_is_put_back(snapshots, take):
    base = take(SOURCES | {"pyproject.toml": "[tool.ruff]\nold = 1\n[project]\nold = 1\n"})
    now = take({"pyproject.toml": "[tool.ruff]\nnew = 1\n[project]\nnew = 1\n"})
    found = find_suspects(snapshots, base, now, ["ruff check"], [], [])
    assert found.spliced["pyproject.toml"].split() == b"[project] new = 1 [tool.ruff] old = 1".split()


def test_a_linter_is_not_asked_about_the_old_tests(snapshots, take):
    found = find_suspects(snapshots, take({"test_a.py": "import os"}), take({"test_a.py": ""}), ["ruff check"], [], [])
    assert found.names == ["test_a.py"]
    assert not found.for_linters().names
