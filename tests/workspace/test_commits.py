import os
import re
import subprocess

import pytest

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import Check
from ralph_hooks.workspace import commits
from ralph_hooks.workspace.checks import Shell
from ralph_hooks.workspace.snapshots import Snapshots
from tests.rig.scripted import commit_all, git, put

CONFLICT = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> other\n"
ROT13 = "tr a-z n-za-m"


@pytest.fixture
def shell(project):
    put(project, {"a": "1\n", "b": "1\n", "guide.md": CONFLICT})
    commit_all(project)
    return Shell(project, 60, "mark", lambda: False)


def committed():
    return git("show", "--name-only", "--format=").split("\n")


def test_a_message_has_a_paragraph_for_each_part_that_it_is_given():
    text = commits.message("Add\nit", "Done.\x1b[2J\0", [Check("make", 0)], "Ralph-Loop: 1")
    subject, reply, checks, footer = text.split("\n\n")
    assert subject == "Add it"
    assert reply == "Done.\\x1b[2J\\x00"
    assert "make" in checks
    assert footer == "Ralph-Loop: 1\n"
    assert commits.message("Only this") == "Only this\n"


def test_a_subject_is_the_first_line_of_prose():
    assert commits.subject_from("<status>\n- a list\n## Fixed the parser\nMore.", "task") == "Fixed the parser"
    assert commits.subject_from("<promise>DONE</promise>", "task") == "task"


@pytest.mark.parametrize("path", ["a", "new", "guide.md"])
def test_new_conflict_markers_are_refused(shell, project, path):
    put(project, {path: CONFLICT * 2})
    assert f"Conflict markers are left in {path}" in commits.commit(shell, "Work").refusal
    assert git("log", "--format=%s") == "Start"


def test_markers_that_were_committed_as_an_example_are_no_obstacle(shell, project):
    put(project, {"guide.md": f"Title\n=======\n{CONFLICT}"})
    assert commits.commit(shell, "Work").refusal == ""
    assert committed() == ["guide.md"]


def test_a_merge_is_concluded_only_once_it_is_resolved(shell, project):
    git("switch", "-qc", "other")
    put(project, {"a": "theirs\n"})
    git("commit", "-qam", "Theirs")
    git("switch", "-q", "-")
    put(project, {"a": "ours\n"})
    git("commit", "-qam", "Ours")
    shell.run("git merge other")
    assert commits.commit(shell, "Work").refusal
    assert git("status", "--porcelain") == "UU a"
    put(project, {"a": "both\n"})
    assert commits.commit(shell, "Work").refusal == ""
    assert len(git("show", "-s", "--format=%p").split()) == 2


@pytest.mark.parametrize("is_staged", [False, True])
def test_files_that_are_to_be_left_stay_uncommitted(shell, project, is_staged):
    put(project, {"a": "agent\n", "b": "person\n", "mine [1]": "person\n"})
    if is_staged:
        git("add", "-A")
    assert commits.commit(shell, "Work", {"b", "mine [1]"}).refusal == ""
    assert committed() == ["a"]
    assert commits.pending(project).paths == ["b", "mine [1]"]


@pytest.mark.parametrize("lock", ["index.lock", "HEAD.lock", "refs/heads/main.lock"])
def test_a_lock_that_git_left_behind_is_named(shell, project, lock):
    git("branch", "-M", "main")
    put(project, {f".git/{lock}": ""})
    with pytest.raises(UsageError, match=re.escape(os.path.normpath(lock))):
        commits.require_ready(project, "--commit")


@pytest.mark.posix
@pytest.mark.parametrize("folder", [".", "app"])
def test_a_backup_goes_through_clean_filters(store, project, folder):
    git("init", "-q")
    git("config", "filter.crypt.clean", ROT13)
    git("config", "filter.crypt.smudge", ROT13)
    put(project, {".gitattributes": "*.vault filter=crypt", f"{folder}/old.vault": "plain"})
    commit_all(project)
    put(project / folder, {"old.vault": "plainer", "new.vault": "plainest"})
    snapshots = Snapshots(store.home, project / folder)
    commits.backup(snapshots, snapshots.take(), "one")
    assert git("show", "one:./old.vault", cwd=folder) == "cynvare"
    assert git("show", "one:./new.vault", cwd=folder) == "cynvarfg"

    put(project, {".gitattributes": ""})
    commits.backup(snapshots, snapshots.take(), "two")
    assert ".vault" not in git("ls-tree", "-r", "two")
    assert b"plain" not in subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"])


@pytest.mark.parametrize("folder", [".", "app"])
def test_a_backup_leaves_out_ignored_files_unless_they_are_committed(store, project, folder):
    put(project / folder, {"old.local": "1"})
    commit_all(project)
    put(project, {".gitignore": ".ralphrc\n*.local\nconftest.py\n"})
    put(project / folder, {".ralphrc": "TOKEN=private", "conftest.py": "", "old.local": "2", "new": ""})
    snapshots = Snapshots(store.home, project / folder)
    tree = snapshots.take([".ralphrc", "old.local"])
    assert {".ralphrc", "conftest.py"} <= set(snapshots.paths(tree))
    commits.backup(snapshots, tree, "one")
    assert set(git("ls-tree", "--name-only", "one", cwd=folder).split()) - {".gitignore"} == {"new", "old.local"}
    assert git("show", "one:./old.local", cwd=folder) == "2"
