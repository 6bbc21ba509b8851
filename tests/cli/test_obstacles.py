import re

import pytest

from tests.rig.scripted import SAY_DONE, commit_all, git, put


def obstacles(result):
    return re.findall("^- (.*)", result.stderr, re.MULTILINE)


def test_everything_that_prevents_a_start_is_named_at_once(project, ralph, tmp_path, store):
    commit_all(project)
    put(project, {"dirty.txt": ""})
    put(tmp_path, {"home/.gitconfig": "[user]\nuseConfigOnly = true\n"})
    options = "--max-iterations many --until noon --prompt no.md --plan none.md --commit --agent codex"
    result = ralph("run", *options.split(), "--verify", "nosuch test", "--verify", "cd .")
    expected = ["many", "noon", "none.md", "no.md", "Codex", "dirty.txt", "user.name", "nosuch test"]
    assert result.returncode == 2
    assert result.stderr.startswith("Error: 8 things prevent a start:\n")
    assert [word for word, line in zip(expected, obstacles(result), strict=True) if word not in line] == []
    assert store.loops(project) == []


def test_options_that_cannot_work_together_are_named_too(project, ralph):
    result = ralph("run", "Go", "--parallel", 2, "--max-cost", 5, "--pr", "--agent-cmd", SAY_DONE)
    assert [line.split(".")[0].split(",")[0] for line in obstacles(result)] == [
        "--pr needs a branch to push",
        "--parallel needs a plan inside the project",
        "--max-cost cannot be kept",
        "--parallel needs a git repository",
    ]


def test_one_obstacle_is_one_sentence(project, ralph):
    result = ralph("run", "Go", "--verify", "nosuch test", "--agent-cmd", SAY_DONE)
    assert result.stderr.startswith("Error: The check `nosuch test` cannot be started")
    assert result.stderr.count("\n") == 1


def test_the_search_runs_nothing_that_is_not_approved(project, ralph):
    put(project, {".ralphrc": 'CLAUDE_CODE_CMD="touch ran"\nVERIFY_COMMAND="touch ran"\n'})
    result = ralph("run", "--plan", "none.md")
    assert "you have not approved" in obstacles(result)[1]
    assert not (project / "ran").exists()


@pytest.mark.parametrize(("name", "why"), [("a..b", "git does not allow"), ("mine", "is checked out in")])
def test_a_branch_that_cannot_be_used_is_named_too(project, ralph, name, why):
    commit_all(project)
    git("switch", "-qc", "mine")
    result = ralph("run", "--plan", "none.md", "--branch", name, "--agent-cmd", SAY_DONE)
    assert why in obstacles(result)[1]
