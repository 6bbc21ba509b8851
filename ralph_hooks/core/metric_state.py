"""What a loop with --minimize or --maximize remembers about its number. `gates/metric.py` has the rules."""

from __future__ import annotations

from ralph_hooks.core import noise
from ralph_hooks.core.named_tuple import NamedTuple


class Attempt(NamedTuple):
    """One iteration's try at a better number."""

    iteration: int = 0
    value: float | None = None  # None: it was not measured, or gave no number
    best_before: float = 0
    kept: bool = False
    why: str = ""  # it was kept or not, as a clause
    idea: str = ""  # the agent's one line about it
    snapshot: str = ""  # the name of the one that has its files, if they were reverted


class Metric(NamedTuple):
    baseline: float = 0
    line: str = ""  # of output, that the baseline came from
    unit: str = ""  # the baseline's, in which every value is given
    values: tuple[float, ...] = (0,)  # the runs on the best files; only one if the number does not vary
    tree: str = ""  # the snapshot of the best files
    checks_pass: bool = False  # on the best files
    gains: int = 0
    attempts: tuple[Attempt, ...] = ()  # the latest
    remarks: tuple[str, ...] = ()  # sentences on what the gains hold that no check can judge
    set_aside: str = ""  # the name of the snapshot with the attempt that the loop's ending cut short
    other_output: str = ""  # what the baseline printed before its last line

    @property
    def best(self) -> float:
        return noise.median(self.values)

    @property
    def is_noisy(self) -> bool:
        return len(self.values) > 1


class Measurement(NamedTuple):
    """What the gate found."""

    standing: Metric  # before the attempt
    attempt: Attempt | None = None  # None at a start or a resume
    values: tuple[float, ...] = ()  # the attempt's runs
    remarks: tuple[str, ...] = ()
    obstacle: str = ""  # why the value to beat is no longer known

    @property
    def is_gain(self) -> bool:
        return self.attempt is not None and self.attempt.kept

    @property
    def outcome(self) -> Metric:
        """The standing once the attempt is kept or reverted."""
        if not self.is_gain:
            return self.standing
        return self.standing._replace(values=self.values, gains=self.standing.gains + 1, remarks=self.remarks)
