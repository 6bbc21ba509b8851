"""`ralph revert`, through the real command line, wherever the work is."""

import pytest

from tests.rig.box import until
from tests.rig.scripted import commit_all, git, put
from tests.runner import parallel_rig
from tests.runner.parallel_rig import WRITE

bench = parallel_rig.bench
TICK = r'sed -i "s/^\( *\)- \[ \] $task\$/\1- [x] $task/" plan.md'
WORK = f'{WRITE}; sed -i "s/^$task-old$/$task-new/" shared; {TICK}'
SHARED = "a-old\n\n\nb-old\n\n\nc-old\n"
PLACES = {
    "the checkout": ("--parallel", "0"),
    "a branch": ("--parallel", "0", "--branch", "night"),
    "a parallel run's checkout": (),
    "a parallel run's branch": ("--branch", "night"),
    "a parallel run's undelivered result": (),
}


def read(bench, name):
    """A file of the work, or None."""
    branch = bench.status["branch"]
    if branch:
        return git("show", f"{branch}:{name}") if git("ls-tree", branch, name) else None
    return bench.read(name).strip() if (bench.project / name).exists() else None


@pytest.mark.parametrize("place", PLACES)
def test_one_task_goes_the_later_ones_stay_and_it_can_be_undone(bench, project, ralph, place):
    bench.plan("a", "b", "c", files={"shared": SHARED})
    bench.scripts(f'{WORK}; touch "$main/mine"' if "undelivered" in place else WORK)
    bench.run(*PLACES[place], "--progress", "--verify", "test -f shared")

    said = ralph("revert", "2", "--yes").stdout
    assert "The checks pass without it." in said
    assert read(bench, "shared") == "a-new\n\n\nb-old\n\n\nc-new"
    assert read(bench, "b.txt") is None
    assert read(bench, "plan.md") == "- [x] a\n- [ ] b\n- [x] c"
    assert bench.status["state"] == "paused"
    assert "b.txt" not in ralph("diff").stdout
    assert "Next: b" in ralph("tasks").stdout

    ralph(*said.split("ralph ")[-1].split(), "--yes")
    assert read(bench, "b.txt") == "b"
    assert bench.status["state"] == "done"
    assert "b.txt" in ralph("diff").stdout


@pytest.mark.parametrize("place", list(PLACES)[:4])
def test_a_resume_does_the_task_anew_and_it_can_be_reverted_again(bench, project, ralph, place):
    bench.plan("a", "b")
    bench.scripts(f"echo $try >$task.txt; {TICK}")
    bench.run(*PLACES[place])
    ralph("revert", "a", "--yes")
    if place == "a parallel run's checkout":
        commit_all(project)
    bench.resume()
    assert read(bench, "a.txt") == "2"
    assert len(bench.prompts("b")) == 1
    ralph("revert", "a", "--yes")
    assert read(bench, "a.txt") is None


@pytest.mark.parametrize("place", list(PLACES)[:2])
def test_a_conflict_changes_nothing_and_names_the_files(bench, ralph, place):
    bench.plan("a", "b", files={"shared": "start\n"})
    bench.scripts(f"{WRITE}; echo $task >shared; {TICK}")
    bench.run(*PLACES[place])
    done = ralph("revert", "a", "--yes")
    assert done.returncode == 1
    assert "conflict with it in shared." in done.stderr
    assert read(bench, "a.txt") == "a"
    assert bench.status["state"] == "done"


def test_the_users_edits_stay_and_a_check_that_now_fails_is_shown(bench, project, ralph):
    bench.plan("a", "b", files={"shared": SHARED})
    bench.scripts(WORK)
    bench.run(*PLACES["the checkout"], "--verify", "cat a.txt")
    put(project, {"shared": bench.read("shared").replace("c-old", "mine"), "plan.md": "# Mine\n- [x] a\n- [x] b\n"})
    assert "Now `cat a.txt` fails" in ralph("revert", "a", "--yes").stdout
    assert bench.read("shared") == "a-old\n\n\nb-new\n\n\nmine\n"
    assert bench.read("plan.md") == "# Mine\n- [ ] a\n- [x] b\n"


def test_tasks_that_were_finished_together_are_not_taken_for_one(bench, ralph):
    bench.plan("a", "b")
    bench.scripts(f"{WORK}; task=b; {WORK}")
    bench.run(*PLACES["the checkout"])
    assert "cannot be told apart" in ralph("revert", "b", "--yes").stderr
    assert bench.read("a.txt") == "a\n"


def test_it_asks_first_and_refuses_a_task_with_no_work(bench, ralph):
    bench.plan("a", "b")
    bench.scripts(WORK)
    bench.run(*PLACES["the checkout"], "--max-iterations", "1", code=3)
    assert "add --yes" in ralph("revert", "a").stderr
    assert "no work of 'b'" in ralph("revert", "b", "--yes").stderr
    assert bench.read("a.txt") == "a\n"


def test_work_from_an_iteration_that_was_cancelled_goes_too(bench, project, ralph):
    bench.plan("a", "b")
    bench.scripts(WORK, a=f"if [ $try = 1 ]; then touch early; signal begun; signalled never; fi; {WORK}")
    process = bench.start(*PLACES["the checkout"])
    until((bench.meet / "begun").exists)
    ralph("cancel")
    process.wait()
    put(project, {"mine": ""})
    bench.resume()
    ralph("revert", "a", "--yes")
    assert sorted(path.name for path in project.glob("[!.]*")) == ["b.txt", "mine", "plan.md"]


@pytest.mark.parametrize("place", ["a branch", "a parallel run's branch"])
def test_the_pull_request_does_not_tell_of_reverted_work(bench, ralph, place):
    bench.plan("a", "b")
    bench.scripts(f'{WRITE}; {TICK}; echo "I wrote part $task."')
    bench.run(*PLACES[place])
    ralph("revert", "2", "--yes")
    body = ralph("pr", "--dry-run").stdout
    assert "I wrote part a." in body
    assert "I wrote part b." not in body
