import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph_hooks.workspace import clean, globs
from tests.rig.scripted import git, put

PATHS = ["a", "b.t", "ab/a", "ab/b.t", "ab/ab/a", "ab/ab/b.t", "c/ab/1", "c/a/b", "c/*", "c/]", "c/-", "c/.a"]
PIECES = ["a", "b", "c", "ab", ".t", "*", "?", "/", "/**/", "[a-c]", "[!a]", "[]]", "[[:digit:]]", "[a-]", r"\*"]


@pytest.mark.posix  # no file on Windows is named *
def test_a_glob_selects_what_git_would_ignore(project):
    git("init", "-q")
    put(project, dict.fromkeys(PATHS, ""))

    @settings(max_examples=150)
    @given(st.sampled_from(["", "**/"]), st.lists(st.sampled_from(PIECES), min_size=1, max_size=3))
    def agrees(start, pieces):
        glob = start + "".join(pieces)
        if "//" in glob or "**" in glob.replace("/**/", "").removeprefix("**/"):
            return
        listing = subprocess.check_output(["git", "ls-files", "-zoi", f"--exclude={glob}"], text=True)
        assert {path for path in PATHS if globs.matches(path, [glob])} == set(listing.split("\0")[:-1])

    agrees()


@pytest.mark.parametrize(
    ("path", "patterns", "expected"),
    [
        ("out/deep/a", ["out/**"], True),
        ("out", ["out/**"], False),
        ("out/a", ["./out"], True),
        ("src/out/a", ["./out"], False),
        ("keep.tmp", ["*.tmp", "!keep.*"], False),
        ("keep.tmp", ["!keep.*", "*.tmp"], True),
        ("a[", ["a["], False),
        ("b", ["[z-a]"], False),
        ("new\nline/a", ["a"], True),
        pytest.param("my [app]*/a", [globs.escape("my [app]*")], True, marks=pytest.mark.posix),
    ],
)
def test_edge_cases(path, patterns, expected):
    assert globs.matches(path, patterns) == expected


def test_a_star_does_not_reach_into_subfolders(project):
    put(project, {"out/a.tmp": "", "out/keep/b.tmp": ""})
    assert clean.matching(project, ["out/*.tmp"]) == ["out/a.tmp"]
