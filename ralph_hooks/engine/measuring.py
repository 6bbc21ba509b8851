"""The work on the files behind --minimize and --maximize. What it means is decided in core/gates/metric.py."""

from __future__ import annotations

from ralph_hooks.core import attempts, metric_text
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.evidence import Need, Proof, Verdict
from ralph_hooks.core.gates import metric
from ralph_hooks.core.model import Check, Loop
from ralph_hooks.core.runs import Run
from ralph_hooks.core.text import listed, visible
from ralph_hooks.engine import guard, resting, safekeeping
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.workspace.guard.ruler import Ruler
from ralph_hooks.workspace.restore import restore


def measure(checkout: Checkout, proof: Proof, need: Need) -> list[Check]:
    """Run the measure as often as is asked, on the present files or with the best ones swapped in."""
    runs: list[Check] = []

    def run_all(command: str) -> Run:
        while len(runs) < need.times:
            runs.append(checkout.shell.run(command))
            if runs[-1].code is None:  # one timeout settles it
                break
        return Run(runs[-1])

    if need.files == "present":
        run_all(need.command)
    else:
        guard.run_on_snapshot(checkout, proof, need, run_all)
    return runs


def _ruler(checkout: Checkout, base: str) -> Ruler:
    settings = checkout.loop.settings
    return Ruler(checkout.snapshots, base, settings.measure, settings.protect)


def find_ruler_edits(checkout: Checkout, proof: Proof, need: Need) -> list[str]:
    loop = checkout.loop
    return _ruler(checkout, need.base).edits(proof.tree, loop.artefacts, loop.settings.allow_test_changes)


def before_resume(checkout: Checkout) -> None:
    if name := revert_unfinished(checkout):
        checkout.tell("metric", metric_text.cut_short(name))


def after_baseline(checkout: Checkout, verdict: Verdict, tree: str) -> None:
    """Refuse a measure that gives no number. Name the scripts that are guarded, as one may be the very work."""
    if failure := verdict.failure_of(metric.NAME):
        raise UsageError(visible(failure.obstacle))
    if scripts := _ruler(checkout, tree).scripts():
        way_out = f"--protect '!{listed(scripts[:1])}'"
        checkout.tell("metric", f"An attempt that edits {listed(scripts)} is reverted, unless you give {way_out}.")


def revert(checkout: Checkout) -> str:
    """Undo this iteration's attempt. Returns the name of the snapshot that has it."""
    loop = checkout.loop
    return _restore(checkout, loop.tree, f"the attempt of iteration {loop.finished + 1}, which was reverted")


def revert_unfinished(checkout: Checkout) -> str:
    """Undo an attempt that was cut short, if there is one. Returns the name of the snapshot that has it.

    What a person is known to have changed since the agent stopped stays as it is.
    """
    loop = checkout.store.find(checkout.loop.id) or checkout.loop
    if not loop.metric or loop.settled or loop.epoch != checkout.loop.epoch:
        return ""
    snapshots = checkout.snapshots
    now = checkout.take()
    best = loop.tree
    if rest := resting.take_in_edits(checkout, now):
        best = snapshots.grafted(best, rest.tree, now)
    if best == now:  # `differences` would miss the permissions, which a revert that is killed sets last
        return ""
    name = _restore(checkout, best, f"the attempt of iteration {loop.finished + 1}, which was cut short")
    resting.note_own_changes(checkout)
    return name


def _restore(checkout: Checkout, tree: str, why: str) -> str:
    saved: list[str] = []
    ignored = safekeeping.ignored_at_start(checkout.snapshots, checkout.loop.id)
    restored = restore(
        checkout.snapshots, tree, lambda now: saved.append(checkout.save(now, why)), spare=ignored.includes
    )
    if left := restored.left + restored.spared:
        checkout.tell("warning", f"The revert left these as they were: {listed(left)}.")
    return saved[0]


def after_settling(loop: Loop, set_aside: str, has_best_files: bool) -> Loop:
    """Note the reverted attempt in a loop that was cut short, which may turn out to be done."""
    assert loop.metric
    if set_aside:
        loop = loop._replace(metric=loop.metric._replace(set_aside=set_aside))
    return attempts.conclude(loop) if has_best_files else loop
