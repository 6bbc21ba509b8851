"""Starting and resuming a loop: refuse what cannot work, and take the folder. `survey.py` does the rest."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ralph_hooks.core import breaker, resuming
from ralph_hooks.core.commands import typed_in
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.model import RUNNER, Event, Loop
from ralph_hooks.core.prompt import LONGEST_TASK
from ralph_hooks.core.settings import SETTINGS, Settings
from ralph_hooks.core.step import Step
from ralph_hooks.core.tasks import required
from ralph_hooks.core.text import listed
from ralph_hooks.engine import earlier_release, history, known_plan, new_loop, sharing, trust
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.engine.control import Owner, stop, update
from ralph_hooks.engine.new_loop import Draft
from ralph_hooks.engine.recovery import end_survivors, recover
from ralph_hooks.engine.survey import survey
from ralph_hooks.engine.turn import judge_held_turn
from ralph_hooks.store import Store
from ralph_hooks.workspace import commits


def start(store: Store, draft: Draft, owner: Owner, ask: trust.Ask | None = None) -> Step:
    loop = draft.loop
    project = Checkout(store, loop).project
    _require_checks_for_proof(draft)
    if draft.config.sources.get("confine_write") == "flag" and not loop.settings.confine:
        raise UsageError("--confine-write is given, but nothing would be confined. Add --confine.")
    _require_review_for(loop.settings, [name for name, source in draft.config.sources.items() if source == "flag"])
    trust.require(store, project, draft.approvals, loop.settings.trust, ask)
    for last in store.loops(project, 1):
        if last.state == "paused" and last.driver == RUNNER:
            end_survivors(store, last)
    recover(store, project)
    if loop.role != "worker":
        for name in ("parallel", "commit", "backup"):
            if getattr(loop.settings, name):
                commits.require_ready(project, f"--{name}", clean=name != "backup" and not loop.settings.branch)
        history.apply_retention(store, Path(loop.user_folder))

    with store.transaction():
        loop = store.save(_take_folder(store, loop, owner))
        if draft.plan:
            known_plan.save(store, loop.id, draft.plan)
    checkout = Checkout(store, loop, owner.should_stop)
    checkout.events += [Event("warning", notice) for notice in draft.config.notices]
    try:
        return survey(checkout, owner.show)
    except UsageError as error:
        rewritten = _rewritten_since_start(checkout)
        if not rewritten:
            store.delete(loop.id)  # a mistake starts no loop
            raise
        stop(store, loop.id, "failed", str(error))  # it stays, for the sake of its snapshot
        rollback = typed_in(owner.driver, f"rollback 0 --loop {loop.id}")
        raise UsageError(
            f"{error}\nWhile your commands ran, {listed(rewritten)} changed. `{rollback}` undoes that."
        ) from None


def _rewritten_since_start(checkout: Checkout) -> list[str]:
    """List the user's files that have changed since the first snapshot, as by a linter that fixes what it finds."""
    loop = checkout.loop
    if not loop.base or loop.origin:
        return []
    differences = checkout.snapshots.differences(loop.base, checkout.take())
    return [path for path, status in differences.items() if status != "A"]


def resume(
    store: Store,
    loop: Loop,
    changes: Mapping[str, Any],
    owner: Owner,
    ask: trust.Ask | None = None,
    longest_task: int = LONGEST_TASK,
) -> Step:
    def revive(now: Loop) -> Step:
        _require_free_to_resume(store, now, owner)
        now = earlier_release.with_its_tasks(store, now)
        resumed = resuming.resume(now._replace(driver=owner.driver, task=prompt.task, losses=()), changes, time.time())
        return Step(_take_folder(store, resumed, owner), breaker.events(now.breaker, resumed.breaker))

    checkout = Checkout(store, loop)
    project = checkout.project
    require_folder(loop)
    if loop.role != "worker":
        _require_review_for(loop.settings.updated(**changes), changes)
    if "verify" in changes:
        changes = {**changes, "verify": new_loop.resolve_checks(project, changes["verify"])}
    if loop.settings.commit and loop.role == "plain" and not loop.active:
        commits.require_unlocked(project, "--commit")
        if loop.settled and not loop.settings.branch:
            _require_no_edits_to_commit(checkout)
    prompt = new_loop.reread_prompt(loop, longest_task)
    amendment = known_plan.amendment(store, loop) if loop.settled else None
    if amendment:
        trust.require(store, project, trust.plan_checks(amendment.new_checks), bool(changes.get("trust")), ask)

    with store.transaction():
        loop = update(store, loop.id, revive).loop
        if amendment:
            known_plan.save(store, loop.id, amendment.plan)
    end_survivors(store, loop)
    recover(store, project, timeout=60)
    checkout = Checkout(store, loop, owner.should_stop)
    checkout.events += prompt.events
    step = survey(checkout, owner.show)
    if step.loop.active and step.loop.reviewing.held_turn:
        return judge_held_turn(store, step.loop, owner.should_stop).preceded_by(step.events)
    return step


def _require_checks_for_proof(draft: Draft) -> None:
    settings = draft.loop.settings
    if not settings.require_proof or settings.verify or settings.measure or draft.loop.role == "worker":
        return
    tasks = draft.plan.tasks if draft.plan else ()
    parents = {task.parent for task in tasks}
    if not tasks or any(not task.check and task.id not in parents for task in required(tasks)):
        raise UsageError("--require-proof needs a check to prove the work with. Add one, such as --verify auto.")


def require_folder(loop: Loop) -> None:
    if not Path(loop.project).is_dir():
        raise UsageError(f"The folder {loop.project} has been moved or deleted. Put it back, or start a new loop.")


def _require_free_to_resume(store: Store, loop: Loop, owner: Owner) -> None:
    if loop.active and loop.owner != owner.name:
        cancel = typed_in(owner.driver, f"cancel {loop.id}")
        raise UsageError(f"Loop {loop.id} is still {loop.state}. Run `{cancel}` first to move it here.")
    if loop.role == "worker" and owner.name != (store.find(loop.parent) or loop).owner:
        raise UsageError(f"Loop {loop.id} is part of a parallel run. Resume that with `ralph resume {loop.parent}`.")
    if loop.settings.branch and owner.driver != RUNNER:
        raise UsageError(f"Loop {loop.id} works on branch {loop.branch}. Resume it in a terminal with `ralph resume`.")
    if loop.settings.confine and owner.driver != RUNNER:
        raise UsageError(f"Loop {loop.id} is confined, which a host cannot be. Resume it with `ralph resume`.")
    if loop.role == "lead" and owner.driver != RUNNER:
        raise UsageError(f"Loop {loop.id} is a parallel run. Resume it in a terminal with `ralph resume`.")


def _require_no_edits_to_commit(checkout: Checkout) -> None:
    edited = checkout.snapshots.differences(checkout.loop.tree, checkout.take())
    if theirs := edited.keys() & commits.pending(checkout.project).paths:
        raise UsageError(f"--commit would take your changes to {listed(sorted(theirs))}. Commit or stash them first.")


def _require_review_for(settings: Settings, typed: Collection[str]) -> None:
    """Refuse an option that would do nothing. A project's file may name a reviewer for the loops that ask for one."""
    for name in ("review_model", "review_agent", "review_rounds"):
        if name in typed and not settings.review:
            raise UsageError(f"{SETTINGS[name].option} is given, but there would be no review. Add --review.")


def _require_review_can_be_had(loop: Loop, owner: Owner) -> None:
    settings = loop.settings
    if not settings.review:
        return
    if loop.epoch and loop.finished and not loop.base:
        raise UsageError(f"--review needs snapshots, and loop {loop.id} has none.")
    if not owner.clears_context:
        raise UsageError(
            "--review needs a cleared context, and this Claude Code cannot load Ralph's mod, which clears it. "
            "Use `ralph run --review` in a terminal, or give --no-review."
        )
    if settings.review_model and not owner.switches_model:
        raise UsageError("This host cannot switch to a --review-model. Leave that out, or use `ralph run`.")
    if settings.review_agent and owner.driver != RUNNER and loop.epoch:
        raise UsageError(f"Loop {loop.id} has a --review-agent. Resume it in a terminal with `ralph resume`.")


def _take_folder(store: Store, loop: Loop, owner: Owner) -> Loop:
    """Give the loop to its owner. This runs in the transaction that makes it active, so two cannot take one folder."""
    require_budgets_can_be_kept(loop, owner)
    _require_review_can_be_had(loop, owner)
    sharing.require_room(store, loop)
    return loop._replace(driver=owner.driver, owner=owner.name, process=owner.process)


def require_budgets_can_be_kept(loop: Loop, owner: Owner) -> None:
    if loop.settings.max_cost and not owner.reports_cost:
        way_out = "Use --max-tokens instead"
        if loop.epoch:
            way_out += ", and lift the cost budget with --max-cost 0"
        raise UsageError(f"--max-cost cannot be kept, because this agent reports no cost to Ralph. {way_out}.")
    if loop.settings.max_tokens and not owner.reports_tokens:
        raise UsageError(
            "--max-tokens cannot be kept, because --agent-cmd reports no tokens. "
            "Use --max-time or --max-iterations instead, with --max-tokens 0."
        )
