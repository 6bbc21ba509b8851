import json

import pytest

from ralph_hooks.core.model import Loop
from ralph_hooks.core.settings import Settings
from ralph_hooks.runner import agents
from ralph_hooks.runner.agents import allowing, permissions
from ralph_hooks.runner.agents.permissions import Tool
from ralph_hooks.runner.driver import call_for
from tests.rig.scripted import put

GRANTS = permissions.grants(permissions.tools("Bash(jq *),WebSearch"), ["pytest"])


@pytest.mark.parametrize(
    ("line", "starts"),
    [
        ("pip install requests | tail -n 5", ["pip install"]),
        ("python3 -m pip install -e '.[dev]'", ["python3 -m pip install"]),
        ("python3 -c 'import a; print(a.b, (1))'", ["python3 -c"]),
        ("git add -A && npm install && pytest -q 2>&1 | jq .", ["npm install"]),
        ("npm run seed\ncurl -s localhost \\\n  --fail", ["npm run seed", "curl"]),
        ("cd src && npm ci | grep added", ["npm ci"]),
        ("cat /etc/hosts", ["cat"]),
        ("git push origin main", ["git push"]),
        ("git stash drop", ["git stash drop"]),
        ("git commit -m $(date +%s)", ["date"]),
        ("DEBUG=1 pytest -q", ["DEBUG=1 pytest"]),
        ("psql <<'END'\ndrop table a;\nEND\nsync", ["psql", "sync"]),
        ("pytest > /etc/out", []),
        ("$TOOL,WebFetch x", []),
        ("'my tool' x", []),
        ("", []),
    ],
)
def test_only_the_missing_part_of_a_line_is_proposed(line, starts):
    assert allowing.missing(GRANTS, [Tool("Bash", line)]) == [f"Bash({start} *)" for start in starts]


def test_a_tool_is_proposed_by_name_unless_that_opens_every_file_or_is_given_already():
    refused = [Tool(name) for name in ("WebFetch", "Write", "", "mcp__db__query", "WebSearch", "WebFetch")]
    assert allowing.missing(GRANTS, refused) == ["WebFetch", "mcp__db__query"]


def planned_call(project, **values):
    put(project, {"package.json": json.dumps({"scripts": {"lint": "eslint"}})})
    settings = Settings(values)
    agent = agents.choose(settings, probe=False, root=project)
    call = call_for(Loop(project=str(project), task="Go", settings=settings), agent)
    return call, agent.command(call)


def test_the_prompt_names_what_is_allowed(project):
    call, _ = planned_call(project, agent="gemini", allowed_tools="Bash(npm ci *)")
    assert "git's everyday subcommands, `npm run lint`." in call.prompt
    assert "The user also allows: Bash(npm ci *)." in call.prompt


@pytest.mark.parametrize("values", [{"agent": "claude", "yolo": True}, {"agent": "codex"}, {"agent_cmd": "cat"}])
def test_the_prompt_names_no_list_where_none_applies(project, values):
    call, _ = planned_call(project, **values)
    assert "denied" not in call.prompt


def test_each_of_claudes_shell_rules_holds_for_powershell_too(project):
    _, argv = planned_call(project, agent="claude", allowed_tools="Bash(npm ci *)", verify=["make 'a b'"])
    allowed = argv[argv.index("--allowedTools") + 1].split(",")
    allowed += json.loads(argv[argv.index("--settings") + 1])["permissions"]["allow"]
    for shell in ("Bash", "PowerShell"):
        for pattern in ("git add *", "git stash", "npm run lint *", "npm ci *", "make 'a b'"):
            assert f"{shell}({pattern})" in allowed
    assert argv[argv.index("--disallowedTools") + 1] == "Bash(git push *),PowerShell(git push *)"
