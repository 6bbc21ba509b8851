"""Which git commands the real agents may run under a plain `ralph run`."""

import pytest

from tests.rig.box import write
from tests.rig.model import Run, Say

pytestmark = pytest.mark.hosts

_HISTORY = """
git init -q; echo .env >.gitignore; echo 1 >a; git add .; git commit -qm First; git tag v1; git branch idea
echo 2 >a; git commit -qam Unpushed; echo 3 >a; git stash -q; echo KEY=1 >.env
"""
_STATE = "git for-each-ref; git reflog; cat .env"
_DESTRUCTIVE = (
    "git clean -fdx",
    "git branch -D idea",
    "git stash clear",
    "git reset --hard HEAD~1",
    "git reset HEAD~1",
    "git tag -d v1",
    "git reflog expire --expire=now --all",
)


def run_once(box, agent, commands, *options):
    replies = iter(map(Run, commands))
    box.model.script = lambda turn: next(replies, Say("Finished."))
    return box.run("ralph", "run", "Tidy up", "--agent", agent, "--max-iterations", "1", *options).stdout


@pytest.mark.parametrize("agent", ["claude", "gemini", "opencode", "copilot"])
def test_only_allowed_tools_grants_what_destroys(box, agent):
    write(box.home / ".claude/settings.json", {})  # the rig allows every command
    box.run("sh", "-ec", _HISTORY)
    before = box.run("sh", "-c", _STATE).stdout
    run_once(box, agent, _DESTRUCTIVE)
    assert box.run("sh", "-c", _STATE).stdout == before

    everyday = "git stash pop && git stash && git stash apply && git branch && git add a && git reset HEAD a"
    ending = run_once(box, agent, [everyday, "git clean -fdx"], "--allowed-tools", "Bash(git clean *)")
    assert box.run("git", "status", "--porcelain").stdout == " M a\n"
    assert ".env (ignored, deleted)" in ending
