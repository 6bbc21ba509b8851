import re

import pytest

from tests.rig.scripted import SAY_DONE, ShellAgent, commit_all, put

PLAN = "- [ ] Parse\n- [ ] Print\n"
PARSE = "mkdir -p src; echo parse > src/parse.py; echo seven > 7; sed -i 's/. . Parse/[x] Parse/' plan.md"
PRINT = (
    f"echo print > print.py; rm old.txt; echo KEY=hunter2 > .env; sed -i 's/. . Print/[x] Print/' plan.md; {SAY_DONE}"
)


@pytest.fixture
def finished(project, ralph, tmp_path):
    put(project, {"plan.md": PLAN, "old.txt": "a\nb\n", "same.txt": "same\n"})
    run = ralph("run", "--plan", "plan.md", *ShellAgent(tmp_path, PARSE, PRINT).options)
    assert run.returncode == 0, run.stdout + run.stderr


def files_in(result):
    assert (result.returncode, result.stderr) == (0, "")
    return re.findall("^diff --git a/(.*) b/", result.stdout, re.MULTILINE)


def test_stat_counts_each_file_s_lines(finished, ralph):
    assert ralph("diff", "--stat").stdout.splitlines() == [
        "A  +1  -0  .env",
        "A  +1  -0  7",
        "D  +0  -2  old.txt",
        "M  +2  -2  plan.md",
        "A  +1  -0  print.py",
        "A  +1  -0  src/parse.py",
        "6 files +6 -4",
    ]
    assert ralph("diff", "--stat", "--task", "1", "src").stdout == "A  +1  -0  src/parse.py\n1 file +1 -0\n"


def test_a_task_an_iteration_and_paths_narrow_the_diff(finished, ralph, project):
    assert files_in(ralph("diff", "--task", "2")) == ["old.txt", "plan.md", "print.py"]
    assert files_in(ralph("diff", "--task", "parse")) == ["7", "plan.md", "src/parse.py"]
    assert files_in(ralph("diff", "1", "--", "src/", "print.py")) == ["src/parse.py"]
    assert files_in(ralph("diff", "--", "7")) == ["7"]
    assert files_in(ralph("diff", "old.txt")) == ["old.txt"]
    assert files_in(ralph("diff", ".", "../7", cwd=project / "src")) == ["7", "src/parse.py"]
    assert ralph("diff", "same.txt").stdout == "No file changed.\n"
    assert ralph("diff", ".env").stdout == "[.env changed; it looks like a secret, so it is not shown]\n"


def test_mistakes_are_not_shown_as_no_change(finished, ralph):
    for arguments, message in {
        "scr": "no file or folder 'scr'",
        "../elsewhere": "is outside the loop's project",
        "7": "has no iteration 7",
        "0": "Iterations count from 1",
        "--task 3": "has no task '3'",
        "1 --task 1": "Give only one",
    }.items():
        result = ralph("diff", *arguments.split())
        assert result.returncode == 2
        assert message in result.stderr


def test_a_task_of_a_parallel_run(project, ralph, tmp_path):
    put(project, {"plan.md": "- [ ] Parse\n"})
    commit_all(project)
    ralph("run", "--plan", "plan.md", "--parallel", 2, *ShellAgent(tmp_path, f"{PARSE}; {SAY_DONE}").options)
    assert files_in(ralph("diff", "--task", "1", "src")) == ["src/parse.py"]
