import pytest

from ralph_hooks.cli import aliases, foreign_flags
from ralph_hooks.core.errors import UsageError
from tests.rig.box import write


@pytest.mark.parametrize(
    ("args", "our_way"),
    [
        ("--sandbox docker", "--sandbox alone"),
        ("run --sandbox=E2B", "--sandbox alone"),
        ("--sandbox-image node:20", "--sandbox alone"),
        ("--sync-include src", "in place"),
        ("import --github-issue 42", "ralph init --from github"),
        ("--process-queue", "ralph tasks"),
        ("--queue-remove=3", "ralph tasks drop"),
        ("queue status", "ralph tasks"),
        ("--create-pr", "--pr"),
        ("--auto-close", "ralph report"),
    ],
)
def test_a_refusal_names_our_way(args, our_way):
    with pytest.raises(UsageError, match=our_way):
        foreign_flags.refuse(args.split())


@pytest.mark.parametrize(
    "args",
    [["run", "--sandbox", "fix docker"], ["run", "queue"], ["run", "--", "--sync-all"], ["run", "--sync-all is slow"]],
)
def test_a_task_is_not_taken_for_such_a_flag(args):
    assert foreign_flags.refuse(args) is None


def test_docker_does_not_become_the_task(ralph, project):
    write(project / ".ralph/PROMPT.md", "Build it")
    result = ralph("--sandbox", "docker", "--dry-run", "--agent-cmd", "true")
    assert result.returncode == 2
    assert "`--sandbox docker` belongs to" in result.stderr


def test_show_tool_args_is_accepted(ralph):
    assert ralph("run", "Build it", "--live", "--show-tool-args", "--dry-run", "--agent-cmd", "true").returncode == 0


@pytest.mark.parametrize(("alias", "command"), [(aliases.stats, "stats"), (aliases.queue, "queue")])
def test_the_other_names_lead_to_their_commands(monkeypatch, alias, command):
    calls = []
    monkeypatch.setattr(aliases, "main", calls.append)
    monkeypatch.setattr("sys.argv", ["ralph-x", "--json"])
    alias()
    assert calls == [[command, "--json"]]
