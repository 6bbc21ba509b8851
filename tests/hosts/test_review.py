"""What the hooks do about --review. The real hosts are in tests/real_hosts/test_review.py."""

import json
import subprocess

from tests.core.world import ACCEPT
from tests.rig.scripted import DONE, FakeHost

START = "/ralph:loop Fix it --completion-promise DONE --review"


def started(project, command):
    gemini = FakeHost("gemini", project)
    gemini.type(command)
    gemini.send("BeforeModel")
    gemini.send("AfterAgent")
    return gemini


def before_writing(gemini, **env):
    command = gemini.command("BeforeTool", "write_file")
    event = gemini.payload("BeforeTool", tool_name="write_file")
    done = subprocess.run(command, input=event, env=gemini.env | env, text=True, capture_output=True)
    return json.loads(done.stdout or "{}")


def test_gemini_denies_writing_only_in_the_review_and_after_a_resume_too(project, store):
    gemini = started(project, START)
    assert before_writing(gemini) == {}
    assert gemini.reply(DONE)["hookSpecificOutput"]["clearContext"] is True
    gemini.type("/ralph:cancel")
    gemini.type("/ralph:resume")
    gemini.send("BeforeModel")
    assert gemini.send("AfterAgent")["reason"].startswith("You are the reviewer")
    assert before_writing(gemini)["decision"] == "deny"
    assert "Review: accepted" in gemini.reply(ACCEPT, tokens=42)["systemMessage"]
    assert store.loops()[0].reviewing.tokens == 42


def test_a_loop_without_a_review_starts_no_python_for_a_tool(project):
    gemini = started(project, START.removesuffix(" --review"))
    assert before_writing(gemini, RALPH_PYTHON="missing") == {}


def test_gemini_refuses_another_model(project, store):
    assert "cannot switch" in FakeHost("gemini", project).type(f"{START} --review-model other")["reason"]
    assert not store.loops()


def test_claude_without_the_mod_refuses_a_review(project, store):
    assert "needs a cleared context" in FakeHost("claude", project).type(START)["stopReason"]
    assert not store.loops()
