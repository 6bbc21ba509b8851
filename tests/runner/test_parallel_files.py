"""Worktrees, the plan and progress files, and the user's own checkout."""

import re
import subprocess
import sys

import pytest

from tests.rig.scripted import commit_all, git, put
from tests.runner import parallel_rig
from tests.runner.parallel_rig import WRITE, checklist

bench = parallel_rig.bench
NOTE = f'{WRITE}; cp .ralph/progress.md "$meet/seen-by-$task"; echo "Learnt by $task" >>.ralph/progress.md'


@pytest.mark.parametrize("options", [(), ("--commit",)])
def test_the_set_up_needs_approval_and_its_outputs_are_not_committed(bench, options):
    setup = "WORKTREE_SETUP='pwd >made; echo set-up >>lock; echo set-up >>stamp'\n"
    bench.plan("a", "b", files={".ralphrc": setup, "lock": "", "stamp": ""})
    bench.scripts(a=f"cat made && {WRITE}", b="echo b >lock; echo TOKEN=1 >.env")
    assert "pwd >made" in bench.run(*options, code=2)
    assert "secret: .env" in bench.run("--trust", *options)
    assert git("ls-files").split() == [".ralphrc", "a.txt", "lock", "plan.md", "stamp"]
    assert (bench.read("lock"), bench.read("stamp")) == ("b\n", "")
    bench.assert_tidy()


@pytest.mark.parametrize("options", [(), ("--verify", "true")])
def test_a_set_up_that_fails_ends_the_run_before_any_call(bench, project, options):
    bench.plan("a", "b", files={"setup.sh": "echo no compiler; exit 3\n"})
    said = bench.run("--worktree-setup", "sh setup.sh", *options, code=1)
    assert "the set-up `sh setup.sh` fails with exit code 3 (no compiler)" in said and not bench.prompts()
    put(project, {"setup.sh": "true\n"})
    commit_all(project)
    bench.resume()
    bench.assert_tidy()


def test_a_check_that_needs_ignored_files_asks_for_a_set_up(bench, project):
    bench.plan("a", files={".gitignore": "deps\n", "deps": ""})
    assert "WORKTREE_SETUP" in bench.run("--verify", "cat deps", code=1) and not bench.prompts()
    bench.run("--verify", "cat deps", "--worktree-setup", f'cp "{project}/deps" .')
    bench.assert_tidy()


def test_what_the_checks_write_is_neither_committed_nor_taken_for_the_users_edit(bench):
    bench.plan("a", "b")
    assert "did not land" not in bench.run("--verify", "pwd >report.xml")
    assert git("ls-files").split() == ["a.txt", "b.txt", "plan.md"]


@pytest.mark.parametrize("way", ["absolute path", "PYTHONPATH", "editable install"])
def test_checks_test_the_worktrees_code(bench, project, tmp_path, monkeypatch, way):
    monkeypatch.setenv("RALPH_HOME", str(tmp_path / "Application Support"))
    bench.plan("a", files={"lib/answer.py": "N = 1\n", ".gitignore": ".venv\n__pycache__\n"})
    check = "python3 -c 'import answer; assert answer.N < 10'"
    if way == "absolute path":
        check = f"cd {project}/lib && {check}".replace("my p", "my\\ p")
    elif way == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", str(project / "lib"))
    else:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
        put(next(project.glob(".venv/lib/*/site-packages")), {"answer.pth": f"{project}/lib\n"})
        check = check.replace("python3", f'"{project}"/.venv/bin/python')
    bench.scripts('if [ $try = 1 ]; then echo "N = 100"; else echo "N = 2"; fi >lib/answer.py')
    assert "Claim refused" in bench.run("--verify", check)
    assert bench.read("lib/answer.py") == "N = 2\n"


def test_a_project_in_a_subfolder_of_its_repository(bench, project):
    put(project, {"app/plan.md": checklist("a", "b"), "app/list": "start\n", "shared": ""})
    commit_all(project)
    again = "printf 'a\\nb\\n' >list; echo b >../shared"
    first = 'main="$main/app"; landed a; echo b >>list'
    bench.scripts(a="begun b; echo a >>list", b=f"if [ $try = 1 ]; then {first}; else {again}; fi")
    bench.run("--verify", "test -f plan.md", cwd=project / "app")
    assert (bench.read("app/list"), bench.read("shared")) == ("a\nb\n", "b\n")
    assert bench.read("app/plan.md") == "- [x] a\n- [x] b\n"
    bench.assert_tidy()


@pytest.mark.parametrize("kept", ["tracked", "ignored", "progress untracked"])
def test_ticks_and_notes_are_carried_however_the_ralph_folder_is_kept(bench, project, kept):
    plan = checklist("a", "b", "c\n  - depends: a, b")
    files = {".ralph/PROMPT.md": "Build it.", ".ralph/AGENT.md": "Use make.\n", ".ralph/fix_plan.md": plan}
    earlier = {".ralph/progress.md": "Earlier\n"}
    put(project, {**files, ".gitignore": ".ralph/\n" * (kept == "ignored"), **(earlier if kept == "tracked" else {})})
    commit_all(project)
    put(project, earlier)
    bench.scripts(f"begun a; begun b; {NOTE}; cp .ralph/AGENT.md $task.txt")
    assert "did not land" not in bench.run(plan=".ralph/fix_plan.md")
    assert bench.read(".ralph/fix_plan.md") == plan.replace("[ ]", "[x]") and bench.read("c.txt") == "Use make.\n"
    notes = bench.read(".ralph/progress.md")
    assert notes.startswith("Earlier\n") and sorted(re.findall("Earlier|Learnt by .", notes)) == [
        "Earlier", "Learnt by a", "Learnt by b", "Learnt by c",
    ]  # fmt: skip
    assert (bench.meet / "seen-by-c").read_text().count("Learnt by") == 2
    assert (".ralph/progress.md" in git("ls-files")) == (kept == "tracked")


def test_the_users_edits_to_an_ignored_plan_are_kept_and_worked_on(bench):
    bench.plan("a", "b", files={".gitignore": "plan.md\n"})
    bench.scripts(a=f"{WRITE}; printf -- '- [ ] c\\n\\nMy remark.\\n' >>\"$main/plan.md\"", b=f"landed a; {WRITE}")
    bench.run()
    assert bench.read("plan.md") == "- [x] a\n- [x] b\n- [x] c\n\nMy remark.\n" and bench.commits() == list("abc")


@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_a_crlf_plan_keeps_its_line_ends(bench, project, autocrlf):
    git("config", "--global", "core.autocrlf", autocrlf)
    bench.plan(files={"plan.md": b"\xef\xbb\xbf# Plan\r\n- [ ] a\r\n- [ ] b\r\n"})
    bench.run()
    assert (project / "plan.md").read_bytes() == b"\xef\xbb\xbf# Plan\r\n- [x] a\r\n- [x] b\r\n"
    bench.assert_tidy()


def test_with_commit_each_task_passes_the_users_hook_and_lands_as_one_commit(bench, project):
    bench.plan("a", "b")
    put(project, {".git/hooks/pre-commit": "#!/bin/sh\n! git grep --cached TODO\n"})
    (project / ".git/hooks/pre-commit").chmod(0o755)
    bench.scripts(a="if [ $try = 1 ]; then echo TODO; else echo fine; fi >a.txt")
    assert "[a] The commit was refused" in bench.run("--commit", "--progress")
    assert sorted(bench.commits()) == ["a", "b"] and bench.read("a.txt") == "fine\n"
    bench.assert_tidy()


def test_with_strict_an_iteration_that_breaks_a_check_is_reverted_in_its_worktree(bench):
    bench.plan("a", "b")
    bench.scripts(a=f"if [ $try -le 4 ]; then touch broken; else {WRITE}; fi")
    said = bench.run("--strict", "--verify", "test ! -f broken")
    assert "[a] Iteration 1 left a check broken and is reverted" in said
    assert git("ls-files").split() == ["a.txt", "b.txt", "plan.md"]


@pytest.mark.parametrize(
    ("act", "why"),
    [
        ("git commit -qam Mine", "your branch has changed"),
        ("git switch -qc other", "you have switched branches"),
        (":", "you have uncommitted changes"),
    ],
)
def test_the_result_stays_on_its_branch_when_the_user_has_moved_on(bench, act, why):
    bench.plan("a", "b", files={"mine.txt": "old\n"})
    bench.scripts(a=f'{WRITE}; cd "$main"; echo new >mine.txt; {act}')
    bench.run("--verify", "true")
    [branch] = bench.branches
    assert bench.status["reason"].endswith(f"; {why}, so take the result with `git merge {branch}`.")
    assert ". " not in bench.status["reason"]
    assert bench.read("mine.txt") == "new\n" and set(bench.commits()) <= {"Mine"} and not bench.worktrees
    git("merge", "--no-edit", branch)
    assert [bench.read(name) for name in ("a.txt", "b.txt", "mine.txt")] == ["a\n", "b\n", "new\n"]


def test_an_ignored_file_of_the_users_is_never_overwritten(bench):
    bench.plan("a", files={".gitignore": "a.txt\n", "a.txt": "mine\n"})
    bench.scripts(f"{WRITE}; : >.gitignore")
    assert "git merge" in bench.run()
    assert bench.read("a.txt") == "mine\n"


def test_the_integration_branch_is_not_moved_from_under_the_user(bench):
    bench.plan("a")
    bench.scripts(f"{WRITE}; cd \"$main\"; git switch -q $(git branch --list '*/integration')")
    assert "switch to another branch" in bench.run(code=1)
    assert git("status", "--porcelain") == ""
    git("switch", "-q", "main")
    bench.resume()
    assert bench.commits() == ["a"] and len(bench.prompts()) == 1
    bench.assert_tidy()
