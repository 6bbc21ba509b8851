"""Handing out a plan's tasks, and what the other commands make of a parallel run."""

import json

import pytest

from tests.rig.scripted import commit_all, git, put
from tests.runner import parallel_rig
from tests.runner.parallel_rig import WRITE, checklist

bench = parallel_rig.bench
# Notes who else is at work.
OVERLAP = 'touch "$meet/in-$task"; {}; sleep 0.5; (cd "$meet"; echo in-*) >"$task.txt"; sleep 0.2; rm "$meet/in-$task"'


def test_n_tasks_run_at_once_and_no_more(bench):
    bench.plan(*"abcde")
    bench.scripts(OVERLAP.format("begun a; begun b; begun c"))
    said = bench.run(n=3)
    assert max(len(bench.read(f"{task}.txt").split()) for task in "abcde") == 3
    assert sorted(bench.commits()) == list("abcde")
    assert bench.read("plan.md") == checklist(*"abcde").replace("[ ]", "[x]")
    assert [line[:13] for line in said.splitlines() if "Landed" in line] == [f"Landed {n} of 5" for n in range(1, 6)]
    assert (bench.status["iteration"], bench.status["verified"]) == (5, False)
    bench.assert_tidy()


def test_a_task_starts_from_a_base_that_holds_its_dependencies(bench):
    bench.plan("c\n  - depends: a, b", "a", "b")
    bench.scripts(c="cat a.txt b.txt plan.md >c.txt")
    bench.run(n=3)
    assert bench.read("c.txt") == "a\nb\n- [ ] c\n  - depends: a, b\n- [x] a\n- [x] b\n"


def test_one_at_a_time_never_conflicts(bench):
    bench.plan(*"abc")
    bench.scripts('echo "$task" >>all.txt')
    assert "did not land" not in bench.run(n=1)
    assert bench.read("all.txt") == "a\nb\nc\n"


def test_a_tick_counts_without_a_promise_but_only_for_the_workers_own_task(bench):
    bench.plan("a\n  - instructions: Use tabs.", "b\n  - depends: a")
    bench.scripts(a=f"{WRITE}; sed -i.old 's/\\[ \\]/[x]/' plan.md; rm plan.md.old; exit")
    bench.run()
    assert bench.commits() == ["a", "b"] and bench.read("b.txt") == "b\n"
    assert ["Use tabs." in prompt for prompt in bench.prompts()] == [True, False]


def test_spec_kit_tasks_share_the_time_only_when_marked(bench):
    bench.plan("T001 One", "T002 [P] Two", "T003 [P] Three", "T004 Four", "T005 [P] Five")
    pair = OVERLAP.format("begun T002; begun T003")
    bench.scripts(OVERLAP.format(":"), T002=pair, T003=pair)
    bench.run(n=4)
    assert [len(bench.read(f"T00{n}.txt").split()) for n in (1, 4, 5)] == [1, 1, 1]
    assert "in-T002 in-T003\n" in (bench.read("T002.txt"), bench.read("T003.txt"))
    assert [subject[:4] for subject in bench.commits()[3:]] == ["T004", "T005"]


def test_tasks_that_a_worker_adds_are_done_too(bench):
    bench.plan("a", "b")
    bench.scripts(a=f"{WRITE}; begun b; echo '- [ ] extra' >>plan.md", b=f"{WRITE}; landed a")
    bench.run()
    assert sorted(bench.commits()) == ["a", "b", "extra"]
    assert bench.read("plan.md") == "- [x] a\n- [x] b\n- [x] extra\n"


def test_no_part_of_a_task_that_is_split_is_lost(bench):
    bench.plan("write the parser and the printer")
    parts = "printf -- '- [ ] write the parser\\n- [ ] write the printer\\n' >plan.md"
    bench.scripts(write=f'if [ $try = 1 ]; then {parts}; exit; fi; grep "^write the" "$prompt" >>done.txt')
    bench.run()
    assert sorted(bench.read("done.txt").splitlines()) == ["write the parser", "write the printer"]


def test_an_agent_that_is_down_stops_the_run_and_parks_nothing(bench):
    bench.plan(*"abc")
    bench.scripts("echo 'Not logged in' >&2; exit 1")
    assert "login" in bench.run(code=5)
    assert bench.status["parked"] == {} and not bench.prompts("c")
    bench.scripts()
    bench.resume()
    assert sorted(bench.commits()) == list("abc")


@pytest.mark.parametrize("fault", ["a clean tree", "a git repository", "a commit", "git tracks", "gpt"])
def test_a_run_that_cannot_work_does_not_start(bench, project, ralph, fault):
    put(project, {"plan.md": "- [ ] a\n" + "  - agent: gpt\n" * (fault == "gpt")})
    if fault == "a commit":
        git("init", "-q")
    elif fault == "git tracks":
        git("init", "-q", "..")
        put(project.parent, {".gitignore": "*\n"})
        commit_all(project.parent)
    elif fault != "a git repository":
        commit_all(project)
        put(project, {"mine.txt": "mine"} if fault == "a clean tree" else {})
    assert fault in bench.run(code=2)
    assert json.loads(ralph("status", "--json").stdout)["loops"] == [] and not bench.prompts()


def test_status_diff_report_and_rollback_cover_the_whole_run(bench, project, ralph):
    bench.plan("a", "b")
    git("branch", "ralph")
    *events, end = map(json.loads, bench.run("--json", "--verify", "true").splitlines())
    assert (end["event"], end["state"], end["verified"], end["exit_code"]) == ("end", "done", True, 0)
    assert sorted((w["current_task"], w["state"]) for w in end["workers"]) == [("a", "done"), ("b", "done")]
    assert sum(event["event"] == "task" and event["loop"] == end["id"] for event in events) == 2
    status = ralph("status").stdout
    assert "2 of 2 tasks done" in status and all(worker["id"] in status for worker in end["workers"])
    assert "Landed" in ralph("logs").stdout and "NOTHING BROKE" in ralph("report").stdout
    assert {"+a", "+b", "+- [x] a"} <= set(ralph("diff").stdout.splitlines())
    assert "+++ b/" in ralph("diff", "1", "--loop", end["workers"][0]["id"]).stdout
    assert sorted(ralph("diff", n).stdout.count("+++ b/a.txt") for n in (1, 2)) == [0, 1]
    assert "its latest is 2" in ralph("diff", 3).stderr
    assert ralph("rollback", "0", "--yes").returncode == 0
    assert not (project / "a.txt").exists() and bench.read("plan.md") == checklist("a", "b")


def test_the_run_alone_says_that_a_task_is_done_or_parked(bench):
    bench.plan("a", "b")
    bench.scripts(b="landed a; echo '<blocked>Which database?</blocked>'; exit")
    said = bench.run(code=5).partition("\nRalph: blocked")[0]
    assert said.count("Parked") == 1 and "Landed 1 of 2: a" in said
    assert not any(words in said for words in ("Done:", "done:", "ralph resume"))


def test_a_worker_whose_claim_is_refused_keeps_its_task_and_can_stall(bench, project):
    bench.plan("a", "b\n  - depends: a")
    put(project, {".git/hooks/pre-commit": "#!/bin/sh\nexit 1\n"})
    (project / ".git/hooks/pre-commit").chmod(0o755)
    bench.scripts("touch a.txt")
    bench.run("--commit", "--max-iterations", "12", code=5)
    assert "not accepted yet:\na" in bench.prompts("a")[1]


def test_prune_removes_the_worktrees(bench, ralph):
    bench.plan("a")
    bench.scripts(f"{WRITE}; exit")
    bench.run("--max-iterations", "1", code=3)
    assert f"Kept branch {bench.branches[0]}" in ralph("prune", "--keep", "0", "--yes").stdout
    assert not bench.worktrees
