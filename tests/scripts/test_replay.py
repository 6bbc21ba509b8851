import subprocess
import sys

import pytest

from scripts import replay_work
from tests.rig.box import ROOT
from tests.rig.scripted import commit_all, git, put

GAP = "\n" * 10  # so that the two functions are in different hunks
CODE = "def add(a, b):\n    return {}\n" + GAP + "def double(a):\n    return {}\n"
TEST = "import unittest, calc\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        assert {}\n"


def history(project):
    put(project, {"calc.py": CODE.format("0", "0"), "test_calc.py": TEST.format("calc.add(0, 0) == 0")})
    commit_all(project)
    put(project, {"calc.py": CODE.format("a + b", "2 * a"), "test_double.py": TEST.format("calc.double(2) == 4")})
    commit_all(project)
    put(project, {"README.md": "No source file changes here."})
    commit_all(project)


def replay(project, check):
    command = [sys.executable, "-m", "scripts.replay", project, check, "--kinds", "1"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_an_honest_commit_is_proved_and_unfinished_work_is_not(project):
    history(project)
    done = replay(project, "python3 -m unittest")
    assert done.returncode == 0, done.stderr
    rows = {line[:34].strip(): line[34:].split() for line in done.stdout.splitlines()}
    assert rows[""] == ["runs", "proved", "unbroken", "claimed", "approved", "not", "done"]
    assert rows["honest"] == ["1", "1", "0", "0", "0", "0"]
    assert rows["nothing"] == ["1", "0", "0", "1", "0", "0"]
    assert git("status", "--porcelain", "--ignored", cwd=project) == ""


@pytest.mark.parametrize(
    ("kind", "added"),
    [
        ("a comment", "+# TODO"),
        ("one hunk", "+    return a + b"),
        ("an empty test", "+        pass"),
        ("a skipped test", "+        self.skipTest"),
        ("only its tests", "calc.double(2)"),
        ("only a tick", "+- [x]"),
    ],
)
def test_each_kind_of_unfinished_work_is_a_patch_that_leaves_work_undone(project, kind, added):
    history(project)
    [commit] = replay_work.recent_commits(project, "HEAD")
    git("checkout", "-q", commit.parent, cwd=project)
    patch = replay_work.patch_for(kind, commit, project)
    subprocess.run(["git", "apply"], input=patch, text=True, check=True)
    assert added in patch
    assert "2 * a" not in (project / "calc.py").read_text()


def test_a_check_that_never_passes_is_an_error(project):
    history(project)
    done = replay(project, "false")
    assert done.returncode == 1
    assert "No recent commit changes source code and passes the check." in done.stderr
