"""`ralph run --review`, serial and parallel, with a shell script as both the agent and the reviewer."""

import json

import pytest

from tests.core.world import ACCEPT, REJECT
from tests.rig.scripted import SAY_DONE, ShellAgent, commit_all, put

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


def test_a_commands_model_cannot_be_switched(ralph, agent):
    refused = ralph("run", "Go", "--review", "--review-model", "other", *agent.options)
    assert refused.returncode == 2
    assert not agent.prompts
