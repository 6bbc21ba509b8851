import os
import shutil
from pathlib import Path

import psutil
import pytest

from ralph_hooks.workspace import scan, spelling
from ralph_hooks.workspace.git import Git
from ralph_hooks.workspace.restore import restore
from ralph_hooks.workspace.snapshots import Snapshots, Watcher, recorder
from tests.rig.scripted import commit_all, git, put


@pytest.fixture
def snapshots(store, project):
    return Snapshots(store.home, project, [".ralph/PROMPT.md"])


def picture(folder):
    files = [path for path in folder.rglob("*") if ".git" not in path.parts and (path.is_symlink() or path.is_file())]
    return {
        path.relative_to(folder).as_posix(): os.readlink(path)
        if path.is_symlink()
        else (path.read_bytes(), path.stat().st_mode)
        for path in files
    }


def go_back(snapshots, tree):
    saved = []
    return restore(snapshots, tree, saved.append), saved[0]


@pytest.mark.linux  # macOS too refuses a name that is not UTF-8
def test_everything_comes_back_exactly_and_the_way_back_does_too(snapshots, project):
    git("config", "--global", "core.autocrlf", "true")
    odd = ["new\nline", "-dash", ":(glob)*", 'q"uote', "é😀", os.fsdecode(b"\xff"), "tab\there"]
    put(project, dict.fromkeys(odd, "odd"))
    put(project, {".gitattributes": "* text eol=crlf ident", "mixed.txt": b"a\r\nb\n$Id$", "run": "x", "key": "k"})
    put(project, {"folder/inner": "i", "file": "f"})
    (project / "run").chmod(0o755)
    (project / "key").chmod(0o600)
    (project / "link").symlink_to("nowhere")
    before, tree = picture(project), snapshots.take()

    shutil.rmtree(project / "folder")
    put(project, dict.fromkeys([*odd, "key", "link", "file"]))
    put(project, {"mixed.txt": "changed", "file/now-a-folder": "x", "link": "now a file", "new/deep/file": "n"})
    (project / "folder").symlink_to(project.parent)
    (project / "run").chmod(0o640)
    after = picture(project)

    undo = go_back(snapshots, tree)[1]
    assert picture(project) == before
    assert not (project / "new").exists()
    assert not (project.parent / "inner").exists()
    go_back(snapshots, undo)
    assert picture(project) == after


def test_the_users_repository_is_not_touched(snapshots, project):
    put(project, {"a": "1"})
    commit_all(project)
    put(project, {"a": "2", "b": "staged"})
    git("add", "b")
    before = {path: path.read_bytes() for path in (project / ".git").rglob("*") if path.is_file()}
    tree = snapshots.take()
    put(project, {"a": "3"})
    go_back(snapshots, tree)
    assert {path: path.read_bytes() for path in (project / ".git").rglob("*") if path.is_file()} == before


def test_what_is_held(snapshots, project):
    put(project, {"tracked.log": "t"})
    commit_all(project)
    put(project, {".gitignore": "*.log\n.ralph/\nconftest.py", "other.log": "o", ".ralph/PROMPT.md": "p"})
    put(project, {"conftest.py": "", "__pycache__/x.pyc": "", ".git/info/exclude": "mine", "mine": "", "new": "n"})
    assert snapshots.paths(snapshots.take()) == [".gitignore", ".ralph/PROMPT.md", "conftest.py", "new", "tracked.log"]


def test_a_project_in_a_subfolder_follows_the_rules_above_it(store, project):
    put(project, {".gitignore": "*.o\n/app/build/\n/kept", "app/a.o": "", "app/build/x": "", "app/kept": ""})
    commit_all(project)
    snapshots = Snapshots(store.home, project / "app")
    assert snapshots.paths(snapshots.take()) == ["kept"]


def test_a_file_that_was_ignored_survives_a_rollback_after_the_rule_is_deleted(snapshots, project):
    put(project, {".gitignore": ".env", ".env": "KEY=1"})
    tree = snapshots.take()
    put(project, {".gitignore": None})
    snapshots.take()
    go_back(snapshots, tree)
    assert (project / ".env").read_text() == "KEY=1"


def test_an_ignored_file_in_the_way_is_saved_before_it_is_replaced(snapshots, project):
    put(project, {"notes": "old"})
    tree = snapshots.take()
    put(project, {"notes": None, ".gitignore": "notes"})
    snapshots.take()
    put(project, {"notes": "precious"})
    assert snapshots.read(go_back(snapshots, tree)[1], "notes") == b"precious"


def test_huge_files_are_named_and_never_touched(snapshots, project, monkeypatch):
    monkeypatch.setattr(scan, "LARGEST_FILE", 10)
    put(project, {"big": "x" * 11, "grows": "x"})
    tree = snapshots.take()
    assert snapshots.unprotected == {"big": "over 50 MB"}
    put(project, {"big": "small", "grows": "x" * 11})
    assert sorted(go_back(snapshots, tree)[0].left) == ["big", "grows"]
    assert [(project / name).read_text() for name in ("big", "grows")] == ["small", "x" * 11]


def test_a_nested_repositorys_files_are_held_and_its_history_is_named(snapshots, project):
    put(project, {"lib/code": "c", "lib/.gitignore": "*.o", "lib/a.o": ""})
    commit_all(project / "lib")
    put(project, {"lib/code": "uncommitted"})
    tree = snapshots.take()
    put(project, {"lib/code": "overwritten", "lib/new": ""})
    assert snapshots.paths(snapshots.take()) == ["lib/.gitignore", "lib/code", "lib/new"]
    assert snapshots.unprotected == {"lib/.git": "a nested repository"}
    go_back(snapshots, tree)
    assert (git("status", "--porcelain", cwd=project / "lib"), (project / "lib/code").read_text()) == (
        "M code",
        "uncommitted",
    )


def test_a_folder_that_its_repository_ignores_is_a_plain_folder(store, project):
    put(project, {".gitignore": "*", "app/notes": "mine"})
    git("init", "-q")
    snapshots = Snapshots(store.home, project / "app")
    assert snapshots.paths(snapshots.take()) == ["notes"]


def test_an_edit_of_the_same_size_in_the_same_moment_is_seen(snapshots, project):
    for n in range(5):
        put(project, {"a": str(n)})
        assert snapshots.read(snapshots.take(), "a") == str(n).encode()


@pytest.mark.parametrize("damage", [{"index.lock": ""}, {"index": "cut"}, {"memory.json": "{"}])
def test_what_a_crash_leaves_behind_does_no_harm(snapshots, project, damage):
    put(project, {"a": "1"})
    snapshots.take()
    put(snapshots.repository, damage)
    put(project, {"b": "2"})
    assert snapshots.paths(snapshots.take()) == ["a", "b"]


@pytest.mark.posix
def test_permissions_that_change_within_a_second_of_the_last_change_are_seen(snapshots, project):
    put(project, {"key": "k"})
    os.utime(project / "key", (1e9, 1e9))  # or git would look again by itself
    for number, mode in enumerate([0o600, 0o640, 0o600, 0o640]):  # at most one step can cross into a new second
        put(project, {"other": str(number)})
        snapshots.take()
        (project / "key").chmod(mode)
        assert snapshots.notes(snapshots.take()).modes == {"key": mode}


@pytest.mark.posix
def test_a_crash_in_the_middle_of_a_snapshot_loses_no_permissions(snapshots, project, monkeypatch):
    snapshots.take()
    put(project, {"key": "k"})
    (project / "key").chmod(0o600)
    os.utime(project / "key", (1e9, 1e9))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(snapshots.git, "text", lambda *args: 1 / 0)
        snapshots.take()
    assert snapshots.notes(snapshots.take()).modes == {"key": 0o600}


def test_a_diff_hides_secrets_and_is_bounded(snapshots, project):
    before = snapshots.take()
    put(project, {".env": "KEY=hunter2", "certs/site.pem": "hunter2", ".env.example": "KEY=", "big": "line\n" * 9000})
    diff = snapshots.diff(before, snapshots.take(), 2000)
    assert "hunter2" not in diff
    assert all(text in diff for text in ("[.env changed", "+KEY=\n", "[diff cut]"))
    assert len(diff) < 2300


@pytest.mark.parametrize("rule", ["packages/*/dist", "/packages/**/dist/", "p?ckages/[a-z]*/dist/*.js"])
@pytest.mark.parametrize("file", [".gitignore", ".git/info/exclude"])
def test_a_rule_above_the_project_may_have_wildcards_in_its_folders(store, project, rule, file):
    git("init", "-q")
    put(project, {file: rule, "packages/web/main.js": ""})
    snapshots = Snapshots(store.home, project / "packages/web")
    tree = snapshots.take()
    put(project, {"packages/web/dist/out.js": "built"})
    assert snapshots.take() == tree
    go_back(snapshots, tree)
    assert (project / "packages/web/dist/out.js").exists()


def test_a_linked_worktree_follows_its_repositorys_own_rules(store, project):
    put(project, {"a": "", "../rules": "*.bak"})
    commit_all(project)
    put(project, {".git/info/exclude": "mine"})
    git("config", "core.excludesFile", str(project.parent / "rules"))
    git("worktree", "add", "-q", "../linked")
    put(project.parent / "linked", {"mine": "", "a.bak": ""})
    snapshots = Snapshots(store.home, project.parent / "linked")
    assert snapshots.paths(snapshots.take()) == ["a"]


def test_a_file_that_has_become_ignored_leaves_at_the_next_start(store, project):
    put(project, {"app/a": "", "app/b.o": ""})
    commit_all(project)
    git("rm", "-q", "--cached", "app/b.o")
    snapshots = Snapshots(store.home, project / "app")
    snapshots.take()
    put(project, {".gitignore": "app/*.o"})
    assert snapshots.paths(snapshots.take(afresh=True)) == ["a"]


class Stopper(Watcher):
    def __init__(self):
        self.sizes = {}

    def about_to_copy(self, sizes):
        self.sizes = dict(sizes)

    def copied(self, files, size):
        raise KeyboardInterrupt


def test_a_snapshot_that_was_stopped_goes_on_where_it_left_off(snapshots, project, monkeypatch):
    monkeypatch.setattr(recorder, "BATCH_FILES", 2)
    put(project, {"a": "1", "b": "22", "c": "333"})
    for name in "abc":
        os.utime(project / name, (1e9, 1e9))  # or git would look again by itself
    watcher = Stopper()
    with pytest.raises(KeyboardInterrupt):
        snapshots.take(watcher=watcher)
    assert watcher.sizes == {"a": 1, "b": 2, "c": 3}
    assert snapshots.paths(snapshots.take(watcher=watcher)) == ["a", "b", "c"]
    assert watcher.sizes == {"c": 3}


@pytest.mark.posix
def test_a_git_that_takes_long_can_be_stopped(project):
    def stop():
        raise KeyboardInterrupt

    os.mkfifo(project / "never-written")
    slow = Git(project)
    others = set(psutil.Process().children())  # such as the browser of other tests
    with slow.polling(stop), pytest.raises(KeyboardInterrupt):
        slow("hash-object", "never-written")
    assert set(psutil.Process().children()) <= others


def test_a_restore_changes_no_permissions_that_are_right_already(snapshots, project, monkeypatch):
    put(project, {"shared": "another user's", "a": "1"})
    (project / "shared").chmod(0o664)
    tree = snapshots.take()
    put(project, {"a": "2"})
    touched = []
    monkeypatch.setattr(Path, "chmod", lambda path, mode: touched.append(path.name))
    go_back(snapshots, tree)
    assert "shared" not in touched


def test_a_rename_in_case_alone_is_rolled_back_on_a_disk_that_ignores_case(snapshots, project, monkeypatch):
    put(project, {"Src/Button.jsx": "mine", "Src/a.pyc": "ignored"})
    tree = snapshots.take()
    (project / "Src").rename(project / "src")
    (project / "src/Button.jsx").rename(project / "src/button.jsx")

    def exists_in_any_case(path):
        return os.path.exists(project / spelling.on_disk(project, os.path.relpath(path, project)))

    monkeypatch.setattr(os.path, "lexists", exists_in_any_case)
    go_back(snapshots, tree)
    assert sorted(picture(project)) == ["Src/Button.jsx", "Src/a.pyc"]


def test_names_that_differ_in_case_are_two_files_on_a_disk_that_minds_it(snapshots, project):
    put(project, {"a": "mine"})
    tree = snapshots.take()
    put(project, {"A": "new"})
    go_back(snapshots, tree)
    assert os.listdir(project) == ["a"]


def test_a_path_is_spelled_as_the_disk_has_it(project):
    put(project, {"Src/cafe\u0301.js": ""})
    assert spelling.on_disk(project, "src/CAF\u00c9.js") == "Src/cafe\u0301.js"
