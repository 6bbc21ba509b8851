"""Starting and resuming a loop: take the folder, snapshot it, and see where the checks stand."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from ralph_hooks.core import lifecycle, messages, planning, rules
from ralph_hooks.core.errors import StoreError, UsageError
from ralph_hooks.core.evidence import Evidence, Ticks, proves_done
from ralph_hooks.core.model import RUNNER, Check, Event, Iteration, Loop, Turn
from ralph_hooks.core.rules import Step
from ralph_hooks.core.signals import Signals
from ralph_hooks.core.text import listed, one_line
from ralph_hooks.engine import discipline, guarding, history, plan_review, trust
from ralph_hooks.engine.checkout import Checkout, end_survivors, neighbours, recover, require_alone
from ralph_hooks.engine.control import Owner, stop, update
from ralph_hooks.engine.new_loop import Draft
from ralph_hooks.engine.turn import fingerprint
from ralph_hooks.store import Store
from ralph_hooks.system.crashes import describe
from ralph_hooks.workspace import clean, commits
from ralph_hooks.workspace.checks import CANNOT_START, Interrupted
from ralph_hooks.workspace.git import GitMissing
from ralph_hooks.workspace.scan import TooManyFiles

_MOST_ARTEFACTS = 2000


def start(store: Store, draft: Draft, owner: Owner, ask: trust.Ask | None = None) -> Step:
    loop, checkout = draft.loop, Checkout(store, draft.loop)
    trust.require(store, checkout.project, draft.approvals, loop.settings.trust, ask)
    for last in store.loops(checkout.project, 1):
        if last.state == "paused" and last.driver == RUNNER:
            end_survivors(store, last)
    recover(store, checkout.project)
    for name in () if loop.parent else ("parallel", "commit", "backup"):
        if getattr(loop.settings, name):
            commits.require_ready(checkout.project, f"--{name}", clean=name != "backup")
    history.apply_retention(store, checkout.project)
    with store.transaction():
        loop = store.save(_taken(store, loop, owner))
        if draft.plan:
            plan_review.remember(store, loop.id, draft.plan)
    checkout = Checkout(store, loop, owner.should_stop)
    checkout.events += [Event("warning", notice) for notice in draft.config.notices]
    try:
        return _open(checkout)
    except UsageError:
        store.delete(loop.id)  # a mistake starts no loop
        raise


def resume(store: Store, loop: Loop, changes: Mapping[str, Any], owner: Owner, ask: trust.Ask | None = None) -> Step:
    def revived(now: Loop) -> Step:
        if now.active and now.owner != owner.name:
            raise UsageError(f"Loop {now.id} is still {now.state}. Run `ralph cancel {now.id}` first to move it here.")
        if now.parent and owner.name != (store.find(now.parent) or now).owner:
            raise UsageError(f"Loop {now.id} is part of a parallel run. Resume that with `ralph resume {now.parent}`.")
        if now.settings.parallel and owner.driver != RUNNER:
            raise UsageError(f"Loop {now.id} is a parallel run. Resume it in a terminal with `ralph resume`.")
        loop = _taken(store, lifecycle.resumed(now._replace(driver=owner.driver), changes, time.time()), owner)
        return Step(loop, rules.breaker_events(now.breaker, loop.breaker))

    checkout = Checkout(store, loop)
    if not checkout.project.is_dir():
        raise UsageError(f"The folder {checkout.project} has been moved or deleted. Put it back, or start a new loop.")
    if loop.settings.commit and loop.settled and not (loop.parent or loop.settings.parallel):
        theirs = (
            checkout.snapshots.differences(loop.tree, checkout.take()).keys() & commits.pending(checkout.project)[0]
        )
        if theirs:
            raise UsageError(
                f"--commit would take your changes to {listed(sorted(theirs))}. Commit or stash them first."
            )
    amended = None
    if loop.settled and (found := plan_review.as_it_is_now(store, loop)):
        amended, checks = plan_review.with_amended_checks(*found)
        trust.require(store, checkout.project, trust.plan_checks(checks), bool(changes.get("trust")), ask)
    with store.transaction():
        loop = update(store, loop.id, revived).loop
        if amended:
            plan_review.remember(store, loop.id, amended)
    end_survivors(store, loop)
    recover(store, checkout.project, patience=60)
    return _open(Checkout(store, loop, owner.should_stop))


def _taken(store: Store, loop: Loop, owner: Owner) -> Loop:
    """Runs inside the transaction that makes the loop active, so that two loops cannot both take a folder."""
    if loop.settings.max_cost and not owner.reports_cost:
        raise UsageError(
            "--max-cost cannot be kept, because this agent reports no cost to Ralph. Use --max-tokens instead"
            + (", and lift the cost budget with --max-cost 0." if loop.epoch else ".")
        )
    if loop.settings.max_tokens and not owner.reports_tokens:
        raise UsageError(
            "--max-tokens cannot be kept, because --agent-cmd reports no tokens. "
            "Use --max-time or --max-iterations instead, with --max-tokens 0."
        )
    if option := discipline.rewriting_option(loop):
        require_alone(store, loop, option)
    for other in neighbours(store, loop):
        if option := discipline.rewriting_option(other):
            raise UsageError(
                f"Loop {other.id} needs this folder to itself for {option}. "
                f"Wait for it, or run `ralph cancel {other.id}`."
            )
    return loop._replace(driver=owner.driver, owner=owner.name, process=owner.process)


def _open(checkout: Checkout) -> Step:
    try:
        return _survey(checkout)
    except Interrupted:
        return Step(stop(checkout.store, checkout.loop.id, "cancelled", "Interrupted during a check"))
    except (UsageError, StoreError) as error:
        if not checkout.loop.epoch or isinstance(error, StoreError):
            raise
        return Step(stop(checkout.store, checkout.loop.id, "failed", str(error)))
    except Exception as error:
        return Step(stop(checkout.store, checkout.loop.id, "failed", describe(error)))


def _first_snapshot(checkout: Checkout) -> str:
    try:
        protect = checkout.loop.settings.protect  # the guard can only see what snapshots hold, ignored or not
        protected = [path for path in clean.matching(checkout.project, protect) if path[-1] != "/"] if protect else []
        return checkout.snapshots.take(protected, afresh=True)
    except (GitMissing, TooManyFiles) as error:
        if checkout.loop.base:
            raise
        if option := discipline.rewriting_option(checkout.loop):
            raise UsageError(f"{option} needs snapshots. {error}") from None
        checkout.tell("warning", f"Every file is unprotected: no snapshots, test guard or stall detection. {error}")
        return ""


def _survey(checkout: Checkout) -> Step:
    store, loop, settings = checkout.store, checkout.loop, checkout.loop.settings
    first = not store.iterations(loop.id, 0, 1)
    found = _first_snapshot(checkout) if first or loop.base else ""
    checkout.warn_of_unprotected()
    if not loop.base:
        checkout.keep(0, found)  # before the checks, which may rewrite files too
        checkout.loop = loop = update(store, loop.id, lambda now: now._replace(base=found, tree=found)).loop
    elif found != loop.tree:
        checkout.save(found, f"when resumed after iteration {loop.finished}")
    guard_base = guarding.rebased(checkout, found)
    if first and not loop.parent:
        guarding.warn_at_start(checkout)
    review = plan_review.PlanReview(checkout) if settings.plan and (first or not settings.parallel) else None
    if review:
        review.follow()
        checkout.events += [Event("task", note) for note in review.notes]

    checks = checkout.shell.run_all(settings.verify)
    for check in checks if first and not loop.parent else ():  # in a worker, that may be the fault to mend
        _require_started(check)
    # An iteration that was cut short may have left ticks behind.
    judged = review.judge(checks, Signals()) if review else None
    tree = checkout.take() if checks or review else found
    if tree != found:
        checkout.snapshots.keep(loop.id, f"start-{loop.epoch}", tree)
    discipline.note_existing_litter(checkout)
    if first:
        created = [path for path, status in checkout.snapshots.differences(found, tree).items() if status == "A"]
        passed = bool(checks) and all(check.passed for check in checks)
        loop = loop._replace(artefacts=tuple(created[:_MOST_ARTEFACTS]), passed_before=passed)
    mark = fingerprint(checkout, loop, tree)

    def opened(now: Loop) -> Step:
        now = lifecycle.add_time(now, time.time())._replace(
            tree=tree,
            checks=checks,
            settled=False,
            guard_base=guard_base,
            green=tuple(dict.fromkeys([*now.green, *(check.command for check in checks if check.passed)])),
            artefacts=loop.artefacts,
            passed_before=loop.passed_before,
        )
        if first:
            record = Iteration(ended=now.updated, before=now.base, after=now.base, checks=checks, checked=bool(checks))
            store.add_iteration(now.id, record, mark)
            now = now._replace(booked=(now.seconds, 0, 0))
        if review and judged:
            review.record()
            now = _planned(now._replace(plan=planning.renamed(now.plan, review.renamed)), judged, first, checkout)
        begun = Event("resume" if now.epoch else "start", messages.started(now))
        return Step(lifecycle.awake(now, now.updated), (begun, *checkout.events))

    return update(store, loop.id, opened)


def _planned(loop: Loop, judged: Ticks, first: bool, checkout: Checkout) -> Loop:
    evidence = Evidence(Turn(), Signals(), loop.updated, loop.checks, ticks=judged)
    loop = planning.advance(loop, evidence, checkout.events)
    # Only at the very start, when no test can have changed, is a finished plan done without an iteration.
    if first and proves_done(loop, evidence):
        return rules.finish(loop, evidence)
    return planning.stuck(loop, judged.tasks) or loop


def _require_started(check: Check) -> None:
    if check.code in CANNOT_START:
        raise UsageError(
            f"The check `{one_line(check.command)}` cannot be started: {one_line(check.output[-300:], 300)} "
            f"(exit code {check.code}). Mend the command, or install what it needs."
        )
