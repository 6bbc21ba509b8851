"""Finding everything else that prevents a start, once one thing has. In CI, each new attempt costs minutes.

A start that succeeds pays nothing for this. Each question is put to the same code that a start would ask.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ralph_hooks import engine
from ralph_hooks.cli.options import Typed
from ralph_hooks.core import breaker
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.model import RUNNER, Loop
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.text import one_line
from ralph_hooks.engine import new_loop, starting, trust
from ralph_hooks.publishing import pull_request
from ralph_hooks.runner import agents, branch_run, reviewer, run
from ralph_hooks.store import Store
from ralph_hooks.system import cmd_exe, process
from ralph_hooks.workspace import commits, confinement
from ralph_hooks.workspace.git import top_level


def with_the_rest(first: RalphError, store: Store, project: Path, task: str, typed: Typed) -> RalphError:
    """Return an error that names every obstacle, and has the first one's exit code."""
    search = _Search(store, project.resolve(), task, typed.values)
    search.run()
    messages = list(dict.fromkeys(str(error) for error in (first, *typed.mistakes, *search.found)))
    if len(messages) == 1:
        return first
    items = ["- " + message.replace("\n", "\n  ") for message in messages]
    return type(first)("\n".join([f"{len(items)} things prevent a start:", *items]))


class _Search:
    def __init__(self, store: Store, project: Path, task: str, flags: dict[str, Any]) -> None:
        self.store = store
        self.project = project
        self.task = task
        self.flags = flags
        self.settings = Settings(flags)  # until the project's own are known
        self.approvals: list[str] = []
        self.found: list[RalphError] = []

    def run(self) -> None:
        self._read_project()
        settings = self.settings
        is_approved = settings.trust or not trust.unapproved(self.store, self.project, self.approvals)
        if settings.confine:
            with self._noted():
                confinement.Sandbox(settings, self.project).require_usable()
        if is_approved:  # asking an agent for its version runs a command that the project may have named
            with self._noted():
                reviewer.choose(settings, self.project)
                agent = agents.choose(settings, root=self.project)
                owner = engine.Owner(RUNNER, "", "", agent.reports_cost, reports_tokens=agent.reports_tokens)
                starting.require_budgets_can_be_kept(Loop(settings=settings), owner)
        else:
            with self._noted():
                trust.require(self.store, self.project, self.approvals, trusted=False, ask=None)
        self._check_git()
        with self._noted():
            pull_request.require_ready(self.project, settings)
        with self._noted():
            for last_run in self.store.runs(self.project)[:1]:
                breaker.for_new_run(last_run, settings, time.time())
        self._check_checks()

    @contextmanager
    def _noted(self) -> Iterator[None]:
        try:
            yield
        except RalphError as error:
            self.found.append(error)

    def _read_project(self) -> None:
        with self._noted():
            config = engine.configure(self.project, self.flags, runner=True)
            self.settings = config.settings
            self.approvals = config.needing_approval()
        with self._noted():
            draft = engine.draft(self.project, self.task, {**self.flags, "verify": []}, RUNNER)
            self.approvals += draft.approvals
            run.require_plan_for_parallel(draft.loop.settings)
            branch_run.require_plan_can_come_along(draft.loop)
        if "prompt" in self.flags and "plan" in self.flags:  # a draft stops at whichever it reads first
            with self._noted():
                engine.draft(self.project, "any task", {"plan": self.flags["plan"], "verify": []}, RUNNER)
            with self._noted():
                engine.draft(self.project, "", {"prompt": self.flags["prompt"], "verify": []}, RUNNER)

    def _check_git(self) -> None:
        options = [f"--{name}" for name in ("branch", "parallel", "commit", "backup") if getattr(self.settings, name)]
        if not options:
            return
        with self._noted():
            commits.require_ready(self.project, options[0], clean=options[0] in ("--parallel", "--commit"))
        with self._noted():  # an unclean tree hides a missing name
            commits.require_ready(self.project, options[0], clean=False)
        if self.settings.branch and top_level(self.project):
            with self._noted():
                branch_run.require_usable(self.store, self.project, self.settings.branch)

    def _check_checks(self) -> None:
        with self._noted():
            checks = new_loop.resolve_checks(self.project, self.settings.verify)
            # With no other obstacle, the start got as far as running the checks, and knows better.
            if self.found:
                self.found += [_not_installed(check) for check in checks if _is_missing(check, self.project)]


def _is_missing(check: str, project: Path) -> bool:
    """Ask the shell whether it knows the program of a simple check. The check itself is not run."""
    if os.name == "nt":
        return cmd_exe.lacks_program(check, project, os.environ)
    simple = re.fullmatch(r"([\w./-]+)(?: [^|;&\n]*)?", check)
    if not simple:
        return False
    command = ["/bin/sh", "-c", 'command -v -- "$1"', "sh", simple[1]]
    return bool(process.capture(process.Program(command, project, timeout=10)).code)


def _not_installed(check: str) -> UsageError:
    return UsageError(f"The check `{one_line(check)}` cannot be started, as its program is not found. Install that.")
