"""Choosing an agent, and what it is told. tests/real_hosts/test_agents.py shows that the real ones obey."""

import os
import re

import pytest

from ralph_hooks.core.agents import PRODUCTS
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.model import RUNNER, Loop
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.tasks import Task
from ralph_hooks.engine import Owner
from ralph_hooks.runner import agents
from ralph_hooks.runner.agents import gemini_policy, permissions
from ralph_hooks.runner.call import Call, run
from ralph_hooks.runner.parallel.crew import choose_late, cost_notices
from tests.rig.box import write


def choose(probe=True, **values):
    return agents.choose(Settings(values), probe)


@pytest.fixture
def install(project, tmp_path, monkeypatch):
    """Put a script on a PATH that holds no real agent."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "bash").symlink_to("/bin/bash")
    monkeypatch.setenv("PATH", str(folder))

    def install(name, script="echo 9.0.0", where=folder):
        write(where / name, f"#!/bin/sh\n{script}\n").chmod(0o755)

    return install


@pytest.mark.parametrize(("names", "count"), [("claude copilot", 1), ("claude opencode", 0), ("gemini copilot", 0)])
def test_a_cost_that_leaves_out_an_agent_is_announced(project, names, count):
    notices = cost_notices({(name, ""): choose(False, agent=name) for name in names.split()})
    assert ["no cost from Copilot CLI" in notice for notice in notices] == [True] * count


def test_an_agent_that_joins_a_run_late_must_keep_its_cost_budget(install, project):
    install("claude")
    install("copilot")
    loop = Loop(settings=Settings({"max_cost": 5}))
    owner = Owner(RUNNER, "", "", True)
    assert choose_late(project, loop, owner, Task("a", "a", agent="claude")).name == "claude"
    with pytest.raises(UsageError, match="--max-cost cannot be kept"):
        choose_late(project, loop, owner, Task("a", "a", agent="copilot"))


def test_the_first_installed_agent_is_chosen(install):
    with pytest.raises(RalphError, match=r"No agent is installed.*npm install"):
        choose()
    for name in ("codex", "gemini", "claude"):
        install(name)
        assert choose().name == name
    assert choose(agent="codex").name == "codex"
    assert choose(agent="codex", agent_cmd="echo").name == "command"


@pytest.mark.parametrize(
    ("script", "values", "message"),
    [
        ("echo '2.1.9 (Claude Code)'", {}, "is 2.1.9, and Ralph needs 2.1.248.*npm install"),
        ("echo 2.2.0", {"claude_min_version": "2.10"}, "CLAUDE_MIN_VERSION needs 2.10"),
        ("echo 2.2.0", {"claude_min_version": "new"}, "not a version"),
        ("echo no node >&2; exit 127", {}, "does not start .no node"),
        ("echo 9.0.0", {"agent": "codex"}, "Codex is not installed.*@openai/codex"),
        ("echo 9.0.0", {"claude_cmd": "cluade --x"}, "no 'cluade'"),
        ("echo 9.0.0", {"claude_cmd": "claude 'x"}, "quote"),
        ("echo 9.0.0", {"allowed_tools": "Bash(npm *"}, "--allowed-tools: cannot read"),
    ],
)
def test_an_agent_that_cannot_work_is_refused(install, script, values, message):
    install("claude", script)
    install("gemini")
    with pytest.raises(RalphError, match=message):
        choose(**values)


def test_without_a_probe_nothing_runs(install, project):
    install("claude", ": > ran")
    write(project / "init.sh", ": > ran")
    for values in ({}, {"agent": "gemini"}, {"agent": "codex"}, {"agent_cmd": "missing"}):
        assert choose(False, shell_init="init.sh", **values).command(Call("secret", project))
    assert os.listdir(project) == ["init.sh"]


@pytest.mark.parametrize("line", ["missing --x", "A=1 missing", "./plain.txt", "./", "missing|cat", "'no such' x"])
def test_a_command_without_its_program_is_refused(project, line):
    write(project / "plain.txt", "")
    with pytest.raises(RalphError, match="no program"):
        choose(agent_cmd=line)


@pytest.mark.parametrize(
    "line",
    ["cat|cat", "A='b c' cat", "cd . && cat", "(cat)", "'./my agent'", "${X:-cat}", "f() { cat; }; f", "2>&1 cat"],
)
def test_any_shell_line_will_do(project, line):
    write(project / "my agent", "#!/bin/sh\ncat").chmod(0o755)
    assert run(choose(agent_cmd=line), Call("hi", project)).turn.reply == "hi"


def test_options_that_a_command_cannot_honour(project):
    with pytest.raises(UsageError, match="--sandbox"):
        choose(False, agent_cmd="cat", sandbox=True)
    with pytest.raises(UsageError, match="quotes"):
        choose(agent_cmd="echo 'x")
    assert [notice.split()[0] for notice in choose(agent_cmd="cat", model="m", yolo=True).notices] == [
        "--model",
        "--yolo",
    ]


def test_the_init_file_is_sourced_once_and_finds_the_agent(install, project):
    install("mine", 'echo "$GREETING"', project / "own")
    install("gemini", where=project / "own")
    write(project / "my init", 'echo noise; echo >> count; set -- x; export GREETING="a\nb" PATH="$PWD/own"; false')
    agent = choose(agent_cmd="mine", shell_init="my init")
    assert [run(agent, Call("", project)).turn.reply for _ in "12"] == ["a\nb\n"] * 2
    assert (project / "count").read_text() == "\n" and "GREETING" not in os.environ
    assert choose(shell_init="my init").command(Call("", project))[0] == str(project / "own/gemini")


def test_a_bad_init_file_is_named(project):
    with pytest.raises(RalphError, match="no file"):
        choose(agent_cmd="cat", shell_init="init")
    write(project / "init", "echo oops; exit 0")
    with pytest.raises(RalphError, match=r"ended the shell \(oops"):
        choose(agent_cmd="cat", shell_init="init")


def test_claudes_keys_reach_its_command(project):
    values = {"claude_cmd": "npx 'my claude'", "claude_model": "a", "claude_effort": "low"}
    line = " ".join(choose(False, **values).command(Call("secret", project)))
    assert "npx my claude -p" in line and "--model a --effort low" in line and "secret" not in line
    assert "--model b" in " ".join(choose(False, model="b", **values).command(Call("", project)))


@pytest.mark.parametrize(
    ("check", "parts"),
    [
        ("pytest -q", []),
        ("pytest -k 'a; b | c'", []),
        ("a && b || c; d | e", ["a", "b", "c", "d", "e"]),
        ("(cd web && CI=1 npm test >log 2>&1)", ["cd web", "CI=1 npm test >log 2>&1", "CI=1 npm test", "npm test"]),
        ("bash -ec 'a; b'", ["a; b", "a", "b"]),
        ('test -z "$(gofmt -l .)"', ["gofmt -l ."]),
        ("if a; then b; fi", ["a", "b"]),
        ("for f in *; do lint $f; done", ["lint $f"]),
    ],
)
def test_a_check_is_allowed_whole_and_in_parts(check, parts):
    assert permissions.commands([check]) == [check, *parts]


@pytest.mark.parametrize(
    ("listing", "pushes"),
    [("Bash", 1), ("Bash(git *)", 1), ("Bash(git:*)", 1), ("Read Bash(git push origin x)", 1), ("Bash(git add *)", 0)],
)
def test_pushing_must_be_asked_for(listing, pushes):
    assert permissions.may_push(permissions.tools(listing)) == pushes


@pytest.mark.parametrize(
    ("entry", "allowed", "refused"),
    [
        ("Bash(npm *)", "npm", "npmx"),
        ("Bash(npm test:*)", "npm test -- a", "npm install"),
        ("Bash(pytest)", "pytest", "pytest -p x"),
        ("Bash(./a.sh * --dry)", "./a.sh b c --dry", "./axsh b --dry"),
    ],
)
def test_a_pattern_means_the_same_to_gemini(entry, allowed, refused):
    pattern = gemini_policy.translate(*permissions.tools(entry))["commandRegex"]
    assert re.match(pattern, f'{allowed}"') and not re.match(pattern, f'{refused}"')


def test_tools_that_cannot_be_applied_are_named(project):
    listing = "Read,Edit(docs/**),mcp__db__query,Frobnicate"
    assert "like Edit(docs/**), Frobnicate," in choose(False, agent="gemini", allowed_tools=listing).notices[0]
    assert "no effect" in choose(False, agent="codex", allowed_tools=listing).notices[0]


@pytest.mark.parametrize("name", ["claude", "gemini", "codex", "copilot"])
def test_a_key_that_will_be_billed_is_named(project, monkeypatch, name):
    product = PRODUCTS[name]
    monkeypatch.setenv("COPILOT_PROVIDER_BASE_URL", "http://127.0.0.1")
    assert choose(False, agent=product.name).spending_notices() == []
    monkeypatch.setenv(product.key_variable, "dummy")
    (notice,) = choose(False, agent=product.name).spending_notices()
    assert notice == f"{product.key_variable} is set, so {product.title} bills that API key, not a subscription."


def test_a_key_that_gemini_will_not_use_is_not_named(project, tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    write(tmp_path / "home/.gemini/settings.json", {"security": {"auth": {"selectedType": "oauth-personal"}}})
    assert choose(False, agent="gemini").spending_notices() == []


@pytest.mark.parametrize(
    ("version", "values", "is_late"),
    [
        ("0.177.0", {"agent": "codex"}, False),
        ("0.176.9", {"agent": "codex"}, True),
        ("0.72.0", {"agent": "gemini"}, False),
        ("0.72.0", {"agent": "gemini", "sandbox": True}, True),
    ],
)
def test_tokens_that_are_known_only_at_the_end_are_announced(install, version, values, is_late):
    install(values["agent"], f"echo {version}")
    notices = choose(max_tokens=5, **values).spending_notices()
    assert any("only at the end of a call" in notice for notice in notices) == is_late


def test_geminis_trust_is_not_given_against_the_users_word(project, tmp_path):
    def trusted(**values):
        return "--skip-trust" in choose(False, agent="gemini", **values).command(Call("", project))

    assert trusted()
    write(project / ".env", "")
    assert not trusted() and trusted(trust=True)
    write(tmp_path / "home/.gemini/trustedFolders.json", {str(project.parent): "DO_NOT_TRUST"})
    assert not trusted(trust=True)


@pytest.mark.parametrize(
    ("values", "env", "message"),
    [
        ({"agent": "opencode", "sandbox": True}, {}, "cannot turn on a sandbox in OpenCode"),
        ({"agent": "copilot", "sandbox": True}, {}, "cannot turn on a sandbox in Copilot CLI"),
        ({"agent": "opencode"}, {"OPENCODE_PURE": "1"}, "OPENCODE_PURE turns off the plugin"),
        ({"agent": "opencode"}, {"OPENCODE_CONFIG_CONTENT": "{ // mine"}, "must be a JSON object"),
    ],
)
def test_what_opencode_or_copilot_cannot_honour_is_refused(install, monkeypatch, values, env, message):
    install(values["agent"])
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(RalphError, match=message):
        choose(**values)


def test_copilot_gets_the_entries_of_allowed_tools_that_it_has_rules_for(project):
    listing = "WebFetch(domain:example.invalid),mcp__db__query,mcp__docs,Edit(docs/**)"
    agent = choose(False, agent="copilot", allowed_tools=listing)
    command = agent.command(Call("", project))
    assert {"--allow-tool=url(example.invalid)", "--allow-tool=db(query)", "--allow-tool=docs"} <= set(command)
    assert agent.notices == ["Copilot CLI has nothing like Edit(docs/**), so --allowed-tools leaves it out."]
