"""The parsers under generated input. How their time grows is measured by tests/stress/scaling.py."""

import json
import math
import shlex
import subprocess
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ralph_hooks.core import config, grammar, numbers, rcfile, review_turn, signals, text
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.review_state import Review
from ralph_hooks.hosts import gemini_transcript, hook, transcripts
from tests.core import world
from tests.rig.scripted import DONE, FakeHost
from tests.stress import parser_tokens


def made_of(words):
    return st.lists(st.sampled_from(words) | st.text(max_size=3), max_size=30).map("".join)


@given(made_of(parser_tokens.ARGUMENTS))
def test_arguments_are_refused_or_give_a_task_that_was_typed(typed):
    with suppress(UsageError):
        task = grammar.parse(typed).task
        assert task in typed or task in typed.replace('\\"', '"')


@given(made_of([word for word in parser_tokens.ARGUMENTS if not set(word) & set('"“”\\')]), st.integers(0, 99))
def test_nothing_in_a_quoted_task_is_an_option(task, count):
    task = "".join(char for char in task if char not in '"“”„\\')
    found = grammar.parse(f'--strict "{task}." --max-iterations {count}')
    assert (found.task, found.options) == (f"{task}.", {"strict": True, "max_iterations": count})


@given(made_of(parser_tokens.NUMBERS), st.sampled_from(["", "ns", "B"]))
@example("1e308 GiB", "B")
def test_output_gives_a_finite_number_or_none(output, unit):
    with suppress(numbers.NoNumber):
        assert math.isfinite(numbers.in_unit(numbers.read(output), unit))


@given(
    made_of(parser_tokens.NUMBERS),
    st.floats(-1e300, 1e300),
    st.sampled_from(["{!r}", "{:,.2f}", "{:+.3e}", "{:.0f}"]),
    st.sampled_from(["", "%", " errors.", "ms\r\n", ")\nAll done\n"]),
)
def test_the_number_printed_last_is_read_whatever_came_before(before, value, style, after):
    written = style.format(value)
    assert numbers.read(f"{before}\nresult: {written}{after}").value == float(written.replace(",", ""))


def test_a_huge_paste_is_refused_before_it_is_parsed():
    with pytest.raises(UsageError, match="Put it in a file"):
        grammar.parse("word " * 300_000)


@given(made_of(parser_tokens.REPLIES))
def test_a_signal_needs_its_words_in_the_reply(reply):
    said, bare = signals.read(reply, "DONE"), "".join(reply.split())
    assert not said.promised or DONE in bare
    assert not said.exit_signal or "EXIT_SIGNAL" in bare
    assert not said.blocked or "<blocked>" in bare or "BLOCKED" in bare.upper()
    assert not (said.blocked and (said.promised or said.exit_signal))


@given(made_of(parser_tokens.REPLIES))
def test_no_promise_counts_inside_a_fence_or_a_quotation(reply):
    reply += f"\n{DONE}"
    assert not signals.read(f"{'`' * 200}\n{reply}\n{'`' * 200}", "DONE").promised
    assert not signals.read("\n".join(f"> {line}" for line in reply.split("\n")), "DONE").promised


@given(made_of(parser_tokens.VERDICTS))
def test_a_verdict_needs_its_tag_and_a_rejection_needs_a_finding_that_can_be_shown(reply):
    loop = world.reviewed(world.after(world.new(review=True), DONE), reply).loop
    assert loop.state != "done" or "<verdict>accept</verdict>" in "".join(reply.split())
    for review in loop.reviewing.reviews:
        assert review.findings or review.verdict == "accepted"
        assert all(finding and text.one_line(finding, 1000) == finding for finding in review.findings)


@given(made_of(parser_tokens.VERDICTS))
def test_no_verdict_counts_inside_a_fence_or_a_quotation(reply):
    reply += f"\n{world.ACCEPT}"
    assert not review_turn.read(f"{'`' * 200}\n{reply}\n{'`' * 200}", Review()).verdict
    assert not review_turn.read("\n".join(f"> {line}" for line in reply.split("\n")), Review()).verdict


@given(made_of(parser_tokens.RCFILE) | st.binary().map(text.decode), st.booleans())
def test_a_ralphrc_is_refused_or_gives_settings_that_can_be_stored(content, runner):
    with suppress(UsageError):
        values = config.resolve({}, {"A": "1"}, content, runner).settings.values
        assert json.loads(json.dumps(values)) == values


@given(st.lists(st.text(), max_size=4))
def test_values_that_are_quoted_for_a_shell_come_back_whole(values):
    entries, warnings = rcfile.parse("".join(f"K{n}={shlex.quote(value)}\n" for n, value in enumerate(values)), {})
    assert ([entry.value for entry in entries.values()], warnings) == (values, [])


@pytest.mark.posix
@given(st.lists(st.sampled_from(["a", " ", "'", '"', "\\", "\\\n", "$B.", "${B}", "${C:-c}", "#", "="]), max_size=8))
def test_a_value_that_is_taken_is_the_one_that_a_shell_would_give(words):
    content = f"B=b\nA={''.join(words)}\n"
    entries, warnings = rcfile.parse(content, {})
    if not warnings:
        shell = subprocess.run(["sh", "-c", f'{content}\nprintf %s "$A"'], capture_output=True, text=True)
        assert entries["A"].value == shell.stdout


def test_lines_after_a_quote_that_never_closes_are_read_one_by_one():
    entries, warnings = rcfile.parse("A=“open\nB=2\nC=cut\\\nD=4", {})
    assert ({key: entry.value for key, entry in entries.items()}, len(warnings)) == ({"B": "2", "D": "4"}, 2)


def test_variables_cannot_swell_a_small_file_without_bound():
    entries, warnings = rcfile.parse(f"A={'a' * 9000}\n" + "".join(f"B{n}=$A.\n" for n in range(1000)), {})
    assert warnings and sum(len(entry.value) for entry in entries.values()) < 2_100_000


KEYS = st.sampled_from(["type", "id", "message", "content", "text", "usage", "tokens", "total", "input_tokens"])
VALUES = st.recursive(
    st.sampled_from(
        [None, True, -1, 7, 10**30, 1e999, "", "user", "assistant", "gemini", "error", "tool_use", "\udc80"]
    ),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
MESSAGES = st.fixed_dictionaries({}, optional=dict.fromkeys(["id", "content", "usage", "type"], VALUES))
RECORDS = st.fixed_dictionaries(
    {"type": st.sampled_from(["assistant", "gemini", "user", "error", "tool_use"])},
    optional={"message": MESSAGES | VALUES, **dict.fromkeys(["content", "tokens", "timestamp", "toolCalls"], VALUES)},
)
LINES = st.lists((RECORDS | VALUES).map(lambda value: json.dumps(value).encode()) | st.binary(max_size=20), max_size=6)


@pytest.mark.parametrize("name", ["gemini", "claude"])
def test_no_transcript_crashes_a_hook_or_passes_for_a_claim(name, project, monkeypatch):
    host = FakeHost(name, project)
    for variable, value in {**host.env, "PATH": ""}.items():  # without git, a turn takes no time
        monkeypatch.setenv(variable, value)

    @given(LINES)
    @example([b'{"type": "tool_use", "message": {"content": 7}}', b"[" * 100_000])
    def check(lines):
        host.transcript.write_bytes(b"")
        hook.respond(name, "prompt", host.payload("", prompt="/ralph:loop it --completion-promise DONE").encode())
        host.transcript.write_bytes(b"".join(line + b"\n" for line in lines))
        said = hook.respond(name, "turn", host.payload("", prompt_response="Working.").encode())["systemMessage"]
        assert "Ralph: iteration 2" in said or "got no answer" in said

    check()


def test_a_transcript_gives_the_same_tokens_wherever_the_host_has_got_to(tmp_path):
    @given(st.lists(st.integers(1, 99), max_size=6), st.lists(st.floats(0, 1), max_size=5))
    def check(counts, cuts):
        whole = "".join(json.dumps({"id": f"m{n}", "n": count}) + "\n" for n, count in enumerate(counts) for _ in "12")
        tokens, cursors = 0, {}
        for cut in (*sorted(cuts), 1):
            (file := tmp_path / "transcript").write_text(whole[: round(cut * len(whole))])
            more, cursors = transcripts.count_tokens([file], cursors, b"", lambda one: (one["id"], one["n"]), True)
            tokens += more
        assert tokens == sum(counts)

    check()


@given(made_of(parser_tokens.REPLIES))
def test_the_last_streamed_line_is_one_line_of_the_stream(streamed):
    line = gemini_transcript.last_streamed_line(streamed)
    assert line == "(code)" or (line in streamed and "\n" not in line)
