"""Finding out what one turn did to the files, having that judged, and making the record of the iteration."""

from __future__ import annotations

import time

from ralph_hooks.core import claims, limits, metric_text, rules, signals
from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.evidence import JudgedTurn, Proof
from ralph_hooks.core.model import Change, Iteration, Loop, Turn
from ralph_hooks.core.review_state import HeldTurn
from ralph_hooks.core.step import Step
from ralph_hooks.core.text import listed, plural, shorten
from ralph_hooks.engine import check_outputs, housekeeping, plan_review, test_record
from ralph_hooks.engine.checkout import Checkout
from ralph_hooks.engine.prove import prove
from ralph_hooks.engine.recovery import recover
from ralph_hooks.store.notes import Note
from ralph_hooks.system.digest import sha1
from ralph_hooks.workspace import layout
from ralph_hooks.workspace.bytecode import forget_bytecode
from ralph_hooks.workspace.guard.withdrawn import withdrawn_tests

_MOST_CHANGES_STORED = 200
_LONGEST_REPLY_STORED = 4000
# What the agent said before it was last sent back, by iteration.
_REPLIES: Note[dict[str, str]] = Note("replies", lambda stored: stored or {})


def fingerprint(checkout: Checkout, loop: Loop, tree: str, has_notes: bool = False) -> str:
    """Give a text that is equal for two snapshots which differ only in notes, the plan and what the checks write.

    That takes a call to git, which a loop with none of these is spared.
    """
    if not loop.base or not (loop.artefacts or loop.settings.plan or has_notes):
        return tree
    fields = checkout.snapshots.reader("diff-tree", "-r", "-z", "--raw", loop.base, tree).split(b"\0")
    noise = {*loop.artefacts, loop.settings.plan}
    entries = []
    for entry, raw_path in zip(fields[::2], fields[1::2]):
        path = raw_path.decode(errors="surrogateescape")
        if path not in noise and not layout.is_notes(path):
            entries.append((entry, raw_path))
    return sha1(repr(entries).encode()).hexdigest()


def _iteration_key(loop: Loop) -> str:
    return f"{loop.epoch} {loop.finished}"


def _replies_so_far(checkout: Checkout, turn: Turn) -> str:
    """Join an iteration's replies. The first describes the work, while the last may only answer a question."""
    loop = checkout.loop
    if not (loop.repairs or loop.sent_back):
        return turn.reply
    earlier = _REPLIES.read(checkout.store, loop.id).get(_iteration_key(loop), "")
    return "\n\n".join(filter(None, [shorten(earlier, _LONGEST_REPLY_STORED), turn.reply]))


class TurnInspection:
    """Finds out what one turn did. `judge` holds no transaction, since checks take their time."""

    def __init__(self, checkout: Checkout, turn: Turn, held: HeldTurn | None) -> None:
        """`held` is given for a turn that has been judged before, up to its review."""
        self.held = held
        self.checkout = checkout
        self.loop = checkout.loop
        self.turn = turn
        self.replies = _replies_so_far(checkout, turn)
        self.plan: plan_review.PlanReview | None = None
        self.tree = ""
        self.changes: list[Change] = []  # since the iteration began
        self.ran_checks = False
        self.fingerprint = ""
        self.artefacts = checkout.loop.artefacts

    def judge(self) -> JudgedTurn:
        checkout = self.checkout
        self._prepare()
        did_work = self._changed_more_than(self.loop.settings.plan, *self._changed_notes())

        proof = self._held_proof(self.held) if self.held else self._proof()
        if self.loop.settings.plan:
            self.plan = plan_review.PlanReview(checkout)
            proof = self.plan.add_to(proof)
        proved = prove(checkout, proof, self.plan, housekeeping.Work(self.replies, self.changes))
        judged = JudgedTurn(self.turn, proved.verdict, time.time())
        if proved.verdict.send_back:
            _REPLIES.write(checkout.store, self.loop.id, {_iteration_key(self.loop): self.replies})
            if not proved.verdict.breakages:
                test_record.keep_runs(checkout.store, self.loop.id, proved.proof)
            return judged
        if proved.verdict.review_request:
            return self._before_review(judged, proved.proof)

        self.ran_checks = proved.ran_checks and bool(self.loop.settings.verify)
        if proved.proof.answers:  # something has run, or has been written
            housekeeping.remove_litter(checkout)
            self._take_snapshot()
        if proved.ran_checks:
            self.artefacts = check_outputs.still_outputs(checkout, proof.tree, self.tree)
        self._finish_iteration()
        novel = not self.loop.base or (did_work and not checkout.store.has_seen(self.loop.id, self.fingerprint))
        novel = novel or self._has_planned()
        return judged._replace(
            tree=self.tree,
            changed=tuple(change.path for change in self.changes),
            novel=novel,
            notes=tuple(self.plan.notes) if self.plan else (),
        )

    def _proof(self) -> Proof:
        loop = self.loop
        store = self.checkout.store
        said = claims.carried_over(loop, self.turn, signals.read(self.turn.reply, loop.settings.completion_promise))
        proof = Proof("turn", self.tree, said, files_changed=self._changed_more_than())
        if not loop.settings.verify and not loop.settings.plan:
            return proof
        # What has been spent is read afresh, since a driver records it as the turn goes.
        has_budget = limits.allows_another_turn(store.find(loop.id) or loop, self.turn, time.time())
        proof = proof._replace(may_send_back=has_budget)
        if loop.turn_role == "send-back":
            return proof._replace(answers=test_record.take_runs(store, loop.id, self.tree))
        return proof

    def _before_review(self, judged: JudgedTurn, proof: Proof) -> JudgedTurn:
        """Keep the runs, and the files as the checks have left them."""
        checkout = self.checkout
        test_record.keep_runs(checkout.store, self.loop.id, proof)
        housekeeping.remove_litter(checkout)
        self._take_snapshot()
        checkout.snapshots.keep(self.loop.id, "before-review", self.tree)
        return judged._replace(tree=self.tree)

    def _held_proof(self, held: HeldTurn) -> Proof:
        """Take up the proof where it was left. The checks run again only if the files have changed since."""
        proof = Proof("turn", self.tree, held.signals, started_over=held.started_over)
        if not held.judged_tree or self.checkout.snapshots.differences(held.left_tree, self.tree):
            return proof
        runs = test_record.take_runs(self.checkout.store, self.loop.id, held.judged_tree)
        return proof._replace(tree=held.judged_tree, answers=runs)

    def _prepare(self) -> None:
        """Get the folder ready to be judged, and snapshot it."""
        checkout = self.checkout
        if not checkout.project.is_dir():
            raise RalphError(f"The folder {checkout.project} has been moved or deleted, so put it back")
        recover(checkout.store, checkout.project, timeout=60)
        housekeeping.remove_litter(checkout)
        self._take_snapshot()
        if housekeeping.restore_steering_files(checkout, self.changes):
            self._take_snapshot()
        checkout.warn_of_unprotected()
        forget_bytecode(checkout.project, [change.path for change in self.changes])

    def _take_snapshot(self) -> None:
        tree = self.checkout.take_in_time()
        if tree != self.tree:
            self.tree = tree
            self.changes = self.checkout.snapshots.changes(self.loop.tree, tree)

    def _changed_more_than(self, *paths: str) -> bool:
        """Whether anything has changed but these and what the checks write. Without snapshots, anything may have."""
        unimportant = {*self.loop.artefacts, *paths}
        return not self.loop.base or any(change.path not in unimportant for change in self.changes)

    def _changed_notes(self) -> list[str]:
        return [change.path for change in self.changes if layout.is_notes(change.path)]

    def _has_planned(self) -> bool:
        """Whether the plan has gained tasks. That is progress, where prose or a new wording in it is not."""
        return self.plan is not None and self.plan.has_gained_tasks

    def _finish_iteration(self) -> None:
        checkout = self.checkout
        loop = self.loop
        if loop.base and (lost := withdrawn_tests(checkout.snapshots, loop.base, loop.tree, self.tree, self.changes)):
            checkout.tell("tests", f"Tests that were written during the loop are gone again: {listed(lost)}.")
        if self.plan:
            for note in self.plan.notes:
                checkout.tell("task", note)
        housekeeping.note_existing_litter(checkout)
        checkout.keep(loop.finished + 1, self.tree)
        self.fingerprint = fingerprint(checkout, loop, self.tree, has_notes=bool(self._changed_notes()))

    def conclude(self, before: Loop, judged: JudgedTurn) -> Step:
        """Decide, and store the iteration. This runs inside the transaction, on the loop as it is now."""
        if self.plan and judged.verdict.ends_iteration:
            before = self.plan.with_new_ids(before)
        elif judged.verdict.review_request:  # a resume would take the agent's wording of a task for a person's
            wordings = self.checkout.loop.reviewing.first_wordings
            before = before._replace(reviewing=before.reviewing._replace(first_wordings=wordings))
        step = rules.decide(before, judged._replace(now=time.time()))
        step = step._replace(events=(*self.checkout.events, *step.events))
        if not step.result:
            return step
        self.checkout.store.add_iteration(before.id, self._iteration(before, step, judged), self.fingerprint)
        if self.ran_checks:
            latest = self.tree if step.loop.task_base == self.tree else ""
            test_record.update(self.checkout.store, before.id, judged.verdict, latest=latest)
        if self.plan:
            self.plan.record()
        return step._replace(
            loop=step.loop._replace(tree=self.tree, artefacts=self.artefacts, settled=not step.loop.active)
        )

    def _iteration(self, before: Loop, step: Step, judged: JudgedTurn) -> Iteration:
        loop = step.loop
        seconds_before, tokens_before, cost_before = before.booked
        stood = judged.verdict.ticks.stood if judged.verdict.ticks else ()
        reply = self.replies
        if self.turn.fault and not reply:
            reply = self.turn.fault.text
        attempt = loop.metric.attempts[-1] if loop.metric else None
        outcome = f"{plural(len(stood), 'task')} done" if step.result == "tasks done" else step.result
        if loop.metric and attempt and attempt.value is not None:
            outcome = metric_text.outcome(loop.metric, attempt)
        return Iteration(
            number=loop.finished,
            ended=loop.updated,
            seconds=loop.seconds - seconds_before,
            tokens=loop.tokens - tokens_before,
            cost_usd=None if loop.cost_usd is None else loop.cost_usd - cost_before,
            before=before.tree,
            after=self.tree,
            changes=tuple(self.changes[:_MOST_CHANGES_STORED]),
            files=len(self.changes),
            added=sum(change.added for change in self.changes),
            removed=sum(change.removed for change in self.changes),
            checks=tuple(check._replace(output="") if check.passed else check for check in judged.verdict.checks),
            checked=self.ran_checks,
            reply=shorten(reply, _LONGEST_REPLY_STORED),
            result=step.result,
            outcome=outcome,
            attempt=attempt,
            task=before.plan.current.label if before.plan.current else "",
            ticked=tuple(task.label for task in stood[:_MOST_CHANGES_STORED]),
        )
