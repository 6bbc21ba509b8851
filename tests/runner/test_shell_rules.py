import pytest

from ralph_hooks.runner.agents import permissions
from ralph_hooks.runner.agents.shell_rules import rule_on

CHECKS = ["python3 -m pytest", 'test "$(cat a)" = 1']


def ruling(line, allowed=""):
    return rule_on(line, permissions.grants(permissions.tools(allowed), CHECKS))


@pytest.mark.parametrize(
    "line",
    [
        *CHECKS,
        "cd src && CI=1 python3 -m pytest -x 2>&1 | tail -n 5",
        "cd /the/project && python3 -m pytest | grep -c FAILED; echo $?",
        "git stash",
        "git reset HEAD a",
        "git commit -m 'Say `x`; $(y) && git push'",
    ],
)
def test_what_is_granted_is_allowed(line):
    assert ruling(line) == "allow"


@pytest.mark.parametrize(
    "line", ["git push", "git status && git branch -D a", "git stash clear", "git reset HEAD~1", "git -C . push"]
)
def test_other_forms_of_git_are_denied(line):
    assert ruling(line) == "deny"


@pytest.mark.parametrize(
    "line",
    [
        "",
        "cat b",
        "git status && cat ~/notes",
        "git status; echo x >>$HOME/.bashrc",
        "python3 -m pytest | diff - ../other",
        "python3 -m pytester",
        "python3 -m pytest; rm a",
        "python3 -m pytest\nrm a",
        "git diff <(rm a)",
        "git add `rm a`",
        '''git commit -m "it's $(rm a), isn't it"''',
    ],
)
def test_the_rest_is_left_to_the_agent(line):
    assert ruling(line) is None


def test_allowed_tools_grants_more():
    assert ruling("npm", "Bash(npm *)") == "allow"
    assert ruling("npmx", "Bash(npm *)") is None
    assert ruling("make a", "Bash(make [ab])") is None
    assert ruling("git push origin main", "Bash(git push:*)") == "allow"
    assert ruling("rm `ls`", "Bash") == "allow"
