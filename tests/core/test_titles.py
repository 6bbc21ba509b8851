import pytest

from ralph_hooks.core import titles
from ralph_hooks.core.model import Loop, PlanState


@pytest.mark.parametrize(
    ("task", "title"),
    [
        ("make the tests pass", "make the tests pass"),
        ("# Add CSV export\n\nUsers want it.\n- one\n- two", "Add CSV export"),
        ("Fix the parser. It drops the last line.\n\nMore.", "Fix the parser"),
        ("Support units, e.g. km and v1.2 files. Then stop.", "Support units, e.g. km and v1.2 files"),
        ("## Task\n\n**Speed up `load`:**\n1. Measure", "Speed up `load`"),
        ("---\nname: x\n---\n<!-- a template -->\n```\ncode\n```\nPort it to C#", "Port it to C#"),
        (
            "Make the importer accept files that have a\nbyte order mark. Thanks",
            "Make the importer accept files that have a byte order mark",
        ),
        ("修复解析器。它丢了最后一行。", "修复解析器。"),
        ("word " * 30, "word " * 13 + "word…"),
        ("x" * 100, "x" * 71 + "…"),
        ("???", "???"),
        ("", ""),
    ],
)
def test_a_task_s_title_is_its_first_heading_or_sentence(task, title):
    assert titles.of_task(task) == title


def test_a_worker_s_title_is_its_task_in_the_plan():
    assert titles.of_loop(Loop(task="Work through it", parent="run", plan=PlanState(focus="Parser"))) == "Parser"


@pytest.mark.parametrize(
    ("reply", "subject"),
    [
        ("Fixed.", ""),
        ("Done! <promise>DONE</promise>", ""),
        ("Fixed the bug. All 12 tests pass.", ""),
        ("I have successfully completed the task.", ""),
        ("<blocked>Which region should I use</blocked>", ""),
        ("Round totals half up. <promise>DONE</promise>", "Round totals half up"),
        ("Perfect! I've added a --csv flag to export.\n\nTests pass.", "Added a --csv flag to export"),
        (
            "The tests now pass.\n\n## Summary\n\nHere's what I did:\n- **Escaped** quotes in `dump`",
            "Escaped quotes in `dump`",
        ),
        (
            "Let me look at the parser.\n```py\nx = parse the thing\n```\nslugify now keeps digits.",
            "slugify now keeps digits",
        ),
        ("---RALPH_STATUS---\nRECOMMENDATION: go on with the rest\n---END_RALPH_STATUS---", ""),
    ],
)
def test_a_reply_s_title_says_what_was_changed(reply, subject):
    assert titles.of_reply(reply) == subject


def test_a_summary_keeps_only_what_is_said_to_a_reader():
    reply = "Added tax.\r\n\r\n<promise>DONE</promise>\n\nRALPH_STATUS:\n  EXIT_SIGNAL: true\n\nBye."
    assert titles.summary(reply) == "Added tax.\n\nBye."
