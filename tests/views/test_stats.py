import json

from tests.views import loops


def test_totals_count_each_loop_once_and_keep_unknown_costs_apart(store, project, ralph):
    loops.add(store, project, "a", state="done", verified=True, finished=2, tokens=100, cost_usd=0.5, seconds=60)
    loops.add(store, project, "b", state="done", finished=1, tokens=10, seconds=90, waited=30)
    loops.parallel(store, project, state="stalled", tokens=5)
    loops.add(store, project.parent / "other", "c", state="failed")

    assert json.loads(ralph("stats", "--json").stdout) == {
        "loops": 3,
        "states": {"done": 2, "stalled": 1},
        "verified": 1,
        "proofs": {"unbroken": 1, "claimed": 1},
        "iterations": 6,
        "tokens": 115,
        "cost_usd": 0.5,
        "loops_with_cost": 1,
        "seconds": 150,
        "waited_seconds": 30,
    }
    shown = ralph("stats", "--all").stdout
    for text in (
        "2 (1 with nothing broken, 1 only claimed)",
        "failed",
        "$0.50 (from the 1 loop with a known cost)",
        "2m30s",
    ):
        assert text in shown


def test_no_loops(ralph):
    assert "No loop has run in" in ralph("stats").stdout
    totals = json.loads(ralph("stats", "--json").stdout)
    assert (totals["loops"], totals["cost_usd"]) == (0, None)
