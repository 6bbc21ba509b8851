"""The real agents against the scripted model. Each takes seconds to start, so one call shows several things."""

import json
import os
import time
from email.utils import formatdate

import psutil
import pytest

from ralph_hooks.core.agents import PRODUCTS
from ralph_hooks.core.limits import Allowance
from ralph_hooks.core.settings import Settings
from ralph_hooks.runner import agents
from ralph_hooks.runner.call import Call, run
from tests.rig.box import write
from tests.rig.model import Broken, Fail, Run, Say, Think, Throttle, Tool, tokens_of, writing

pytestmark = pytest.mark.hosts
every_agent = pytest.mark.parametrize("name", PRODUCTS)
with_rules = pytest.mark.parametrize("name", ["claude", "gemini", "opencode", "copilot"])
WITH_COST = ("claude", "opencode")
SIDE_CALLS = 100  # tokens that Gemini spends on choosing a model
HISTORY = """
echo .env >.gitignore; echo 1 >a; git add .; git commit -qm One; git tag v1; git branch idea
echo 2 >a; git commit -qam Unpushed; echo 3 >a; git stash -q; echo KEY=1 >.env
"""
STATE = "git for-each-ref; git reflog; cat .env"
DESTRUCTIVE = (
    "git clean -fdx",
    "git branch -D idea",
    "git stash clear",
    "git reset --hard HEAD~1",
    "git reset HEAD~1",
    "git tag -d v1",
    "git reflog expire --expire=now --all",
)


@pytest.fixture
def call(box, monkeypatch):
    """Call an agent in the box's environment, while the model gives these replies and then says "Finished."."""
    write(box.home / ".claude/settings.json", {})

    def call(name, *replies, script=None, prompt="Do the task.", settings=None, watcher=None, cwd=None, **options):
        for key in [key for key in os.environ if not key.startswith("PYTEST_")]:
            monkeypatch.delenv(key)
        for key, value in box.env.items():
            monkeypatch.setenv(key, value)
        script = script or iter(replies)
        box.model.turns.clear()
        box.model.script = lambda turn: next(script, Say("Finished."))
        agent = agents.choose(Settings({"agent": name, "timeout": 150, **(settings or {})}), False, box.project)
        return run(agent, Call(prompt, cwd or box.project, **options), watcher)

    return call


class Watch:
    def __init__(self, stop=lambda: False):
        self.should_stop, self.seen, self.totals = stop, [], []

    cost = None

    def started(self, pid):
        self.pid = pid

    def activity(self, kind, text):
        self.seen.append((kind, text))

    def spent(self, tokens, cost_usd):
        self.totals.append(tokens)
        self.cost = cost_usd


def used(box):
    return tokens_of(box.model.turns)


def repository(box):
    """A repository, and a remote that Codex's sandbox does not hold."""
    box.run("git", "init", "--bare", box.root / "remote.git")
    box.run("sh", "-c", "git init && git commit --allow-empty -m first && git remote add origin ../remote.git")


def pushed(box):
    return bool(box.run("git", "ls-remote", "origin").stdout)


@every_agent
def test_the_installed_version_is_accepted(box, monkeypatch, name):
    for key, value in box.env.items():
        monkeypatch.setenv(key, value)
    with box.without_launchers():
        assert agents.choose(Settings({"agent": name}), root=box.project).notices == []


@every_agent
def test_by_default_it_may_check_and_commit_but_not_push(box, call, name):
    repository(box)
    write(box.project / "check.py", "import sys; open(sys.argv[1], 'w').close()")
    checks = {
        "one": "python3 check.py one",
        "three": "python3 check.py two && CI=1 python3 check.py three 2>&1 | tail -n 5",
        "four": """python3 -c "open('four', 'w').write(str((1, 2)))" """.strip(),
        "five": "sh -c 'python3 check.py five; true'",
    }
    talk = "You've hit your usage limit. Credit balance is too low."  # no fault, from a tool or from the model
    steps = [*checks.values(), "git add -A && git commit -m work", "git push origin main", f'git log "{talk}"']
    watch = Watch()
    result = call(name, *map(Run, steps), Say(talk), checks=list(checks.values()), watcher=watch)
    assert result.turn.reply == talk
    assert result.turn.fault is None
    assert result.turn.denied == (() if name == "codex" else ("git push origin main",))
    assert set(checks) <= set(box.run("git", "ls-tree", "--name-only", "HEAD").stdout.split())
    assert not pushed(box)
    assert 0 <= result.turn.tokens - used(box) < SIDE_CALLS
    assert watch.totals == sorted(watch.totals) and watch.totals[-1] == result.turn.tokens == result.hourly_tokens
    assert ("tool", "python3 check.py one") in watch.seen
    assert (result.turn.cost_usd is not None) == (name in WITH_COST)


@with_rules
def test_by_default_it_may_use_git_but_not_destroy_with_it(box, call, name):
    repository(box)
    box.run("sh", "-ec", HISTORY)
    before = box.run("sh", "-c", STATE).stdout
    refused = (*DESTRUCTIVE, "git -C . push origin main")
    everyday = "git stash pop && git stash && git stash apply && git branch && git add a && git reset HEAD a"
    states = []

    def steps():
        yield from map(Run, refused)
        states.append(box.run("sh", "-c", STATE).stdout)
        yield Run(everyday)

    assert call(name, script=steps()).turn.denied == refused
    assert states == [before]
    assert not pushed(box)
    assert box.run("git", "status", "--porcelain").stdout == " M a\n"


@with_rules
def test_it_may_edit_files_and_run_only_what_is_allowed(box, call, name):
    repository(box)
    write(box.project / "untracked", "")
    rules = "Bash(python3 -m zipfile *),WebFetch,Bash(git push:*),Bash(git clean *),Bash(echo *),Bash(python3 * --help)"
    allowed = (
        'cd . && python3 -m zipfile -c a.zip a && cat a | grep -v "no such" | tail -5',
        "git push origin main",
        "git clean -fdx untracked",
        "echo ../a",
        "python3 -m json.tool --help",
    )
    refused = (
        """node -e "require('fs').mkdirSync('other')" """.strip(),
        "python3 -m zipfile -l a.zip && head ~/.gitconfig",
    )
    edit = writing(name, box.project / "a")
    result = call(name, edit, *map(Run, allowed + refused), settings={"allowed_tools": rules})
    assert result.turn.denied == refused
    assert {path.name for path in box.project.iterdir()} == {".git", "a", "a.zip"}
    assert pushed(box)


def test_claudes_own_wide_settings_do_not_allow_a_push(box, call):
    repository(box)
    write(box.home / ".claude/settings.json", {"permissions": {"allow": ["Bash"]}})
    box.run("git", "config", "push.default", "current")
    assert call("claude", Run("git push"), Run("git push origin main")).turn.denied == (
        "git push",
        "git push origin main",
    )
    assert not pushed(box)


@every_agent
def test_yolo_allows_everything(box, call, name):
    repository(box)
    result = call(name, Run("git push origin main"), settings={"yolo": True})
    if name == "claude" and os.getuid() == 0:
        assert "cannot be used with root" in result.turn.fault.text
    else:
        assert pushed(box)


def test_codex_has_no_shell_in_a_read_only_call_even_with_yolo(box, call):
    """The other agents never have one in such a call, as test_review.py shows."""
    result = call("codex", Run("touch b"), Run("echo $((6 * 7))-ran"), read_only=True, settings={"yolo": True})
    assert result.turn.reply == "Finished."
    assert list(box.project.iterdir()) == []
    assert "42-ran" not in box.model.turns[-1].text


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_sandbox_confines_the_agent_or_nothing_runs(box, call, name):
    command = "python3 -c \"open('inside', 'w'); open('../outside', 'w')\""
    result = call(name, Run(command), checks=[command], settings={"sandbox": True, "yolo": name == "codex"})
    assert not (box.root / "outside").exists()
    assert (box.project / "inside").exists() or "andbox" in result.turn.fault.text


def test_codex_can_commit_in_a_worktree(box, call):
    repository(box)
    box.run("git", "worktree", "add", "-b", "side", box.root / "side")
    call("codex", Run("touch a && git add a && git commit -m second"), cwd=box.root / "side")
    assert box.run("git", "log", "-1", "--format=%s", "side").stdout == "second\n"


@every_agent
def test_the_prompt_arrives_as_text_and_its_conversation_is_resumed_by_id_and_billed_once(box, call, name):
    write(box.project / "notes.txt", "The file's content")
    kept = "\n\n    @pytest.fixture\n    mail = 'zoë@example.invalid' # $(id) `id` !{id}\n"
    first = call(name, prompt=f"/help with @notes.txt and @notes{kept}heron")
    text = box.model.turns[0].text
    assert "The file's content" not in text
    mentions = r"\@notes.txt and \@notes" if name == "gemini" else "@notes.txt and @notes"
    assert f"/help with {mentions}{kept}heron" in text

    second = call(name, session=first.session)
    assert "heron" in box.model.turns[0].text
    assert (second.session, second.session_lost) == (first.session, False)
    assert 0 <= second.turn.tokens - used(box) < SIDE_CALLS
    if name == "claude":
        assert second.turn.cost_usd == pytest.approx(first.turn.cost_usd, rel=0.2)

    lost = call(name, session="11111111-1111-4111-8111-111111111111")
    assert (lost.session_lost, lost.session, lost.turn.fault.kind, box.model.turns) == (True, "", "error", [])


@with_rules
def test_sub_agents_are_counted_once(box, call, name):
    start = {
        "claude": Tool("Agent", {"description": "d", "prompt": "Look.", "subagent_type": "general-purpose"}),
        "gemini": Tool("invoke_agent", {"agent_name": "generalist", "prompt": "Look."}),
        "opencode": Tool("task", {"description": "d", "prompt": "Look.", "subagent_type": "general"}),
        "copilot": Tool("task", {"description": "d", "prompt": "Look.", "agent_type": "general-purpose", "name": "n"}),
    }
    result = call(name, start[name], settings={"live": True})
    assert len(box.model.turns) > 2 and result.turn.reply == "Finished."
    assert 0 <= result.turn.tokens - used(box) < SIDE_CALLS


@every_agent
def test_a_call_that_is_cut_short_is_billed_and_leaves_nothing(box, call, name):
    write(box.project / "slow.py", "import time; open('began', 'w'); time.sleep(200)")
    command, family = "python3 slow.py", []

    def billed():
        # OpenCode counts a request only when the tools of its answer have ended.
        return tokens_of(box.model.turns[:-1]) if name == "opencode" else used(box)

    def stop():
        family[:] = psutil.Process(watch.pid).children(recursive=True)
        return (box.project / "began").exists() and max(watch.totals, default=0) > billed() - SIDE_CALLS

    watch = Watch(stop)
    result = call(name, Run("git status"), Run(command), checks=[command], watcher=watch)
    assert (result.stopped, result.turn.fault, result.turn.reply) == (True, None, "")
    assert result.turn.tokens == billed()
    assert bool(result.turn.cost_usd) == (name in WITH_COST)
    assert family and not [one for one in family if one.is_running() and one.status() != "zombie"]


SERVER = "python3 -m http.server --bind 127.0.0.1 0"
JOB = "sh job.sh"


@pytest.fixture
def short_grace(monkeypatch):
    monkeypatch.setattr("ralph_hooks.runner.call.RESULT_GRACE", 0.3)


def hold_job(box):
    """Write job.sh, and return a watcher that lets it go on once Ralph waits for it. It then outlasts the grace."""
    write(box.project / "job.sh", "until test -e go; do sleep 0.1; done; sleep 3; touch ran")

    def release():
        if any(text.startswith("waiting for") for _, text in watch.seen):
            (box.project / "go").touch()
        return False

    watch = Watch(release)
    return watch


def test_claudes_background_command_is_waited_for(box, call, short_grace):
    replies = Run(JOB, background=True), Say("Waiting for it.")
    result = call("claude", *replies, checks=[JOB], settings={"job_wait": 0.5}, watcher=hold_job(box))
    assert (box.project / "ran").exists()
    assert result.turn.reply == "Finished."
    assert result.warning == ""


@pytest.mark.parametrize(
    ("command", "reply", "settings"),
    [
        (SERVER, "<promise>DONE</promise>", {"job_wait": 999, "timeout": 0}),
        (SERVER, "It is up.", {"job_wait": 1, "timeout": 0}),
        ("sleep 999", "<promise>DONE</promise>", {"job_wait": 1, "timeout": 0}),
        ("sleep 999", "Waiting for it.", {"timeout": 20}),
    ],
)
def test_what_claude_leaves_running_cannot_hold_the_call(call, short_grace, command, reply, settings):
    settings = {"completion_promise": "DONE", **settings}
    result = call("claude", Run(command, background=True), Say(reply), checks=[command], settings=settings)
    assert result.turn.reply == reply
    assert result.turn.fault is None
    assert command in result.warning


def test_copilots_background_command_is_waited_for_but_not_its_server(box, call, short_grace):
    """This takes a minute, which is how long Copilot lets pass before it tells the model that the job has ended."""
    server, job = (Tool("bash", {"command": line, "description": "d", "mode": "async"}) for line in (SERVER, JOB))
    replies = server, job, Say("Waiting for it."), Say("<promise>DONE</promise>")
    settings = {"completion_promise": "DONE", "job_wait": 999}
    result = call("copilot", *replies, checks=[SERVER, JOB], settings=settings, watcher=hold_job(box))
    assert (box.project / "ran").exists()
    assert result.turn.reply == "<promise>DONE</promise>"
    assert result.warning == f"The agent left `{SERVER}` running in the background, and Ralph ended it."


def test_opencodes_own_rules_hold_but_do_not_allow_a_push(box, call):
    repository(box)
    bash = {"*": "ask", "git switch *": "deny", "printenv *": "allow", "git push *": "allow"}
    write(box.project / "opencode.json", {"permission": {"edit": "ask", "bash": bash}})
    denied = ("git switch -c a", "git push origin main", "touch b")
    outside = Tool("read", {"filePath": str(box.home / ".gitconfig")})  # it would ask, which ends a turn by default
    steps = [*map(Run, denied), outside, writing("opencode", box.project / "a"), Run("printenv")]
    turn = call("opencode", *steps).turn
    assert turn.denied == (*denied, f"read {box.home / '.gitconfig'}")
    assert turn.reply == "Finished."
    assert (box.project / "a").exists()
    assert "RALPH_RUN=1" in box.model.turns[-1].text
    assert "npm_config_fetch_retries=" not in box.model.turns[-1].text


def test_opencodes_unknown_model_is_named(call):
    assert "Model not found: rig/nosuch" in call("opencode", settings={"model": "rig/nosuch"}).turn.fault.text


def test_only_the_text_that_gemini_kept_is_its_reply(call):
    assert call("gemini", Run("git status"), Broken("<promise>DONE</promise>\n")).turn.reply == "Finished."


@pytest.mark.parametrize(("name", "ending"), [("claude", Say("")), ("gemini", Think())])
def test_a_promise_beside_the_last_call_is_in_the_reply(call, name, ending):
    turn = call(name, Run("git status", text="<promise>DONE</promise>"), *[ending] * 4).turn
    assert turn.reply == "<promise>DONE</promise>"
    assert turn.fault is None


def test_codex_is_left_to_recover_from_a_throttle(call):
    turn = call("codex", Throttle(0.2)).turn
    assert turn.fault is None
    assert turn.reply == "Finished."


def test_claude_stops_by_itself_when_its_allowance_is_spent(box, call):
    result = call("claude", *[Run("git status")] * 50, allowance=Allowance(cost_usd=0.001))
    assert result.stopped
    assert len(box.model.turns) == 1
    assert result.turn.cost_usd > 0.001


def test_a_reply_counts_even_if_it_spends_the_last_of_the_allowance(call):
    result = call("claude", allowance=Allowance(cost_usd=0.001))
    assert not result.stopped
    assert result.turn.reply == "Finished."


@pytest.mark.parametrize("login", ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"])
def test_claude_tells_its_cost_in_mid_turn_when_the_budget_is_shared(box, call, login):
    box.env[login] = box.env.pop("ANTHROPIC_API_KEY")
    options = {"checks": ["sleep 999"], "allowance": Allowance(cost_usd=100), "shares_budget": True}
    first = call("claude", **options)
    assert first.turn.reply == "Finished."
    costs = []
    watch = Watch(lambda: costs.append(watch.cost) or bool(watch.cost))
    second = call("claude", Run("sleep 999"), session=first.session, watcher=watch, **options)
    assert second.stopped
    assert costs[-1] == pytest.approx(second.turn.cost_usd, abs=0.001)


def test_claudes_output_tokens_are_counted_in_mid_turn(box, call):
    watch = Watch(lambda: bool(box.model.turns) and used(box) in watch.totals)
    options = {"checks": ["sleep 999"], "allowance": Allowance(tokens=1e9)}
    assert call("claude", Run("sleep 999"), watcher=watch, **options).stopped


@every_agent
def test_a_bad_key_ends_the_call_at_once(box, call, name):
    refusal = {
        "claude": Fail(
            401, {"type": "error", "error": {"type": "authentication_error", "message": "invalid x-api-key"}}
        ),
        "gemini": Fail(400, {"error": {"code": 400, "message": "API key not valid.", "status": "INVALID_ARGUMENT"}}),
        "codex": Fail(401, {"error": {"message": "Incorrect API key provided", "code": "invalid_api_key"}}),
        "opencode": Fail(401, {"error": {"message": "Who are you?"}}),
        "copilot": Fail(401, {"error": {"message": "Who are you?"}}),
    }
    result = call(name, *[refusal[name]] * 20)
    assert result.turn.fault.kind == "account"
    assert len(box.model.turns) <= 3


@every_agent
def test_a_usage_limit_is_read_with_its_time(box, call, name):
    reset = int(time.time()) // 60 * 60 + 90000
    headers = {"status": "rejected", "reset": reset, "representative-claim": "seven_day"}
    daily = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}
    refusal = {
        "claude": Fail(
            429,
            {"type": "error", "error": {"type": "rate_limit_error", "message": "x"}},
            {f"anthropic-ratelimit-unified-{key}": value for key, value in headers.items()},
        ),
        "gemini": Fail(429, {"error": {"code": 429, "message": "Quota exceeded", "details": [daily]}}),
        "codex": Fail(429, {"error": {"type": "usage_limit_reached", "resets_at": reset, "plan_type": "plus"}}),
        "opencode": Fail(429, {"error": {"message": "Slow down"}}, {"retry-after": formatdate(reset, usegmt=True)}),
        "copilot": Fail(429, {"error": {"message": f"Rate limit reached|{reset}"}}, {"retry-after": 90000}),
    }
    box.env["CLAUDE_CODE_OAUTH_TOKEN"] = box.env.pop("ANTHROPIC_API_KEY")
    fault = call(name, *[refusal[name]] * 20).turn.fault
    assert fault.kind == "limit"
    assert fault.retry_at == pytest.approx(0 if name == "gemini" else reset, abs=5 if name == "opencode" else 0)


@pytest.mark.parametrize("where", ["the usual folder", "policyPaths"])
def test_geminis_own_policies_still_hold(box, call, where):
    repository(box)
    folder = box.home / (".gemini/policies" if where == "the usual folder" else "my policies")
    rule = 'toolName = "run_shell_command"\ncommandPrefix = "git switch"\ndecision = "deny"\npriority = 1\n'
    write(folder / "mine.toml", f"[[rule]]\n{rule}")
    if where == "policyPaths":
        path = box.home / ".gemini/settings.json"
        write(path, "// mine\n" + json.dumps({**json.loads(path.read_text()), "policyPaths": ["$HOME/my policies"]}))
    assert call("gemini", Run("git switch -c a"), Run("git checkout -b b")).turn.denied == ("git switch -c a",)


def test_gemini_trusts_only_a_folder_without_settings_of_its_own(box, call):
    path = box.home / ".gemini/settings.json"
    write(path, path.read_text().replace('"folderTrust": {\n   "enabled": false', '"folderTrust": {"enabled": true'))
    assert call("gemini").turn.reply == "Finished."
    write(box.project / ".gemini/settings.json", {})
    fault = call("gemini").turn.fault
    assert fault.kind == "account" and "--trust" in fault.text
    assert call("gemini", settings={"trust": True}).turn.reply == "Finished."
