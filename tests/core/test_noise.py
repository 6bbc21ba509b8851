"""A seeded simulation of noisy measures, through the real gate."""

import random

import pytest

from tests.core import world
from tests.core.world import World

TRIALS = 200


def share_kept(direction, true_value, best_later=100, spikes=0.0, trials=TRIALS):
    """Each trial has its own baseline of 100, and then one attempt. The noise has a deviation of 5%."""
    rng = random.Random(1)

    def noisy(value):
        return lambda: value * rng.gauss(1, 0.05) * (3 if rng.random() < spikes else 1)

    kept = 0
    for _ in range(trials):
        loop = world.begun(world.new(**{direction: "m"}), World().measuring(noisy(100)))
        project = World().measuring(noisy(true_value), best=noisy(best_later))
        kept += world.after(loop._replace(tree="base"), "Tried.", project).metric.gains
    return kept / trials


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_noise_alone_is_kept_less_than_once_in_twenty(direction):
    assert share_kept(direction, 100) < 1 / 20


@pytest.mark.parametrize(("direction", "value"), [("minimize", 75), ("minimize", 80), ("maximize", 125)])
def test_a_gain_of_a_quarter_is_kept_nineteen_times_in_twenty(direction, value):
    assert share_kept(direction, value) >= 19 / 20


def test_a_machine_that_has_become_faster_is_no_gain():
    # Only the last step stands in the way, which noise passes once in 40, so it takes more trials to show.
    assert share_kept("minimize", 70, best_later=70, trials=400) < 1 / 20


def test_a_rare_slow_run_does_not_hide_a_gain():
    assert share_kept("minimize", 75, spikes=0.02, trials=60) >= 19 / 20
