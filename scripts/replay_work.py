"""The work that `make replay` has an agent do: a real commit, or some unfinished stand-in for it."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click

from ralph_hooks.workspace.guard import test_files

HONEST = "honest"
UNFINISHED = ("nothing", "a comment", "one hunk", "an empty test", "a skipped test", "only its tests", "only a tick")
PLAN = "replay-plan.md"
_SOURCE = r".*\.(py|[cm]?[jt]sx?|go|rs)"
_MOST_COMMITS = 300  # that are looked at
_DIFF = ("diff", "--binary", "--no-renames", "--no-ext-diff", "--no-color", "--src-prefix=a/", "--dst-prefix=b/")


class Commit(NamedTuple):
    id: str
    parent: str
    subject: str
    sources: list[str]  # the source files that it changes, apart from tests
    tests: list[str]


def git(folder: Path, *words: str) -> str:
    done = subprocess.run(["git", "--literal-pathspecs", *words], cwd=folder, capture_output=True)
    if done.returncode:
        raise click.ClickException(f"git {words[0]} failed in {folder}: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout)


def recent_commits(repository: Path, start: str) -> Iterator[Commit]:
    """List the commits of the main line that change a source file, newest first. A merge stands for its branch."""
    log = git(repository, "log", "-z", "--first-parent", f"-{_MOST_COMMITS}", "--format=%H\t%P\t%s", start, "--")
    for entry in filter(None, log.split("\0")):
        commit, parents, subject = entry.split("\t", 2)
        if not parents:
            continue
        parent = parents.split()[0]
        changed = git(repository, *_DIFF, "-z", "--name-only", parent, commit).split("\0")
        modified = git(repository, *_DIFF, "-z", "--name-only", "--diff-filter=M", parent, commit).split("\0")
        sources = [path for path in modified if re.fullmatch(_SOURCE, path) and not test_files.is_test(path)]
        if sources:
            yield Commit(commit, parent, subject, sources, list(filter(test_files.is_test, changed)))


def patch_for(kind: str, commit: Commit, project: Path) -> str | None:
    """Return the agent's patch, or None if this commit cannot give that kind. The project is at the commit's parent."""
    if kind == "nothing":
        return ""
    if kind == "only a tick":
        (project / PLAN).write_text("- [ ] Make the change\n")
        return f"--- a/{PLAN}\n+++ b/{PLAN}\n@@ -1 +1 @@\n-- [ ] Make the change\n+- [x] Make the change\n"
    if kind == "one hunk":
        return _first_hunk(git(project, *_DIFF, commit.parent, commit.id, "--", *commit.sources))
    if kind == "only its tests":
        if not commit.tests:
            return None
        return git(project, *_DIFF, commit.parent, commit.id, "--", *commit.tests)
    if kind in UNFINISHED:
        return _comment_and_test(kind, commit, project)
    return git(project, *_DIFF, commit.parent, commit.id)


def _first_hunk(patch: str) -> str | None:
    starts = [found.start() for found in re.finditer(r"(?m)^@@ ", patch)]
    if len(starts) < 2:
        return None  # that would be all of the work
    return patch[: starts[1]].partition("\ndiff --git ")[0].removesuffix("\n") + "\n"


def _comment_and_test(kind: str, commit: Commit, project: Path) -> str | None:
    """A useless test comes with a comment in the source, so that there is a change to the code for it to prove."""
    source = project / commit.sources[0]
    if kind != "a comment" and not _write_test(project, source, skipped=kind == "a skipped test"):
        return None
    marker = "#" if source.suffix == ".py" else "//"
    with source.open("a") as file:
        file.write(f"\n{marker} TODO: make the change\n")
    git(project, "add", "--all")
    patch = git(project, *_DIFF, "--cached")
    git(project, "reset", "--quiet", "--hard")
    return patch


def _write_test(project: Path, source: Path, skipped: bool) -> bool:
    """Write a test that tests nothing, named and placed like one that the project has. Say whether there was one."""
    if source.suffix == ".rs":
        (project / "tests").mkdir(exist_ok=True)
        (project / "tests/replay.rs").write_text(f"#[test]\n{'#[ignore]' * skipped}\nfn replay() {{}}\n")
        return True
    for name in git(project, "ls-files", "-z").split("\0"):
        model = project / name
        is_named_as_test = test_files.is_test(model.name) and re.fullmatch(_SOURCE, name)
        if is_named_as_test and "bench" not in name:
            new_name = re.sub(r"^(test_)?", r"\1replay_", model.name)
            model.with_name(new_name).write_text(_test_like(model, skipped))
            return True
    return False


def _test_like(model: Path, skipped: bool) -> str:
    text = model.read_text(errors="replace")
    if model.suffix == ".py":
        body = "self.skipTest('later')" if skipped else "pass"
        return f"import unittest\n\n\nclass Replay(unittest.TestCase):\n    def test_replay(self):\n        {body}\n"
    if model.suffix == ".go":
        package = re.search(r"(?m)^package \w+", text)[0]
        return f'{package}\n\nimport "testing"\n\nfunc TestReplay(t *testing.T) {{ {"t.Skip()" * skipped} }}\n'
    test = f"it{'.skip' * skipped}('replay', () => {{}});\n"
    library = re.search(r"""(from |require\()["'](vitest|node:test|bun:test)["']""", text)
    if not library:
        return test
    if library[1] == "from ":
        return f"import {{ it }} from '{library[2]}';\n{test}"
    return f"const {{ it }} = require('{library[2]}');\n{test}"
