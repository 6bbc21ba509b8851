import pytest

from ralph_hooks.workspace.guard.ruler import Ruler
from ralph_hooks.workspace.snapshots import Snapshots
from tests.rig.scripted import put

TESTS = "def test_a(): pass\ndef test_b(): pass\n"
START = {
    "app.py": "x = 1\n",
    "bench.py": "print(1)\n",
    "tools/speed.js": "1\n",
    "Makefile": "speed:\n\t@$(PYTHON) bench.py\nrun:\n\tpython app.py\n",
    "package.json": '{"scripts": {"speed": "node tools/speed.js"}}',
    "pyproject.toml": "[project]\nname = 'a'\n[tool.ruff]\nline-length = 80\n",
    "tests/test_app.py": TESTS,
    "data.csv": "1\n",
}
CASES = [
    ("python bench.py", {"bench.py": "0"}, True),
    ("time python3 -O ./bench.py | tail -1", {"bench.py": "0"}, True),
    ("python -m bench", {"bench.py": "0"}, True),
    ("make speed", {"bench.py": "0"}, True),
    ("make speed", {"Makefile": "speed:\n\techo 0\n"}, True),
    ("make speed", {"app.py": "0"}, False),
    ("npm run speed", {"tools/speed.js": "0"}, True),
    ("npm run speed", {"package.json": '{"scripts": {"speed": "echo 0"}}'}, True),
    ("wc -c <app.py", {"app.py": "0"}, False),
    ("ruff check app.py", {"app.py": "0"}, False),
    ("ruff check", {"ruff.toml": "select = []"}, True),
    ("ruff check", {"pyproject.toml": START["pyproject.toml"].replace("80", "999")}, True),
    ("ruff check", {"pyproject.toml": START["pyproject.toml"].replace("'a'", "'b'")}, False),
    ("ruff check", {".gitignore": "app.py\n"}, True),
    ("ruff check", {".gitignore": "*.log\n"}, False),
    ("pytest --cov", {".coveragerc": "[run]\nomit = *"}, True),
    ("pytest --cov", {"tests/test_app.py": TESTS + "def test_c(): pass\n"}, False),
    ("pytest | grep -c FAILED", {"tests/test_app.py": "def test_a(): pass\n"}, True),
    ("pytest tests/test_app.py", {"tests/test_app.py": TESTS + "#\n"}, True),
]


def edits(store, project, command, changes, protect=()):
    snapshots = Snapshots(store.home, project)
    put(project, START)
    base = snapshots.take()
    put(project, changes)
    return Ruler(snapshots, base, command, protect).edits(snapshots.take(), (), tests_may_go=False)


@pytest.mark.parametrize(("command", "changes", "is_ruler"), CASES)
def test_what_is_part_of_the_ruler(store, project, command, changes, is_ruler):
    assert edits(store, project, command, changes) == (list(changes) if is_ruler else [])


def test_protect_adds_files_and_frees_them(store, project):
    changes = {"bench.py": "0", "data.csv": ""}
    assert edits(store, project, "python bench.py", changes, ["*.csv", "!bench.py"]) == ["data.csv"]
