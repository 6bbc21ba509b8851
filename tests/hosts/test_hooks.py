"""The hook commands as shipped, on the oldest Python that they support and with no packages."""

import os
import shutil
import subprocess
import sys

import pytest

from ralph_hooks import engine
from ralph_hooks.hosts import gemini_transcript
from ralph_hooks.system import home
from tests.rig.box import CACHE, ROOT, copy_checkout
from tests.rig.scripted import DONE, FakeHost, put

OLDEST = CACHE / "python3.9"
START = "/ralph:loop Fix é <it> --completion-promise DONE"
TURN = {"gemini": "AfterAgent", "claude": "Stop"}
PROMPT = {"gemini": "BeforeAgent", "claude": "UserPromptSubmit"}


@pytest.fixture(params=["gemini", "claude"])
def host(request, project):
    return FakeHost(request.param, project, python=OLDEST)


@pytest.fixture
def claude(project):
    return FakeHost("claude", project, python=OLDEST)


def goes_on(output):
    return output.get("decision") in ("deny", "block")


def refusal(output):
    assert output.get("decision") == "deny" or output.get("continue") is False
    return output.get("reason") or output["stopReason"]


def test_the_whole_hook_path_imports_on_python_39_alone():
    packages = ("core", "system", "store", "workspace", "plans", "engine", "hosts")
    names = [f"ralph_hooks.{p}.{file.stem}" for p in packages for file in (ROOT / "ralph_hooks" / p).glob("[!_]*.py")]
    names.remove("ralph_hooks.system.processes_windows")
    code = f"import sys; sys.path.insert(0, {str(ROOT)!r}); import {', '.join(names)}; print(sys.version_info[:2])"
    assert subprocess.check_output([OLDEST, "-ISB", "-c", code], text=True) == "(3, 9)\n"


def test_a_loop_with_a_plan_checks_and_commits(host, project, store):
    put(project, {"plan.md": "- [ ] A\n", "check.sh": "test -f a"})
    subprocess.run("git init -q && git add . && git commit -qm x", shell=True, check=True)
    assert (
        "--strict --commit"
        in host.type('/ralph:loop --plan plan.md --verify "sh check.sh" --strict --commit --progress')["systemMessage"]
    )
    put(project, {"plan.md": "- [x] A\n", "check.sh": "true"})
    assert "pass only with the changes to check.sh" in host.reply("Did it.")["reason"]
    put(project, {"a": ""})
    assert "Nothing broke: " in host.reply("Now really.")["systemMessage"]
    assert store.loops()[0].tokens == 200


def test_an_idle_hook_starts_no_python(host, project):
    put(project, {"spy": "#!/bin/sh\necho '{\"started\": true}'\n"})
    (project / "spy").chmod(0o755)
    host.env["RALPH_PYTHON"] = str(project / "spy")
    assert (host.type("An ordinary prompt about ralph"), host.reply("Fine.")) == ({}, {})
    assert host.type("/ralph:status") == {"started": True}


@pytest.mark.parametrize("blocked", [0, 1, 2])
def test_the_launcher_finds_a_loop_in_every_state_folder(host, monkeypatch, tmp_path, ralph, blocked):
    for environment in (host.env, os.environ):
        environment.pop("RALPH_HOME")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    host.env["TMPDIR"] = str(tmp_path)
    for folder in home.candidates()[:blocked]:
        put(folder.parent, {folder.name: "a file is in the way"})
    host.type(START)
    assert goes_on(host.reply("More."))
    assert (home.candidates()[blocked] / "ralph.db").exists()
    assert ralph("cancel").returncode == 0
    assert "cancelled" in host.reply("More.")["systemMessage"]


def test_another_prompt_supersedes_the_loop(host, store):
    host.type(START)
    assert "superseded" in host.type("What time is it?")["systemMessage"]
    assert (host.reply("Noon."), store.loops()[0].state) == ({}, "superseded")


def test_conversations_in_one_folder_keep_apart(host, project, store):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other_process:
        other = FakeHost(host.host, project, pid=other_process.pid)
        host.type(START)
        assert (other.type("Hello"), other.reply(DONE)) == ({}, {})
        assert "has no loop" in refusal(other.type("/ralph:cancel"))
        other.type("/ralph:loop Another --completion-promise DONE")
        assert host.reply("More.")["reason"].startswith("Fix é <it>\n")
        assert "done" in other.reply(DONE)["systemMessage"]
        assert [loop.state for loop in store.loops()] == ["done", "running"]


def test_a_loop_whose_host_has_died_is_paused(project, store):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        FakeHost("claude", project, pid=process.pid).type(START)
    assert store.loops()[0].state == "paused"


def test_a_cancel_wins_between_the_decision_and_the_retry(project, store):
    host = FakeHost("gemini", project)
    host.type(START)
    retry = host.reply("More.")["reason"]
    assert host.type(retry) == {}
    engine.cancel(store, store.loops()[0].id)
    assert "cancelled" in refusal(host.type(retry))


def test_commands_answer_without_the_model_and_leave_the_loop_alone(host, store):
    assert "There is no task" in refusal(host.type("/ralph:loop"))
    assert "--max-tokens" in refusal(host.type(f"{START} --max-cost 1"))
    assert "over" in refusal(host.type("/ralph:loop " + "x" * 100_001))
    assert store.loops() == []
    host.type(START)
    assert "--verify CMD" in refusal(host.type("/ralph:help"))
    assert "running, iteration 1 of 5" in refusal(host.type("/ralph:status"))
    assert "cancelled" in refusal(host.type("/ralph:cancel"))
    assert "only a loop's id" in refusal(host.type("/ralph:resume with more care"))
    assert "--max-iterations 9" in host.type("/ralph:resume --max-iterations 9")["systemMessage"]
    assert "iteration 2 of 9" in host.reply("More.")["reason"]


def test_a_token_budget_counts_sub_agents_and_each_message_once(host, store):
    host.type(f"{START} --max-tokens 1000")
    usage = {"input_tokens": 100, "cache_read_input_tokens": 300}
    line = {"id": "m", "type": "gemini", "tokens": {"total": 400}, "message": {"id": "m", "usage": usage}}
    main, folder = host.transcript, host.transcript.with_suffix("") / ("subagents" if host.host == "claude" else "")
    folder.mkdir(parents=True)
    host.transcript = folder / "agent.jsonl"
    host.record(line, line)
    host.transcript = main
    assert goes_on(host.reply("More."))
    assert store.loops()[0].tokens == 500
    assert "exhausted" in host.reply("More.", tokens=500)["systemMessage"]


def test_a_hook_that_is_killed_during_a_check_has_counted_its_tokens(host, project, store):
    host.type(f"{START} --verify 'test ! -e slow || kill -9 $PPID'")
    put(project, {"slow": ""})
    with pytest.raises(AssertionError):
        host.reply("More.")
    assert (store.loops()[0].tokens, store.loops()[0].finished) == (100, 0)


def test_no_answer_pauses_and_uses_no_iteration(host, store):
    host.type(START)
    host.reply(f"Soon: {DONE}")
    host.record({"type": "user", "content": "again"})
    output = host.send(TURN[host.host], prompt_response=f"Earlier.\n{DONE}")
    assert (goes_on(output), store.loops()[0].state, store.loops()[0].finished) == (False, "paused", 1)


def test_the_transcript_is_read_past_bad_lines(host):
    host.type(START)
    message = {"id": "m", "content": [{"type": "text", "text": DONE}]}
    good = {"type": "gemini", "content": DONE} if host.host == "gemini" else {"type": "assistant", "message": message}
    host.record({"type": "user"}, good, "{cut", "[1]", "\0", {"$set": {}}, "x" * 200_000)
    assert "done after 1" in host.send(TURN[host.host])["systemMessage"]


def test_without_a_transcript_gemini_falls_back_on_this_iterations_part_of_the_event(project):
    host, said = FakeHost("gemini", project), f"Done.\n{DONE}"
    host.type(f"{START} --verify 'test -f ok'")
    assert goes_on(host.send("AfterAgent", prompt_response=said))
    put(project, {"ok": ""})
    assert goes_on(host.send("AfterAgent", prompt_response=(said := f"{said}\nStill working.")))
    assert "done" in host.send("AfterAgent", prompt_response=f"{said}\n{DONE} NE</promise >")["systemMessage"]


@pytest.mark.parametrize("streamed", [f"{DONE}\nBut no.", f"```\n{DONE}", f"{DONE} is what I will say"])
def test_the_fallback_makes_up_no_claim(streamed):
    assert gemini_transcript.last_streamed_line(streamed) != DONE


def test_notices_and_wake_ups_are_not_the_user(claude, store):
    claude.type(START)
    claude.reply("More.", session_crons=[{"prompt": "Check the build"}])
    for text, fields in (("<task-notification>x", {}), ("Check the build", {}), ("Hi", {"source": "system"})):
        assert claude.type(text, **fields) == {}
    assert store.loops()[0].state == "running"


def test_a_hook_under_ralph_run_does_nothing(host):
    host.env["RALPH_RUN"] = "1"
    assert host.type(START) == {}


def assert_harmless(done, cause):
    assert done.returncode in (0, 1)
    said = (done.stdout + done.stderr).strip()
    assert cause in said
    assert "\n" not in said
    assert not any(word in said for word in ('"decision"', '"continue"'))


def test_no_python(host):
    host.type(START)
    host.env["RALPH_PYTHON"] = "no-such-python"
    assert_harmless(host.raw(TURN[host.host], "{}"), "Python was not found")
    assert_harmless(host.raw(PROMPT[host.host], host.payload("", prompt=START)), "Python was not found")
    assert host.reply("More.") == {}


@pytest.mark.parametrize("missing", ["hooks/launch.sh", "hooks/hook.py", "ralph_hooks/engine"])
def test_a_missing_file(host, project, missing):
    root = copy_checkout(project.parent / "Zoë's copy")
    broken = FakeHost(host.host, project, root)
    (shutil.rmtree if (root / missing).is_dir() else type(root).unlink)(root / missing)
    assert_harmless(broken.raw(PROMPT[host.host], broken.payload("", prompt=START)), missing.rpartition("/")[2])


@pytest.mark.parametrize("payload", ["", "{not json", "[]"])
def test_bad_input_stops_the_loop_and_says_so(host, store, payload):
    host.type(START)
    assert_harmless(host.raw(TURN[host.host], payload), "not a JSON object")
    assert (store.loops()[0].state, host.reply("More.")) == ("failed", {})


def test_an_unwritable_store(host, project):
    put(project, {"file": ""})
    host.env["RALPH_HOME"] = str(project / "file/state")
    assert_harmless(host.raw(PROMPT[host.host], host.payload("", prompt=START)), "Set RALPH_HOME")


def test_a_corrupt_store_is_set_aside(host, tmp_path):
    host.type(START)
    (tmp_path / "state/ralph.db").write_bytes(b"garbage" * 999)
    assert_harmless(host.raw(TURN[host.host], host.payload("")), "corrupt")
    assert next(tmp_path.glob("state/ralph.db.corrupt-*[0-9]")).read_bytes() == b"garbage" * 999
    assert host.reply("More.") == {}
    assert "started" in host.type(START)["systemMessage"]


def test_a_bug_of_ours_goes_to_the_log(project, tmp_path, store):
    root = copy_checkout(tmp_path / "copy")
    with (root / "ralph_hooks/core/signals.py").open("a") as file:
        file.write("read = None\n")
    broken = FakeHost("gemini", project, root, sys.executable)
    broken.type(START)
    assert_harmless(broken.raw("AfterAgent", broken.payload("", prompt_response="More.")), "errors.log")
    assert "Traceback" in (tmp_path / "state/errors.log").read_text()
    assert store.loops()[0].state == "failed"
