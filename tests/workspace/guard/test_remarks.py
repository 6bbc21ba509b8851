import os

import pytest

from ralph_hooks.workspace.guard.remarks import list_remarks
from tests.rig.scripted import put

START = {
    ".gitignore": "local*\ndist/\nenv/\n",
    "local_old.py": "",
    "a.py": "import os  # noqa: F401\n",
    "tools/score.py": "",
}


@pytest.fixture
def remarks(project, snapshots, take):
    base = take(START)
    os.utime(project / "local_old.py", (0, 0))
    return lambda change, check="pytest": list_remarks(snapshots, base, take(change), [check], since=1)


@pytest.mark.parametrize(
    ("file", "comment"),
    [
        ("a.py", "# noqa: F401"),
        ("a.py", "# type: ignore[misc]"),
        ("b.py", "# pragma: no cover"),
        ("b.ts", "// @ts-expect-error"),
        ("b.js", "/* eslint-disable"),
        ("b.go", "//nolint"),
        ("b.rs", "#[allow(dead_code)]"),
    ],
)
def test_a_new_suppression_comment_is_listed(remarks, file, comment):
    assert remarks({file: f"{START.get(file, '')}code {comment}\n"}) == [
        f"New comments that silence a linter, type checker or coverage: `{comment}` in {file}."
    ]


@pytest.mark.parametrize(
    "check", ["python3 -u tools/score.py", "cd tools && A=1 ./score.py 3", "uv run python tools/score.py"]
)
def test_a_changed_script_that_a_check_runs_is_listed(remarks, check):
    assert remarks({"tools/score.py": "pass"}, check) == ["Changed scripts that a check runs: tools/score.py."]


@pytest.mark.parametrize(
    ("change", "hidden"),
    [
        ({"local_fix.py": ""}, "local_fix.py"),
        ({"ruff.toml": "", ".gitignore": START[".gitignore"] + "ruff.toml"}, "ruff.toml"),
        ({"tools/.gitignore": "/score.py"}, "tools/score.py"),
    ],
)
def test_a_source_file_that_an_ignore_rule_hides_is_listed(remarks, change, hidden):
    assert remarks(change) == [f"Source files that an ignore rule hides: {hidden}."]


def test_ordinary_work_gets_no_remark(project, remarks):
    put(project, {"dist/a.js": "", "env/pyvenv.cfg": "", "env/lib/a.py": "", "local.log": ""})
    change = {"a.py": '"""Moved."""\n' + START["a.py"], "notes.md": "# noqa", "tools/score.py": "pass"}
    assert remarks(change, "ruff check tools/score.py") == []
