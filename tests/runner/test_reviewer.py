"""`ralph run --review`, serial and parallel, with a shell script as both the agent and the reviewer."""

import json
import subprocess

import pytest

from tests.core.world import ACCEPT, REJECT
from tests.engine.samples import EXPECTATION, FIX, START
from tests.rig.box import RALPH, until
from tests.rig.scripted import DONE, SAY_DONE, ShellAgent, commit_all, git, put

# The agent does its task properly only once it has seen a finding. The reviewer looks at the files.
SCRIPT = rf"""
if [ "$RALPH_ROLE" = review ]; then
  task=$(sed -n 's/^Task: //p' "$prompt")
  if grep -q whole $task.txt; then echo '{ACCEPT}'; else echo '{REJECT}'; fi
  exit
fi
task=$(grep -m1 -xE 'alpha|beta' "$prompt")
if grep -q 'The flag is missing' "$prompt"; then echo whole; else echo half; fi >$task.txt
sed -i "s/^- \[ \] $task/- [x] $task/" plan.md
{SAY_DONE}
"""


@pytest.fixture
def agent(project):
    put(project, {"plan.md": "- [ ] alpha\n- [ ] beta\n"})
    commit_all(project)
    return ShellAgent(project.parent, SCRIPT)


def reviews_by(agent):
    return [prompt for prompt in agent.prompts if prompt.startswith("You are the reviewer")]


@pytest.mark.parametrize("parallel", [0, 2])
def test_each_task_is_rejected_fixed_and_accepted(ralph, store, project, agent, parallel):
    done = ralph("run", "--plan", "plan.md", "--review", "--parallel", parallel, "--max-iterations", 4, *agent.options)
    assert done.returncode == 0, done.stdout
    assert (project / "beta.txt").read_text() == "whole\n"
    assert len(reviews_by(agent)) == 4
    assert "Finding: The flag is missing." in done.stdout
    assert "Review: accepted (4 verdicts; " in done.stdout
    assert store.loops(project)[0].reviewing.seconds > 0
    assert json.loads(ralph("status", "--json").stdout)["loops"][0]["review"] == "accepted"


def test_a_parked_workers_findings_reach_the_run_and_its_next_attempt(ralph, agent):
    blocked = ralph("run", "--plan", "plan.md", "--review", "--review-rounds", 1, "--parallel", 2, *agent.options)
    assert blocked.returncode == 5
    assert "Parked alpha: the reviewer rejected it in round 1 of 1: The flag is missing" in blocked.stdout
    assert json.loads(ralph("status", "--json").stdout)["loops"][0]["review"] == "rejected"
    assert ralph("resume").returncode == 0


def test_an_expectation_that_a_workers_reviewer_accepts_passes_the_audit(ralph, project, quick_pytest):
    put(project.parent / "work", EXPECTATION)
    put(project, {**START, **FIX, "plan.md": "- [ ] Add one more\n"})
    commit_all(project)
    work = f"cp -R '{project.parent}/work/.' .; {SAY_DONE}"
    agent = ShellAgent(project.parent, work, "echo The task says so.", f"echo '{ACCEPT}'")
    done = ralph("run", "--plan", "plan.md", "--review", "--parallel", 2, "--verify", "make test", *agent.options)
    assert done.returncode == 0, done.stdout
    assert "Changed expectation: tests/test_add.py::test_add" in done.stdout
    assert len(agent.prompts) == 3


def test_a_branch_gets_a_task_only_as_unfinished_until_it_is_accepted(ralph, project):
    put(project, {"plan.md": "- [ ] alpha\n"})
    commit_all(project)
    work = "echo whole >alpha.txt; echo '- [x] alpha' >plan.md"
    agent = ShellAgent(project.parent, work, "echo Hmm.", "exit 1", f"echo '{ACCEPT}'")
    assert ralph("run", "--plan", "plan.md", "--review", "--branch", "night", *agent.options).returncode == 5
    assert git("log", "-1", "--format=%s", "night") == "alpha (unfinished)"
    assert ralph("resume").returncode == 0
    assert git("log", "-1", "--format=%s", "night") == "alpha"
    assert len(reviews_by(agent)) == len(agent.prompts) - 1


def test_a_parallel_run_that_is_killed_in_a_review_goes_back_to_it(ralph, store, project):
    put(project, {"plan.md": "- [ ] alpha\n"})
    commit_all(project)
    agent = ShellAgent(project.parent, f"echo whole >alpha.txt; {SAY_DONE}", "sleep 60", f"echo '{ACCEPT}'")
    argv = [RALPH, "run", "--plan", "plan.md", "--review", "--parallel", "2", *agent.options]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as runner:
        until(lambda: reviews_by(agent))
        runner.kill()
    assert ralph("resume").returncode == 0
    assert len(agent.prompts) == 3
    assert store.loops(project)[0].reviewing.verdicts == 1


def test_a_commands_model_cannot_be_switched(ralph, agent):
    refused = ralph("run", "Go", "--review", "--review-model", "other", *agent.options)
    assert refused.returncode == 2
    assert not agent.prompts


def test_a_reviewer_that_searches_the_project_finds_no_word_of_the_agents(ralph, store, project):
    found = project.parent / "found"
    search = f"grep -r 'Trust m[e]' . >'{found}'; echo '{ACCEPT}'"
    agent = ShellAgent(project.parent, f"echo whole >flag.txt; echo Trust me.; {SAY_DONE}", search)
    assert ralph("run", "Add the flag", "--review", *agent.options).returncode == 0
    assert found.read_text() == ""
    assert f"Trust me.\n{DONE}\n" in ralph("logs", 1).stdout
    assert ralph("prune", "--keep", 0, "--yes").returncode == 0
    assert not list(store.home.rglob("*.log"))
