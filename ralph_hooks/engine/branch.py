"""Keeping a loop's work on a branch, apart from the user's checkout.

The loop's `project` is then in a worktree, and its `origin` is the user's folder. Ralph makes the branch's commits
itself, from the files as they are. Each goes on top of the last that Ralph made, so one task is one commit even if
the agent has made some of its own. `branch_commits.py` decides when to commit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ralph_hooks.core import check_text, messages
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.model import Event, Loop
from ralph_hooks.core.text import listed
from ralph_hooks.engine import known_plan
from ralph_hooks.engine.checkout import sandbox_of, shell_of
from ralph_hooks.engine.recovery import end_survivors, recover
from ralph_hooks.store import Store
from ralph_hooks.store.notes import Note
from ralph_hooks.store.records import pack, unpack
from ralph_hooks.system.files import locked
from ralph_hooks.system.processes import never_stop
from ralph_hooks.workspace import commits, dependencies, worktrees
from ralph_hooks.workspace.branch_worktree import BranchWorktree
from ralph_hooks.workspace.checks import Shell


class BranchNote(NamedTuple):
    """What Ralph knows of one branch. It outlives the loops that worked there."""

    tip: str = ""  # where Ralph last left the branch
    in_use_by: str = ""  # the loop for which the worktree has the branch; it stays set after a crash
    unfinished: str = ""  # the task or loop whose half-done work is `tip`, which its next commit may replace
    plan_name: str = ""
    plan_seen: str = ""  # the digest of the user's copy of the plan, when it last came along
    ticked: Sequence[str] = ()  # the ids of the plan's finished tasks, at `tip`
    # The files that are nobody's work, with their digests: what came along, and what a set-up or a check wrote.
    made: Mapping[str, str] = {}
    loose: Sequence[str] = ()  # the plan and the progress file, where git does not track them; never committed
    last_gain: str = ""  # the loop and the iteration of the latest kept attempt that has its commit


def _parse_note(stored: dict[str, Any] | None) -> BranchNote:
    return unpack(BranchNote, stored or {})


_NOTE = Note("branch", _parse_note, pack)  # of the user's checkout, one for each branch


class BranchBusy(RalphError):
    pass


class Branch:
    def __init__(self, store: Store, loop: Loop) -> None:
        self.store = store
        self.name = loop.branch
        self.worktree = BranchWorktree(store.home, Path(loop.user_folder), loop.branch)
        self.note = self._stored_note().read(store, self.worktree.checkout)
        self.was_cut_short = False  # the last process that worked here was killed

    def _stored_note(self) -> Note[BranchNote]:
        return _NOTE.of(self.name)

    def remember(self, **changes: Any) -> None:
        self.note = self.note._replace(**changes)
        self._stored_note().write(self.store, self.worktree.checkout, self.note)

    @contextmanager
    def lock(self, timeout: float = 1) -> Iterator[None]:
        """Keep every other Ralph away from the branch."""
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.worktree.folder / "branch.lock", timeout))
            except TimeoutError:
                raise BranchBusy(
                    f"Another Ralph process is working on branch {self.name}. "
                    "Watch it with `ralph monitor`, or end it with `ralph cancel`."
                ) from None
            self.note = self._stored_note().read(self.store, self.worktree.checkout)
            yield

    @contextmanager
    def in_use(self, loop: Loop) -> Iterator[None]:
        """Have the branch checked out in the worktree. The caller holds the lock."""
        worktree = self.worktree
        if not worktree.tip():
            way_back = f"`git branch {self.name} {self.note.tip[:12]}` may bring it back"
            raise UsageError(f"Branch {self.name}, which had the work of loop {loop.id}, is gone. {way_back}.")
        worktree.require_free()
        self._clear_up_after_crash()
        if not self.was_cut_short:
            worktree.take_in_own_commits(self.note.tip)
        # Commits that were made under a run that crashed are the agent's. All others are the user's, and stay.
        if not (self.was_cut_short and worktree.is_attached()):
            self._adopt(worktree.tip())
        self.remember(in_use_by=loop.id)
        try:
            worktree.attach()
            yield
        except UsageError:  # nothing was begun. After any other error, `catch_up` has work to commit
            if not self.was_cut_short:
                self._let_go()
            raise
        self._let_go()

    def _let_go(self) -> None:
        self.worktree.detach()
        self.remember(in_use_by="")

    def _clear_up_after_crash(self) -> None:
        self.was_cut_short = bool(self.note.in_use_by)
        if not self.was_cut_short:
            return
        if crashed := self.store.find(self.note.in_use_by):
            end_survivors(self.store, crashed)
        self.worktree.remove_locks()
        recover(self.store, self.worktree.project)

    def _adopt(self, tip: str) -> None:
        if tip == self.note.tip:
            return
        if not worktrees.contains(self.worktree.checkout, tip, self.note.tip):
            self.note = self.note._replace(plan_seen="", ticked=())  # it was reset, or made anew
        self.remember(tip=tip, unfinished="")

    @contextmanager
    def noting_outputs(self) -> Iterator[None]:
        """Keep the files that are written meanwhile out of the commits, until somebody edits them."""
        before = worktrees.differing(self.worktree.top, "HEAD")
        try:
            yield
        finally:
            self.remember(made={**self.note.made, **worktrees.outputs(self.worktree.top, "HEAD", before)})

    def set_up(self, loop: Loop, should_stop: Callable[[], bool] = never_stop) -> None:
        """Run the set-up command, and add the dependencies that are still missing."""
        if loop.settings.worktree_setup:
            with self.noting_outputs():
                result = shell_of_stopped(loop, should_stop).run(loop.settings.worktree_setup)
            if not result.passed:
                raise UsageError(
                    f"In the worktree of branch {self.name}, the set-up {check_text.failure(result, 1000)}"
                )
        dependencies.provide(self.worktree.origin, self.worktree.project, sandbox=sandbox_of(loop))

    def commit(self, loop: Loop, text: str, about: str = "", is_finished: bool = True) -> list[Event]:
        """Commit all the work that the branch lacks. `about` is the task's id or, without a plan, the loop's."""
        worktree = self.worktree
        note = self.note
        check_outputs = {
            worktree.from_top(path): worktrees.digest_of(worktree.project / path) for path in loop.artefacts
        }
        made = {**note.made, **check_outputs}
        untouched = worktrees.untouched(worktree.top, made)
        secrets = worktrees.stage_work(worktree.top, note.tip, {*untouched, *note.loose})

        replaces_tip = bool(about) and about == note.unfinished and worktree.is_only_here(note.tip)
        has_changes = worktree.git.text("write-tree") != worktree.git.resolve(f"{note.tip}^{{tree}}")
        if has_changes or (replaces_tip and is_finished):
            tip = worktree.commit_staged(text, f"{note.tip}^" if replaces_tip else note.tip)
            note = note._replace(tip=tip, unfinished="" if is_finished else about)
        else:
            worktree.move_to(note.tip)
        self.note = note._replace(made={path: made[path] for path in untouched})
        self.remember(ticked=self.ticked_now(loop))
        return self._warnings(secrets)

    def ticked_now(self, loop: Loop) -> Sequence[str]:
        if not self.store.find(loop.id) or loop.settings.plan != self.note.plan_name:
            return self.note.ticked
        return [task.id for task in known_plan.known_tasks(self.store, loop) if task.done]

    def _warnings(self, secrets: list[str]) -> list[Event]:
        warnings = []
        if secrets:
            warnings.append(Event("warning", messages.secrets_left_out(secrets)))
        if nested := [path for path in worktrees.nested(self.worktree.top, "HEAD") if path not in self.note.made]:
            where = f"{listed(nested)} in {self.worktree.top}"
            warnings.append(
                Event("warning", f"Not on the branch, as a commit cannot carry a nested repository: {where}.")
            )
        return warnings

    def holds_more(self) -> bool:
        """Say if the worktree has a person's commits or files, beyond what Ralph left there."""
        top = self.worktree.top
        differing = set(worktrees.differing(top, self.note.tip))
        own = {*self.note.loose, *worktrees.untouched(top, self.note.made)}
        return self.worktree.git.resolve("HEAD") != self.note.tip or not differing <= own

    def commit_hand_edits(self, loop: Loop) -> None:
        """Commit what a person has changed in the worktree since Ralph left it."""
        self.commit(loop._replace(artefacts=()), commits.message("Changes made in Ralph's worktree between runs"))


def shell_of_stopped(loop: Loop, should_stop: Callable[[], bool] = never_stop) -> Shell:
    """Return a shell for a loop that is not active, and whose own shell would therefore stop at once."""
    return shell_of(loop, should_stop)
