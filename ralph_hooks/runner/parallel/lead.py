"""The lead's own loop and its ledger, which are stored together and shown as they change."""

from __future__ import annotations

from collections.abc import Callable

from ralph_hooks import engine
from ralph_hooks.core import lifecycle, parallel, planning
from ralph_hooks.core.evidence import Verdict
from ralph_hooks.core.model import Event, Loop
from ralph_hooks.core.step import Step
from ralph_hooks.engine import known_plan, work
from ralph_hooks.engine.branch import Branch
from ralph_hooks.runner.parallel import delivery
from ralph_hooks.runner.parallel.ledger import Ledger
from ralph_hooks.runner.parallel.repository import INTEGRATION, Repository
from ralph_hooks.runner.reporting import Reporter
from ralph_hooks.store import Store


def _unchanged(run: Loop) -> Loop:
    return run


class Lead:
    def __init__(
        self, store: Store, run: Loop, interrupted: Callable[[], bool], reporter: Reporter, branch: Branch | None
    ) -> None:
        self.store = store
        self.run = run
        self.interrupted = interrupted
        self.reporter = reporter
        self.branch = branch
        self.repository = Repository.of(store.home, run)
        self.ledger = Ledger(store, self.repository, run)

    def save(self, change: Callable[[Loop], Loop] = _unchanged, *events: Event) -> None:
        """Store the run and its ledger in one transaction."""

        def changed(run: Loop) -> Step:
            run = lifecycle.take_steering(change(run))
            plan = planning.positioned(run.plan, self.ledger.plan.tasks)._replace(current=None)
            return Step(run._replace(plan=plan), events)

        with self.store.transaction():
            step = engine.update(self.store, self.run.id, changed)
            self.ledger.save()
        self.run = step.loop
        self.reporter.tell(self.run, step.events)

    def refresh(self) -> Loop:
        """Read the run again, since a person may have cancelled it or dropped a task."""
        if self.interrupted():
            engine.stop(self.store, self.run.id, "cancelled", "Interrupted")
        self.run = self.store.find(self.run.id) or self.run._replace(state="cancelled")
        self.ledger.plan = known_plan.without(self.ledger.plan, self.run.plan.dropped)
        self.reporter.refresh(self.run)
        return self.run

    def record_tip(self, verdict: Verdict, change: Callable[[Loop], Loop] = _unchanged, *events: Event) -> None:
        def with_checks(run: Loop) -> Loop:
            run = lifecycle.with_flaky(change(run), verdict.flaky_tests())
            if not run.settings.branch and self.ledger.tip != self.ledger.start:
                run = run._replace(branch=self.repository.branch(INTEGRATION))  # until it is delivered
            return parallel.with_tip_checks(run, verdict)

        self.save(with_checks, *events)
        self.publish()

    def publish(self) -> None:
        self.ledger.publish()
        if self.branch:  # which nobody else is using, so it need not wait for the end
            delivery.fast_forward(self.ledger, self.run, self.branch)
        work.UNPUBLISHED.write(self.store, self.run.id, "")
        self.reporter.status(self.store, self.run)
