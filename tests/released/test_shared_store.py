"""A host may still have the release's copy, while the terminal or the other host has today's."""

import json

import pytest

from tests.rig.box import ROOT
from tests.rig.scripted import DONE, SAY_DONE, FakeHost, ShellAgent, commit_all, put

pytestmark = pytest.mark.posix
both_hosts = pytest.mark.parametrize("host", ["gemini", "claude"])


def latest(ralph):
    return json.loads(ralph("status", "--json").stdout)["loops"][0]


@both_hosts
def test_todays_command_watches_steers_and_takes_over_the_old_hosts_loop(host, release, ralph, project, tmp_path):
    chat = FakeHost(host, project, root=release)
    chat.type('/ralph:loop Go --verify "test -f b"')
    assert ralph("steer", "Mind the gap").returncode == 0
    put(project, {"a": "1"})
    assert "Mind the gap" in json.dumps(chat.reply("Working."))
    assert ralph("pause").returncode == 0
    put(project, {"a": "2"})
    assert "paused" in json.dumps(chat.reply("Working."))
    assert (latest(ralph)["iteration"], latest(ralph)["tokens"]) == (2, 200)

    assert ralph("resume", *ShellAgent(tmp_path, f"touch b; {SAY_DONE}").options).returncode == 0
    assert latest(ralph)["proof"] == "proved"
    assert "done" in json.dumps(chat.type("/ralph:status"))
    assert ralph("rollback", "1", "--yes").returncode == 0
    assert (project / "a").read_text() == "1"


@both_hosts
def test_a_loop_goes_on_when_its_host_is_upgraded(host, release, ralph, project, tmp_path):
    today = tmp_path / "today"  # an sdist lacks the plugin's link to the package
    (today / "claude").mkdir(parents=True)
    for name in ("hooks", "ralph_hooks", "claude/hooks"):
        (today / name).symlink_to(ROOT / name)
    (today / "claude/ralph_hooks").symlink_to(ROOT / "ralph_hooks")
    before = FakeHost(host, project, root=release)
    before.type('/ralph:loop Go --verify "test -f a"')
    before.reply("Working.")
    after = FakeHost(host, project, root=today)
    after.session, after.transcript = before.session, before.transcript
    after.env["GEMINI_SESSION_ID"] = before.session
    put(project, {"a": ""})
    after.reply(DONE)
    loop = latest(ralph)
    assert (loop["state"], loop["iteration"], loop["tokens"]) == ("done", 2, 200)


def test_the_old_host_finishes_todays_plan_and_earns_it_no_grade(release, ralph, project, tmp_path):
    put(project, {"plan.md": "- [ ] One\n  - verify: `test -f one`\n- [ ] Two\n", "mine": "kept"})
    (project / "mine").chmod(0o600)
    agent = ShellAgent(tmp_path, "touch one; perl -pi -e 's/\\[ \\] One/[x] One/' plan.md")
    assert ralph("run", "--plan", "plan.md", "--trust", "--max-iterations", "1", *agent.options).returncode == 3

    chat = FakeHost("claude", project, root=release)
    assert "Two" in json.dumps(chat.type(f"/ralph:resume {latest(ralph)['id']} --max-iterations 3"))
    put(project, {"two": "", "plan.md": (project / "plan.md").read_text().replace("[ ]", "[x]")})
    chat.reply(DONE)
    assert latest(ralph)["state"] == "done"
    assert latest(ralph)["proof"] != "proved"
    assert ralph("report").returncode == 0
    assert ralph("rollback", "0", "--yes").returncode == 0
    assert sorted(path.name for path in project.glob("[!.]*")) == ["mine", "plan.md"]
    assert (project / "mine").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("options", [("--minimize", "echo 1"), ("--review",), ("--require-proof", "--verify", "true")])
def test_done_does_not_stand_where_the_old_host_passed_over_a_gate(options, release, ralph, project, tmp_path):
    agent = ShellAgent(tmp_path, "echo work >a", SAY_DONE)
    assert ralph("run", "Go", *options, "--max-iterations", "1", *agent.options).returncode == 3
    chat = FakeHost("claude", project, root=release)
    chat.type(f"/ralph:resume {latest(ralph)['id']} --max-iterations 3")
    assert "done after 2" in chat.reply(DONE)["systemMessage"]

    loop = latest(ralph)
    assert (loop["state"], loop["proof"]) == ("paused", None)
    assert f"knows no {options[0]}" in loop["reason"]
    assert ralph("resume").returncode in (3, 5)  # out of iterations, or without a verdict
    assert len(agent.prompts) > 1


def test_the_old_host_leaves_a_loop_on_a_branch_alone(release, ralph, project, tmp_path):
    commit_all(project)
    agent = ShellAgent(tmp_path, "echo work >a")
    assert ralph("run", "Go", "--branch", "work", "--max-iterations", "1", *agent.options).returncode == 3
    chat = FakeHost("claude", project, root=release)
    chat.type(f"/ralph:resume {latest(ralph)['id']} --max-iterations 3")
    chat.reply(DONE)
    assert latest(ralph)["state"] == "exhausted"
