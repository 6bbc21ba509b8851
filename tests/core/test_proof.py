"""The judge's own order: what is asked, and what is changed, when."""

import pytest

from ralph_hooks.core import proof as judge
from ralph_hooks.core.evidence import Commit, Need, Unanswered
from ralph_hooks.core.gates import checks, commit, new_tests, old_tests, task_checks
from ralph_hooks.core.tasks import Task
from tests.core.world import DONE, World, after, new, proof_of

TASKS = (Task("a", "a", check="own"), Task("b", "b"))


def test_a_question_that_was_never_asked_cannot_pass():
    loop = new(verify=["t"])
    assert judge.next_need(loop, proof_of(loop)) == Need("run", "t")
    with pytest.raises(Unanswered):
        judge.judge(loop, proof_of(loop))


@pytest.mark.parametrize("gate", [checks, task_checks, new_tests, old_tests, commit])
def test_done_needs_a_finding_from_every_gate(gate, monkeypatch):
    loop = new(verify=["t"])
    assert World().prove(loop, proof_of(loop)).done
    monkeypatch.setattr(gate, "examine", lambda *_: [])
    assert not World().prove(loop, proof_of(loop)).done


def test_a_finding_about_other_files_does_not_count(monkeypatch):
    loop = new(verify=["t"])
    examine = old_tests.examine
    monkeypatch.setattr(old_tests, "examine", lambda *args: [each._replace(tree="other") for each in examine(*args)])
    assert not World().prove(loop, proof_of(loop)).done


def test_files_are_changed_only_after_every_gate_has_answered():
    loop = new(tasks=TASKS, verify=["t"], commit=True, progress=True)
    world = World({"own": 1})
    world.prove(loop, proof_of(loop, "", TASKS, ticked="a"))
    assert world.kinds() == ["run", "run", "write plan", "write progress", "commit"]
    assert world.asked[2].task_ids == ("a",)


@pytest.mark.parametrize("occasion", ["landing", "audit"])
def test_a_parallel_runs_trials_change_no_files(occasion):
    loop = new(tasks=TASKS, verify=["t"], commit=True, progress=True, strict=True)._replace(green=("t",))
    world = World(1)
    world.prove(loop, proof_of(loop, "", TASKS, ticked="a", occasion=occasion))
    assert world.kinds() == ["run"]


@pytest.mark.parametrize(("repairs", "kinds"), [(2, ["run"]), (3, ["run", "revert", "commit"])])
def test_strict_reverts_only_after_the_third_repair(repairs, kinds):
    loop = new(verify=["t"], strict=True, commit=True)._replace(green=("t",), repairs=repairs)
    world = World(1)
    verdict = world.prove(loop, proof_of(loop))
    assert world.kinds() == kinds
    assert verdict.reverted == (repairs == 3)
    assert not verdict.done


def test_what_a_git_hook_rewrites_is_judged_again():
    loop = new(verify=["t"], commit=True, progress=True)
    world = World(commits=[Commit(rewrote_files=True)])
    verdict = world.prove(loop, proof_of(loop))
    assert world.runs().count("present") == 2
    assert world.kinds().count("write progress") == 1
    assert {finding.tree for finding in verdict.findings} == {"rewritten"}
    assert verdict.done


@pytest.mark.parametrize("commits", [[Commit("No.")], [Commit(rewrote_files=True)] * 2])
def test_a_commit_that_does_not_go_through_holds_up_done(commits):
    assert after(new(commit=True), DONE, World(commits=commits)).state == "running"
