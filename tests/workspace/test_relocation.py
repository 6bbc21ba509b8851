import os
import subprocess

import pytest

from ralph_hooks.workspace import relocation
from tests.rig.scripted import commit_all, git, put


@pytest.fixture
def main(tmp_path):
    folder = tmp_path.resolve() / "home/code"
    files = ("app/where", "app/deleted", "lib/where", "app/.venv/where", "../code-old/where")
    put(folder, {".gitignore": ".venv\n", **dict.fromkeys(files, "main")})
    commit_all(folder)
    return folder


@pytest.fixture
def worktree(main, tmp_path):
    folder = tmp_path.resolve() / """Zoë's "$state" folder"""
    git("worktree", "add", "-q", "--detach", folder, cwd=main)
    put(folder, {"app/where": "worktree", "lib/where": "worktree", "app/deleted": None})
    return folder


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("cat MAIN/app/where", "worktree"),
        ('cat "MAIN/app/where"', "worktree"),
        ("cat 'MAIN/app/where'", "worktree"),
        (""": "it's" \\'; (cd MAIN) && cat MAIN/app/where""", "worktree"),
        ("cat MAIN/lib/where", "worktree"),
        ('cat ~/code/app/where "$HOME/code/app/where"', "worktreeworktree"),
        ('x=MAIN/app/where; cat "$x"', "worktree"),
        ("cat MAIN/app/deleted || printf gone", "gone"),
        ("printf $(cat MAIN/app/.venv/where)", "main"),
        ('cat "MAIN"/app/.venv/where "MAIN"/app/where', "mainworktree"),
        ("cat MAIN-old/where", "main"),
        ("printf /backupMAIN", "/backupMAIN"),
    ],
)
def test_a_command_reads_the_worktree(main, worktree, command, printed):
    moved = relocation.command(command.replace("MAIN", str(main)), str(main / "app"), worktree / "app")
    output = subprocess.run(moved, shell=True, capture_output=True, text=True).stdout
    assert output == printed.replace("MAIN", str(main))


def test_search_paths_move_but_a_virtualenv_stays(main, worktree, monkeypatch):
    monkeypatch.setenv("NODE_PATH", f"{main}/lib:{main}/app/.venv:relative:{main}-old")
    moved = relocation.variables(str(main / "app"), worktree / "app")
    assert moved["NODE_PATH"] == f"{worktree}/lib:{main}/app/.venv:relative:{main}-old"
    assert moved["PATH"] == os.environ["PATH"] and "PYTHONPATH" not in moved


@pytest.mark.parametrize(("source", "code"), [("src/x/y.py", "app/src"), ("src/x.c", "app")])
def test_a_python_project_outranks_its_editable_install(main, worktree, source, code):
    put(worktree / "app", {"pyproject.toml": "", source: ""})
    put(main / "app", {".venv/lib/python3.12/site-packages/x.pth": f"import x\n{main}/lib\n/elsewhere\n"})
    assert (
        relocation.variables(str(main / "app"), worktree / "app")["PYTHONPATH"] == f"{worktree}/lib:{worktree / code}"
    )


def test_nothing_moves_outside_a_parallel_run(main):
    assert (relocation.command(f"cat {main}", "", main), relocation.variables("", main)) == (f"cat {main}", {})
