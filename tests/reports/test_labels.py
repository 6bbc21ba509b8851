from typing import get_args

import pytest

from ralph_hooks.core.model import Loop, State
from ralph_hooks.reports import labels


@pytest.mark.parametrize("state", get_args(State))
@pytest.mark.parametrize(
    ("proof", "shown"), [("proved", "Proved"), ("unbroken", "Nothing broke"), ("claimed", "Only claimed")]
)
def test_only_a_done_loop_has_a_grade_and_only_proof_looks_good(state, proof, shown):
    expected = shown if state == "done" else "Unfinished"
    label = labels.verdict(Loop(state=state, proof=proof))
    assert label.text == expected
    assert (label.tone == "good") == (expected == "Proved")


@pytest.mark.parametrize(
    ("count", "shown"),
    [(0, "0"), (999, "999"), (1000, "1k"), (12_440, "12.4k"), (999_499, "999k"), (999_500, "1M"), (2e12, "2,000G")],
)
def test_amounts_are_short(count, shown):
    assert labels.amount(count) == shown


def test_an_unknown_cost_is_not_a_cost_of_nothing():
    assert [labels.money(cost) for cost in (None, 0, 0.001, 1234.5)] == ["–", "$0.00", "<$0.01", "$1,234.50"]


def test_changed_lines_that_look_like_a_header_are_kept():
    diff = "diff --git a/x b/x\nindex 1..2\n--- a/x\n+++ b/x\n@@ -1 +1,2 @@\n--- old\n+++ new\n+\x1b[2J\n same\n"
    assert labels.diff_runs(diff) == [
        ("file", "x"),
        ("hunk", "@@ -1 +1,2 @@"),
        ("removed", "--- old"),
        ("added", "+++ new\n+\\x1b[2J"),
        ("same", " same"),
    ]
