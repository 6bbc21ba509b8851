"""The workflow in docs/ci.md, and the repository's own."""

import json
import os
import re
import subprocess
import textwrap

from tests.rig.box import CACHE, ROOT
from tests.rig.scripted import SAY_DONE, ShellAgent, git, put

WORKFLOW = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text())[1]


def script_of(step):
    return textwrap.dedent(re.search(rf"(?s)name: {step}\n.*?run: \|\n(.*?)\n\n", WORKFLOW)[1])


def test_it_passes_actionlint(project):
    result = subprocess.run([CACHE / "actionlint/bin/actionlint", "-"], input=WORKFLOW, text=True, capture_output=True)
    assert result.stdout + result.stderr == ""
    assert result.returncode == 0


def test_its_scripts_turn_an_issue_into_a_pull_request(forge, project, tmp_path):
    put(project, {"Makefile": "test:\n\ttest -f tax.py\n"})
    git("add", "-A")
    git("commit", "-qm", "Add a check")
    agent = ShellAgent(tmp_path, f"touch tax.py; {SAY_DONE}")
    body = 'Use "100%s" and $(touch ran) and `touch ran`\r\n--yolo'
    issue = {"ISSUE_NUMBER": "7", "ISSUE_TITLE": "-Add tax; it's missing", "ISSUE_BODY": body}
    job = {"RUNNER_TEMP": str(tmp_path), "GITHUB_RUN_NUMBER": "1", "RALPH_AGENT_CMD": agent.options[1]}
    work = script_of("Work on the issue").replace("--max-cost 10", "")  # the scripted agent reports no cost
    for script in (work, script_of("Open the pull request")):
        result = subprocess.run(
            ["bash", "-ec", script], env={**os.environ, **issue, **job}, text=True, capture_output=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
    assert body.replace("\r", "") in agent.prompts[0]
    assert list(tmp_path.rglob("ran")) == []
    assert forge.pulls[0]["headRefName"] == "ralph/issue-7-1"
    assert forge.pulls[0]["title"] == "Add tax; it's missing"
    assert json.loads((tmp_path / "report.json").read_text())["loop"]["state"] == "done"


def test_the_repositorys_own_workflow_is_valid_and_names_tests_that_exist():
    own = ROOT / ".github/workflows/test.yml"
    subprocess.run([CACHE / "actionlint/bin/actionlint", "-"], input=own.read_bytes(), check=True)
    assert [path for path in re.findall(r"\btests/\S+", own.read_text()) if not (ROOT / path).exists()] == []
