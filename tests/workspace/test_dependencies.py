"""What a worktree is given of the checkout's virtualenvs and node_modules."""

import subprocess
import sys

import pytest

from ralph_hooks.workspace import dependencies
from tests.rig.scripted import commit_all, git, put

FINDER = """
import importlib.util, sys
MAPPING = {'answer': 'MAIN/src/answer.py'}
class Finder:
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, MAPPING[name]) if name in MAPPING else None
def install():
    sys.meta_path.append(Finder)
"""
EDITABLE_INSTALLS = {
    "path": {"answer.pth": "MAIN/src"},
    "relative path": {"answer.pth": "../../../../src\n"},
    "finder": {"__editable__.a.pth": "import __editable___a; __editable___a.install()", "__editable___a.py": FINDER},
}


@pytest.fixture
def main(project):
    files = {"src/answer.py": "WHERE = 'main'\n", "packages/own/index.js": "module.exports = 'main'\n"}
    put(project, {**files, ".gitignore": "_version.py\n.env\n"})
    commit_all(project)
    return project


@pytest.fixture
def worktree(main, tmp_path):
    folder = tmp_path.resolve() / "Zoë's state"
    git("worktree", "add", "-q", "--detach", folder)
    put(folder, {"src/answer.py": "WHERE = 'worktree'\n", "packages/own/index.js": "module.exports = 'worktree'\n"})
    return folder


@pytest.fixture
def packages(main):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    folder = next(main.glob(".venv/lib/*/site-packages"))
    put(folder, {"library.py": "import answer\nprint(answer.WHERE)\n"})
    return folder


def printed(command, folder):
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    return (done.stdout + done.stderr).strip()


@pytest.mark.parametrize("kind", EDITABLE_INSTALLS)
def test_an_editable_install_leads_to_the_worktree(main, worktree, packages, kind):
    put(packages, {name: text.replace("MAIN", str(main)) for name, text in EDITABLE_INSTALLS[kind].items()})
    dependencies.provide(main, worktree)
    assert printed(".venv/bin/python -Im library", worktree) == "worktree"
    assert printed(".venv/bin/python -Im library", main) == "main"


def test_a_module_that_the_task_deleted_is_not_found_in_the_checkout(main, worktree, packages):
    put(packages, {"answer.pth": f"{main}/src\n"})
    put(worktree, {"src/answer.py": None})
    dependencies.provide(main, worktree)
    assert "No module named 'answer'" in printed(".venv/bin/python -m library", worktree)


@pytest.mark.parametrize("command", [".venv/bin/tool", ". .venv/bin/activate && tool"])
def test_a_virtualenvs_commands_run_in_the_worktrees_own(main, worktree, packages, command):
    put(packages, {"answer.pth": f"{main}/src\n"})
    start = f"#!/bin/sh\n'''exec' \"{main}/.venv/bin/python\" \"$0\" \"$@\"\n' '''\n"
    put(main, {".venv/bin/tool": f"{start}import library\n"})
    dependencies.provide(main, worktree)
    assert printed(command, worktree) == "worktree"


def test_what_is_installed_in_the_worktree_stays_there(main, worktree, packages):
    dependencies.provide(main, worktree)
    where = printed(".venv/bin/python -c 'import sysconfig; print(sysconfig.get_path(\"purelib\"))'", worktree)
    assert where == str(worktree / packages.relative_to(main))


def test_built_modules_come_along_but_other_ignored_files_do_not(main, worktree):
    put(main, {"src/_version.py": "V = 1\n", ".env": "TOKEN=1\n", "src/draft.py": ""})
    dependencies.provide(main, worktree)
    assert sorted(path.name for path in worktree.glob("src/*")) == ["_version.py", "answer.py"]
    assert not (worktree / ".env").exists()


@pytest.mark.parametrize("for_checks_only", [False, True])
@pytest.mark.parametrize("link", ["../../packages/own", "MAIN/packages/own"])
def test_a_workspace_package_is_the_worktrees_even_to_a_library(main, worktree, link, for_checks_only):
    put(main, {"node_modules/library/index.js": "console.log(require('@my/own'))\n"})
    (main / "node_modules/@my").mkdir()
    (main / "node_modules/@my/own").symlink_to(link.replace("MAIN", str(main)))
    dependencies.provide(main, worktree, for_checks_only)
    assert printed("node -e \"require('library')\"", worktree) == "worktree"


def test_an_edit_to_the_worktrees_node_modules_does_not_reach_the_checkout(main, worktree):
    put(main, {"packages/own/node_modules/library/index.js": "as installed"})
    dependencies.provide(main, worktree)
    with (worktree / "packages/own/node_modules/library/index.js").open("r+") as file:
        file.write("edited")
    assert (main / "packages/own/node_modules/library/index.js").read_text() == "as installed"


def test_git_sees_none_of_it(main, worktree, packages):
    put(main, {"node_modules/library/index.js": ""})
    dependencies.provide(main, worktree)
    assert git("ls-files", "--others", "--exclude-standard", cwd=worktree) == ""


def test_what_the_worktree_has_already_is_left_alone(main, worktree):
    put(main, {"node_modules/library/index.js": ""})
    put(worktree, {"node_modules/other/index.js": ""})
    dependencies.provide(main, worktree)
    assert [path.name for path in worktree.glob("node_modules/*")] == ["other"]


def test_a_copy_that_was_cut_short_is_made_again(main, worktree):
    put(main, {"node_modules/library/index.js": ""})
    put(worktree, {"node_modules/.ralph-unfinished": ""})
    dependencies.provide(main, worktree)
    assert (worktree / "node_modules/library/index.js").exists()
