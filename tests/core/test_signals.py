import json

import pytest

from ralph_hooks.core import prompt, signals
from ralph_hooks.core.model import Loop
from ralph_hooks.core.settings import Settings
from tests.rig.box import ROOT

CASES = json.loads((ROOT / "tests/cases/promises.json").read_text(encoding="utf-8"))["cases"]
MORE = [
    {"reply": 'It said "Fine. <promise>DONE</promise>"', "result": "near miss"},
    {"reply": "~~~\n<promise>DONE</promise>\n~~~", "result": "near miss"},
    {"reply": "````\n```\n<promise>DONE</promise>\n```\n````", "result": "near miss"},
    {"reply": "Like so:\n\n    <promise>DONE</promise>", "result": "near miss"},
    {"reply": "<!--\n<promise>DONE</promise>\n-->", "result": "near miss"},
    {"reply": "Print a tag, e.g. <promise>DONE</promise>", "result": "near miss"},
    {"reply": "~~<promise>DONE</promise>~~", "result": "near miss"},
    {"reply": "```\ncode\n```\n<promise>DONE</promise>", "result": "claim"},
    {"reply": "✅ <promise>DONE</promise> 🎉", "result": "claim"},
    {"reply": "<promise>DONE</promise>\n<blocked>no key</blocked>", "result": "blocked"},
    {"reply": "All tests pass ✅ <promise>DONE</promise>", "result": "claim"},
    {"reply": "Shipped ✔️ **<promise>DONE</promise>**", "result": "claim"},
    {"reply": "Status: <promise>DONE</promise>", "result": "claim"},
    {"reply": "- **Final status:** <promise>DONE</promise>", "result": "claim"},
    {"reply": "The suite is green. **Result**: <promise>DONE</promise>", "result": "claim"},
    {"reply": "Status: <blocked>no key</blocked>", "result": "blocked"},
    {"reply": "Two tests fail ❌ <promise>DONE</promise>", "result": "near miss"},
    {"reply": "When it works I will print 👉 <promise>DONE</promise>", "result": "near miss"},
    {"reply": "Lint ✅ so next I will print <promise>DONE</promise>", "result": "near miss"},
    {"reply": "Example: <promise>DONE</promise>", "result": "near miss"},
    {"reply": "Expected result: <promise>DONE</promise>", "result": "near miss"},
    {"reply": "I cannot yet report this status: <promise>DONE</promise>", "result": "near miss"},
    {"reply": "Status: not <promise>DONE</promise>", "result": "near miss"},
    {"reply": "`Status: <promise>DONE</promise>`", "result": "near miss"},
]


@pytest.mark.parametrize("case", CASES + MORE, ids=lambda case: case["reply"][:40])
def test_case(case):
    said = signals.read(case["reply"], case.get("promise", "DONE"))
    results = {"claim": said.promised, "near miss": said.near_miss, "blocked": said.blocked}
    assert ([name for name in results if results[name]] or ["none"]) == [case["result"]]


def block(body):
    return f"Worked.\n---RALPH_STATUS---\n{body}\n---END_RALPH_STATUS---\n"


@pytest.mark.parametrize(
    ("reply", "exit_signal"),
    [
        (block("STATUS: COMPLETE\nEXIT_SIGNAL: true"), True),
        (f"```\n{block('EXIT_SIGNAL: true')}```", True),
        ("RALPH_STATUS:\n  STATUS: COMPLETE\n  EXIT_SIGNAL: true", True),
        (block("STATUS: COMPLETE\nEXIT_SIGNAL: false"), False),
        (block("STATUS: COMPLETE"), None),
        (block("EXIT_SIGNAL: true\nTESTS_STATUS: FAILING"), None),
        (block("EXIT_SIGNAL: false | true"), None),
        (block("EXIT_SIGNAL: true") + block("EXIT_SIGNAL: false"), False),
        (block("STATUS: IN_PROGRESS") + "EXIT_SIGNAL: true", None),
    ],
)
def test_status_block(reply, exit_signal):
    assert signals.read(reply, "DONE").exit_signal is exit_signal


def test_a_blocked_status_gives_its_recommendation():
    assert signals.read(block("STATUS: BLOCKED\nRECOMMENDATION: Need a key"), "").blocked == "Need a key"


def test_an_echo_of_the_prompt_signals_nothing():
    said = signals.read(prompt.build(Loop(task="Go", settings=Settings({"completion_promise": "DONE"}))), "DONE")
    assert not (said.promised or said.blocked)


@pytest.mark.parametrize(
    ("beside_last_call", "last_message", "is_claim"),
    [
        ("<promise>DONE</promise>", "", True),
        ("<promise>DONE</promise>", "That is all.", True),
        ("<promise>DONE</promise>", "<blocked>The push failed</blocked>", False),
        ("<promise>DONE</promise>", "I take back <promise>DONE</promise>, as a test fails.", False),
        ("<promise>DONE</promise>", block("EXIT_SIGNAL: false"), False),
        ("<blocked>No key</blocked>", "Found it. <promise>DONE</promise>", True),
        ("```sh", "<promise>DONE</promise>", True),
    ],
)
def test_a_claim_beside_the_last_call_counts_unless_the_last_message_has_its_own(
    beside_last_call, last_message, is_claim
):
    reply = signals.final_reply(beside_last_call, last_message)
    assert signals.read(reply, "DONE").promised is is_claim


def test_narration_beside_the_last_call_is_left_out_of_the_reply():
    assert signals.final_reply("Let me look.", "It is fixed.") == "It is fixed."
