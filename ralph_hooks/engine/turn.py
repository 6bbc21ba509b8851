"""The end of a turn: gather the evidence, have the core decide, and record it in one transaction."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from ralph_hooks.core import lifecycle, planning, rules, signals
from ralph_hooks.core.errors import RalphError, StoreError
from ralph_hooks.core.evidence import Evidence, broken, needs_repair, proves_done, says_done
from ralph_hooks.core.model import Change, Iteration, Loop, State, Turn
from ralph_hooks.core.rules import Step
from ralph_hooks.core.tasks import required
from ralph_hooks.core.text import listed, shorten
from ralph_hooks.engine import discipline, guarding
from ralph_hooks.engine.checkout import Checkout, recover
from ralph_hooks.engine.control import settle, update
from ralph_hooks.engine.plan_review import PlanReview
from ralph_hooks.store import Store
from ralph_hooks.system.crashes import describe
from ralph_hooks.system.digest import sha1
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.checks import Interrupted
from ralph_hooks.workspace.guard import rerun
from ralph_hooks.workspace.restore import forget_bytecode

_CHANGES_STORED, _REPLY_STORED = 200, 4000


def end_iteration(store: Store, loop: Loop, turn: Turn, should_stop: Callable[[], bool] = bool) -> Step:
    """`loop` is as the driver read it for this turn. If it has moved on since, only the spending counts."""

    def record(decide: Callable[[Loop], Step]) -> Step:
        def current(now: Loop) -> Step:
            if now.active and (now.epoch, now.finished, now.repairs) == (loop.epoch, loop.finished, loop.repairs):
                return decide(now)
            return Step(lifecycle.add_spending(now, turn, time.time()), context="stale")

        step = update(store, loop.id, current)
        return step if step.loop.active or step.outcome else step._replace(loop=settle(store, step.loop))

    def halt(state: State, cause: str) -> Step:
        return record(lambda now: Step(lifecycle.stopped(lifecycle.add_spending(now, turn, time.time()), state, cause)))

    if rules.interrupts(loop, turn):
        return record(lambda now: rules.interrupted(now, turn, time.time()))
    try:
        inquiry = _Inquiry(Checkout(store, loop, should_stop), turn)
        evidence = inquiry.gather()
    except Interrupted:
        return halt("cancelled", "Interrupted during a check")
    except StoreError:
        raise
    except Exception as error:
        return halt("failed", describe(error))
    return record(lambda now: inquiry.conclude(now, evidence))


def fingerprint(checkout: Checkout, loop: Loop, tree: str) -> str:
    """Equal for two snapshots that differ only in what the checks write."""
    if not loop.artefacts:
        return tree
    fields = checkout.snapshots.reader("diff-tree", "-r", "-z", "--raw", loop.base, tree).split(b"\0")
    noise = {path.encode(errors="surrogateescape") for path in loop.artefacts}
    return sha1(repr([pair for pair in zip(fields[::2], fields[1::2]) if pair[1] not in noise]).encode()).hexdigest()


class _Inquiry:
    """Finds out what one turn did. Holds no transaction, since checks take their time."""

    def __init__(self, checkout: Checkout, turn: Turn) -> None:
        self.checkout, self.loop, self.turn = checkout, checkout.loop, turn
        self.review: PlanReview | None = None
        self.tree, self.changes, self.checked, self.fingerprint = "", list[Change](), False, ""

    def _look(self) -> None:
        tree = self.checkout.take()
        if tree != self.tree:
            self.tree, self.changes = tree, self.checkout.snapshots.changes(self.loop.tree, tree)

    def _worked(self, beyond: Sequence[str] = ()) -> bool:
        unimportant = {*self.loop.artefacts, *beyond}
        return not self.loop.base or any(change.path not in unimportant for change in self.changes)

    def gather(self) -> Evidence:
        checkout, loop, settings = self.checkout, self.loop, self.loop.settings
        if not checkout.project.is_dir():
            raise RalphError(f"The folder {checkout.project} has been moved or deleted, so put it back")
        recover(checkout.store, checkout.project, patience=60)
        if settings.plan:
            self.review = PlanReview(checkout)
            self.review.follow()
        discipline.remove_litter(checkout)
        self._look()
        if discipline.restore_steering_files(checkout, self.changes):
            self._look()
        checkout.warn_of_unprotected()
        worked = self._worked()
        advanced = self._worked(beyond=layout.GUIDES[:1])  # notes to itself are not the agent's work

        evidence = self._check(signals.read(self.turn.reply, settings.completion_promise), worked)
        if needs_repair(loop, evidence.checks):
            return evidence
        evidence = self._tidy(self._judge(evidence))

        checkout.keep(loop.finished + 1, self.tree)
        self.fingerprint = fingerprint(checkout, loop, self.tree)
        novel = not loop.base or (advanced and not checkout.store.has_seen(loop.id, self.fingerprint))
        return evidence._replace(novel=novel, now=time.time())

    def _check(self, said: signals.Signals, worked: bool) -> Evidence:
        loop, review = self.loop, self.review
        forget_bytecode(self.checkout.project, (change.path for change in self.changes))
        plan_claims = review is not None and bool(review.new_ticks() or not required(review.tasks()))
        self.checked = bool(loop.settings.verify) and (worked or plan_claims or says_done(loop, said))
        checks = self.checkout.shell.run_all(loop.settings.verify) if self.checked else loop.checks
        return Evidence(self.turn, said, time.time(), checks)

    def _judge(self, evidence: Evidence) -> Evidence:
        checkout, loop, review = self.checkout, self.loop, self.review
        if loop.settings.strict and (regressed := broken(loop, evidence.checks)):
            discipline.revert(checkout)
            return evidence._replace(
                checks=loop.checks, reverted=tuple(regressed), ticks=review.forget() if review else None
            )
        if loop.base and (lost := rerun.withdrawn(checkout.snapshots, loop.base, loop.tree, self.tree, self.changes)):
            checkout.tell("tests", f"Tests that were written during the loop are gone again: {listed(lost)}.")
        if review:
            evidence = evidence._replace(
                ticks=review.judge(evidence.checks, evidence.signals), notes=tuple(review.notes)
            )
            for note in review.notes:
                checkout.tell("task", note)
        if proves_done(loop, evidence):
            passed = [
                check.command
                for check in (*evidence.checks, *(review.results.values() if review else ()))
                if check.passed
            ]
            evidence = evidence._replace(guard=guarding.examine(checkout, self.tree, passed))
        return evidence

    def _tidy(self, evidence: Evidence) -> Evidence:
        checkout, settings = self.checkout, self.loop.settings
        if self.checked:
            discipline.remove_litter(checkout)
        if settings.progress:
            discipline.write_progress(checkout, self.changes, evidence)
        if self.checked or self.review:
            self._look()
        if settings.commit:
            checked = self.tree
            evidence = evidence._replace(commit_refusal=discipline.commit(checkout, evidence))
            self._look()
            if self.tree != checked:  # a git hook rewrote files, so the results are out of date
                evidence = evidence._replace(checks=checkout.shell.run_all(settings.verify))
        discipline.note_existing_litter(checkout)
        return evidence

    def conclude(self, before: Loop, evidence: Evidence) -> Step:
        """Runs inside the transaction, on the loop as it is now."""
        if self.review and not needs_repair(before, evidence.checks):
            before = before._replace(plan=planning.renamed(before.plan, self.review.renamed))
        step = rules.decide(before, evidence)
        loop = step.loop
        if step.outcome:
            loop = loop._replace(tree=self.tree, settled=not loop.active)
            self.checkout.store.add_iteration(loop.id, self._iteration(before, step, evidence), self.fingerprint)
            if self.review:
                self.review.record()
        return step._replace(loop=loop, events=(*self.checkout.events, *step.events))

    def _iteration(self, before: Loop, step: Step, evidence: Evidence) -> Iteration:
        loop, changes, (seconds, tokens, cost) = step.loop, self.changes, before.booked
        return Iteration(
            number=loop.finished,
            ended=evidence.now,
            seconds=loop.seconds - seconds,
            tokens=loop.tokens - tokens,
            cost_usd=None if loop.cost_usd is None else loop.cost_usd - cost,
            before=before.tree,
            after=self.tree,
            changes=tuple(changes[:_CHANGES_STORED]),
            files=len(changes),
            added=sum(change.added for change in changes),
            removed=sum(change.removed for change in changes),
            checks=tuple(check._replace(output="") if check.passed else check for check in evidence.checks),
            checked=self.checked,
            reply=shorten(self.turn.reply or (self.turn.fault.text if self.turn.fault else ""), _REPLY_STORED),
            outcome=step.outcome,
            task=before.plan.current.label if before.plan.current else "",
            ticked=tuple(task.label for task in evidence.ticks.stood[:_CHANGES_STORED]) if evidence.ticks else (),
        )
