"""What `ralph run` does before it calls the agent, which may be hours after the last turn. A host never waits."""

from __future__ import annotations

from contextlib import suppress

from ralph_hooks.core.errors import RalphError, StoreError, UsageError
from ralph_hooks.core.model import RUNNER, Loop
from ralph_hooks.core.step import Step
from ralph_hooks.core.text import listed
from ralph_hooks.engine import guard, resting, sharing
from ralph_hooks.engine.checkout import Checkout, OutOfTime
from ralph_hooks.engine.control import cut_short, settle, stop, update
from ralph_hooks.store import Store
from ralph_hooks.system.crashes import describe
from ralph_hooks.workspace import commits
from ralph_hooks.workspace.snapshots import Watcher


def begin_wait(store: Store, loop: Loop) -> None:
    """Note what the agent has destroyed so far. Whatever goes during the wait, a person removed."""
    if loop.driver != RUNNER:
        return
    with suppress(RalphError, OSError):
        resting.review(Checkout(store, loop))


def begin_turn(store: Store, loop: Loop) -> Step:
    """Snapshot the folder, and set a person's edits apart from the agent's. The loop ends if that cannot be done."""
    checkout = Checkout(store, loop)
    if loop.role != "plain" or not loop.base or not checkout.project.is_dir():
        return Step(loop)
    try:
        if loop.settings.commit:
            commits.require_unlocked(checkout.project, "--commit")
        return _end_rest(checkout)
    except OutOfTime:
        return Step(settle(store, cut_short(store, loop.id, "Interrupted during a snapshot")))
    except StoreError:
        raise
    except UsageError as error:
        return Step(settle(store, stop(store, loop.id, "blocked", str(error))))
    except Exception as error:
        return Step(settle(store, stop(store, loop.id, "failed", describe(error))))


def _end_rest(checkout: Checkout) -> Step:
    loop = checkout.loop
    now = checkout.take_in_time()
    rest = resting.take_in_edits(checkout, now)
    if rest and rest.lost is not None:
        resting.renew_inventory(checkout, now, rest, Watcher())
    if rest and rest.tree != now:
        loop = _with_edits(checkout, rest.tree, now)

    def go_on(stored: Loop) -> Step:
        if not stored.active or stored.epoch != loop.epoch:
            return Step(stored, is_stale=True)
        resting.end(checkout)
        if stored.turn_role == "review" and rest and rest.tree != now:
            stored = stored._replace(turn_role="work")  # what the reviewer was to be shown is out of date
        return Step(
            stored._replace(tree=loop.tree, guard_base=loop.guard_base, task_base=loop.task_base),
            tuple(checkout.events),
        )

    return update(checkout.store, loop.id, go_on)


def _with_edits(checkout: Checkout, before: str, after: str) -> Loop:
    """Keep a person's edits, and make them part of the files that the iteration began with."""
    loop = checkout.loop
    snapshots = checkout.snapshots
    name = checkout.save(after, f"with your edits, before the agent went on with iteration {loop.finished + 1}")
    if edited := list(snapshots.differences(before, after)):
        checkout.tell("edits", f"{listed(edited)} changed while no agent ran; snapshot {name} has that.")
    loop = loop._replace(tree=snapshots.grafted(loop.tree, before, after))
    snapshots.keep(loop.id, f"start-{name}", loop.tree)
    if not sharing.neighbours(checkout.store, loop):  # or another loop's agent may have changed the tests
        checkout.loop = loop
        loop = guard.with_persons_edits(checkout, before, after, name)
    return loop
