"""Paths and encodings that only Windows gets wrong."""

import subprocess
import sys

from ralph_hooks.workspace import relocation, virtualenv
from ralph_hooks.workspace.git import Git
from tests.rig.scripted import commit_all, put


def test_git_may_print_what_is_not_unicode(project):
    put(project, {"old.txt": b"caf\xe9"})
    commit_all(project)
    assert Git(project).text("show", "HEAD:old.txt") == "caf\udce9"


def test_a_path_with_forward_slashes_moves_to_the_worktree(project, tmp_path):
    moved = relocation.command(f'pytest "{project.as_posix()}/tests"', str(project), tmp_path / "worktree")
    assert moved == f'pytest "{tmp_path / "worktree"}/tests"'


def test_an_editable_install_that_is_named_in_the_old_code_page_leads_to_the_worktree(project, tmp_path):
    worktree = tmp_path / "Zoë's worktree"
    put(project, {"src/answer.py": "print('main')"})
    put(worktree, {"src/answer.py": "print('worktree')"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    packages = next((project / ".venv").glob(virtualenv.SITE_PACKAGES))
    put(packages, {"answer.pth": f"{project / 'src'}\n".encode("cp1252")})
    assert relocation.variables(str(project), worktree)["PYTHONPATH"] == str(worktree / "src")

    put(packages, {"answer.pth": f"{project / 'src'}\n".encode("cp1252" if sys.platform == "win32" else "utf-8")})
    virtualenv.borrow(project / ".venv", worktree / ".venv", project, worktree)
    python = worktree / ".venv" / ("Scripts/python" if sys.platform == "win32" else "bin/python")
    assert subprocess.check_output([python, "-c", "import answer"], text=True) == "worktree\n"
