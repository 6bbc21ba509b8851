"""No parser takes quadratic time: eight times the input may take about eight times as long, and not sixty-four."""

import signal
import time
from collections import Counter
from contextlib import suppress

from ralph_hooks import plans
from ralph_hooks.core import config, grammar, review_turn, signals
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.review_state import Review
from ralph_hooks.hosts import gemini_transcript, transcripts
from ralph_hooks.runner import resets
from tests.stress import parser_tokens
from tests.stress.world import Broken, new_world, require

_SIZE, _FACTOR, _WORST = 16_000, 8, 24
_NOISE, _HANG = 0.05, 3  # seconds of processor time, for the larger input


def _transcript(text, file):
    file.write_text(text, errors="replace")
    transcripts.count_tokens([file], {}, b"", lambda record: (str(record.get("id")), 1), exact=True)
    gemini_transcript.last_streamed_line(text)


def _plan(text, file):
    plans.plan.parse.cache_clear()
    plans.read(text.encode(errors="replace"), "plan")


# Each parser, the tokens of its language, and shapes that are known to be hard: a head, repeated parts and a tail.
_PARSERS = {
    "arguments": (
        lambda text, file: grammar.parse(text),
        parser_tokens.ARGUMENTS,
        [
            ("", ["--verify 'a ", "'", " "], "x"),
            ('"', ['"a '], ""),
            ("", ["--strict "], "x --strict"),
            ("--", ["a"], ""),
        ],
    ),
    "replies": (
        lambda text, file: signals.read(text, "DONE"),
        parser_tokens.REPLIES,
        [("", ["<promise>"], ""), ("", ["<blocked>a</blocked> "], ""), ("", ["<promise>DONE</promise>\n", "\n"], "")],
    ),
    "verdicts": (
        lambda text, file: review_turn.read(text, Review()),
        parser_tokens.VERDICTS,
        [
            ("", ["<verdict>"], ""),
            ("<verdict>reject</verdict>\n", ["<finding>"], ""),
            ("", ["<verdict>a</verdict>\n"], ""),
        ],
    ),
    "transcripts": (
        _transcript,
        parser_tokens.TRANSCRIPTS,
        [("", ["["], ""), ('{"id": ', ["1"], "}"), ("", ["{}\n"], "")],
    ),
    ".ralphrc": (
        lambda text, file: config.resolve({}, {}, text, runner=True),
        parser_tokens.RCFILE,
        [
            ("A=1", [" "], "x"),
            ("", ["A=“\n"], ""),
            ("", ["A=\\\n"], "`"),
            ('A="', ["${A:-"], ""),
            ("", ["A=$A$A.\n"], ""),
        ],
    ),
    "plans": (
        _plan,
        parser_tokens.PLANS,
        [("", ["- [ ] a\n"], ""), ("", ["- "], "[ ] a"), ("- [ ] a", [" "], "b"), ("", ["["], "")],
    ),
    "reset times": (
        lambda text, file: resets.reset_time(text, 1.9e9),
        parser_tokens.RESETS,
        [("retry in ", ["1h"], "x"), ("", ["resets "], ""), ("retry in 1.", ["1"], ""), ("resets 4pm (a", ["/a"], "")],
    ),
}


def _hang(*_):
    raise Broken(f"{_SIZE * _FACTOR:,} characters take over {_HANG} s")


def _seconds(parse, shape, size, file):
    head, parts, tail = shape
    text = head + "".join(part * (size // len(parts) // len(part)) for part in parts) + tail
    signal.setitimer(signal.ITIMER_PROF, _HANG)
    began = time.process_time()
    try:
        with suppress(UsageError):
            parse(text, file)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - began


def _ratio(parse, shape, file):
    """0 where even the larger input is too quick to time. A high ratio must show three times, as noise will not."""
    ratios = []
    while len(ratios) < 3 and min(ratios, default=_WORST) >= _WORST / 2:
        large = _seconds(parse, shape, _SIZE * _FACTOR, file)
        ratios.append(large / max(_seconds(parse, shape, _SIZE, file), 1e-6) if large > _NOISE else 0)
    return min(ratios)


def parser_scaling(rng, options):
    signal.signal(signal.SIGPROF, _hang)
    tally, worst = Counter(), 0
    with new_world("") as world:
        for name, (parse, words, known) in _PARSERS.items():

            def some(least, words=words):
                return "".join(rng.choices(words, k=rng.randint(least, 3)))

            made = [(some(0), [some(1) for _ in range(rng.randint(1, 2))], some(0)) for _ in range(150)]
            for shape in (*known, *made):
                world.label = f"{name}, {shape}"
                worst = max(worst, ratio := _ratio(parse, shape, world.folder / "file"))
                require(ratio < _WORST, f"{_FACTOR} times the input takes {ratio:.0f} times as long")
                tally["shapes"] += 1
    return tally + Counter({f"times as long at worst, for {_FACTOR} times the input": round(worst, 1)})
