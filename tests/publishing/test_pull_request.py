import json
import re

import pytest
from markdown_it import MarkdownIt

from tests.publishing.forge import URL
from tests.rig.scripted import SAY_DONE, ShellAgent, git, put
from tests.views import loops

TAX = "echo tax > tax.py; sed -i 's/. . Add tax/[x] Add tax/' plan.md; echo 'Added tax. Closes #12, thanks @octocat'"
TOTALS = f"echo sum > totals.py; sed -i 's/. . Print/[x] Print/' plan.md; {SAY_DONE}"


@pytest.fixture
def night(forge, project, store):
    """A done loop whose branch has one commit."""
    git("switch", "-qc", "night")
    commit({"tax.py": ""}, project)
    git("switch", "-q", "main")
    return loops.add(store, project, state="done", reason="It is done.", branch="night")


def commit(files, folder):
    put(folder, files)
    git("add", "-A")
    git("commit", "-qm", "Work")


def test_unfinished_work_is_a_draft_that_a_later_run_completes(forge, ralph, tmp_path):
    options = ["--plan", "plan.md", "--branch", "night", "--verify", "test -f tax.py"]
    first = ralph("run", *options, "--pr", "--max-iterations", 1, *ShellAgent(tmp_path, TAX).options)
    assert first.returncode == 3
    assert f"Pushed night and opened a draft pull request into main: {URL}/pull/1" in first.stdout
    [pull] = forge.pulls
    assert pull["isDraft"]
    assert pull["title"] == "Add tax"
    assert "- [x] Add tax (proved)\n- [ ] Print totals" in pull["body"]
    assert "passes now\n\n- `test -f tax.py`" in pull["body"]
    assert "`tax.py` new, +1" in pull["body"]
    assert not re.search(r"ralph \w+|/ralph:", pull["body"])
    page = MarkdownIt("gfm-like").render(pull["body"])
    assert "Closes #12, thanks @octocat" in page.replace("\u2060", "")
    assert not re.search("#12|@octocat", page)

    pull["body"] = f"My own note.\r\n{pull['body']}\r\nAnd another."
    second = ralph("run", *options, "--pr", "--json", *ShellAgent(tmp_path, TOTALS).options)
    assert json.loads(second.stdout.splitlines()[-1])["pull_request"] == f"{URL}/pull/1"
    assert len(forge.pulls) == 1
    assert not pull["isDraft"]
    assert pull["title"] == "Add tax, and 1 more task"
    assert re.fullmatch(r"(?s)My own note\..*totals\.py.*Earlier on this branch.*tax\.py.*And another\.", pull["body"])
    assert git("rev-parse", "night", cwd=forge.bare) == git("rev-parse", "night")


@pytest.mark.parametrize("way", [[], ["--parallel", "2"]])
def test_the_body_has_only_the_work_and_the_files_that_are_on_the_branch(forge, ralph, way):
    git("rm", "-q", "--cached", "plan.md")
    git("commit", "-qm", "Keep the plan to myself")
    agent = f'case $(grep -A1 "Do only this task") in *tax*) {TAX};; *) {TOTALS}; echo Summed.;; esac'
    ralph("run", "--plan", "plan.md", "--branch", "night", "--agent-cmd", agent, *way)
    assert "Summed." in ralph("pr", "--dry-run").stdout
    assert ralph("revert", "2", "--yes").returncode == 0
    assert ralph("tasks", "drop", "2").returncode == 0
    body = ralph("pr", "--dry-run").stdout
    assert "Added tax." in body
    assert "Summed." not in body
    assert "1 file +1 -0:\n\n- `tax.py`" in body


def test_nothing_but_pr_pushes(forge, ralph, tmp_path):
    ralph("run", "Add tax", "--branch", "night", *ShellAgent(tmp_path, f"{TAX}; {SAY_DONE}").options)
    assert ralph("pr", "--dry-run").stdout.startswith("Add tax\n\n**Only claimed")
    assert forge.refs() == ["main"]
    assert forge.pulls == []


def test_it_pushes_one_branch_whatever_git_is_set_to_do(forge, night, ralph):
    git("tag", "-am", "A tag", "v1", "night")
    git("branch", "private")
    git("config", "push.followTags", "true")
    git("config", "remote.origin.push", "+refs/heads/*:refs/heads/*")
    git("remote", "add", "upstream", "http://github.localhost/others/shop.git")
    assert ralph("pr").returncode == 0
    assert forge.refs() == ["main", "night"]

    pushed = git("rev-parse", "night")
    git("branch", "-f", "night", git("commit-tree", "-m", "Rewritten", "-p", "main", "night^{tree}"))
    result = ralph("pr")
    assert result.returncode == 1
    assert "never pushes by force" in result.stderr
    assert git("rev-parse", "night", cwd=forge.bare) == pushed


def test_the_base_is_the_branch_that_the_work_began_on(forge, project, store, ralph):
    git("switch", "-qc", "develop")
    commit({"earlier.py": ""}, project)
    git("push", "-qu", "origin", "develop")
    git("branch", "night", git("commit-tree", "-m", "Work", "-p", "develop", "HEAD^{tree}"))
    loops.add(store, project, state="done", branch="night")
    ralph("pr")
    assert forge.pulls[0]["baseRefName"] == "develop"


def test_a_fork_s_pull_request_from_a_branch_of_the_same_name_is_left_alone(forge, night, ralph):
    theirs = {"number": 1, "url": "", "body": "Theirs", "isDraft": False, "isCrossRepository": True}
    forge.pulls.append({**theirs, "headRefName": "night", "headRepositoryOwner": {"login": "other"}, "state": "OPEN"})
    assert f"{URL}/pull/2" in ralph("pr").stdout
    assert forge.pulls[0]["body"] == "Theirs"


def test_what_must_not_be_pushed_is_refused(forge, project, store, ralph):
    git("branch", "empty")
    git("switch", "-qc", "leaky")
    commit({".env": "KEY=1"}, project)
    commit({".env": None}, project)
    for branch, why in {
        "": "has no branch to push",
        "gone": "has been deleted",
        "main": "is the default branch",
        "empty": "nothing to review",
        "leaky": "looks like a secret: .env",
    }.items():
        loops.add(store, project, f"on{branch}", state="done", branch=branch)
        result = ralph("pr", f"on{branch}")
        assert result.returncode == 2
        assert why in result.stderr
    assert forge.refs() == ["main"]


def test_a_failure_after_the_push_says_that_it_was_pushed(forge, ralph, tmp_path):
    forge.refuses = "createPullRequest"
    result = ralph("run", "Tax", "--branch", "night", "--pr", *ShellAgent(tmp_path, f"{TAX}; {SAY_DONE}").options)
    assert result.returncode == 1
    assert re.search("Branch night was pushed, but .*Not allowed here", result.stdout)


def test_pr_is_refused_before_the_run_if_it_could_not_work(forge, ralph, store, project, monkeypatch):
    assert "Add --branch NAME" in ralph("run", "Tax", "--pr", "--agent-cmd", SAY_DONE).stderr
    monkeypatch.delenv("GH_TOKEN")
    forge.refuses = "repository"
    assert "gh auth" in ralph("run", "Tax", "--branch", "night", "--pr", "--agent-cmd", SAY_DONE).stderr
    assert store.loops(project) == []


def test_a_single_branch_clone_does_not_rewrite_what_it_has_pushed(forge, ralph, tmp_path):
    git("remote", "set-branches", "origin", "main")
    options = ["Add tax", "--branch", "night", "--pr", "--max-iterations", 1]
    ralph("run", *options, *ShellAgent(tmp_path, TAX).options)
    pushed = git("rev-parse", "night", cwd=forge.bare)
    assert ralph("resume", "--max-iterations", 3, *ShellAgent(tmp_path, TOTALS).options).returncode == 0
    assert git("rev-parse", "night^", cwd=forge.bare) == pushed
