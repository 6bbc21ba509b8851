"""A pull request's title and body. They are for a reviewer, who has neither Ralph nor this machine."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_hooks.core import finishing, messages, titles
from ralph_hooks.core.model import Change, Loop
from ralph_hooks.core.text import code_span, one_line, plural, shorten
from ralph_hooks.reports import labels
from ralph_hooks.reports.digest import PROOF_HEADING, Digest, Size, gather
from ralph_hooks.reports.status import rollback_since_verdict
from ralph_hooks.store import Store
from ralph_hooks.views.report import markdown, markup
from ralph_hooks.workspace import commits
from ralph_hooks.workspace.git import Git, split
from ralph_hooks.workspace.redaction import Redactor

# Texts are cut only after they are redacted, since half a secret would not be recognised.
_SIZE = Size(rows=1, items=100, opened=0, diff=0, output=1_000_000, total=0)
_LONGEST_TEXT = 4000
_BEGIN = "<!-- Ralph rewrites the text from here -->"
_END = "<!-- to here. -->"


class Description(NamedTuple):
    title: str
    body: str
    is_draft: bool


def describe(store: Store, loops: Sequence[Loop]) -> Description:
    """Describe the loops of one branch, newest first."""
    workers = [worker for loop in loops for worker in store.workers(loop.id)]  # each had a folder of its own
    redactor = Redactor([*loops, *workers], os.environ)
    is_pushed = _test_for_pushed_changes(loops[0])
    digests = [gather(store, loop, _SIZE, is_listed=is_pushed) for loop in loops]
    newest = digests[0]
    writers = [_Writer(digest, redactor, bool(rollback_since_verdict(store, digest.loop))) for digest in digests]
    blocks = writers[0].blocks()
    for writer in writers[1:]:
        blocks += ["---", "# Earlier on this branch", *writer.blocks()]
    is_done = newest.loop.state == "done" and not newest.to_do and not writers[0].was_rolled_back
    return Description(_inert(_title(digests, redactor)), markup.document(blocks), is_draft=not is_done)


def _test_for_pushed_changes(loop: Loop) -> Callable[[Change], bool]:
    """Return a test for the changes that a reviewer gets. A plan that git does not track is not among them."""
    git = Git(Path(loop.user_folder))
    held = set(split(git("ls-tree", "-r", "-z", "--name-only", f"refs/heads/{loop.branch}", ok=(0, 128))))
    return lambda change: change.status == "D" or change.path in held


def placed_in(old_body: str, body: str) -> str:
    """Put our body in the place of our last one, and keep what people have written round it."""
    # Our own text may quote a mark, so the outermost ones count.
    before, found, rest = old_body.partition(_BEGIN)
    after = rest.rpartition(_END)[2] if _END in rest else rest
    if before.strip() and not found:
        before += "\n\n"
    return f"{before}{_BEGIN}\n\n{body}\n{_END}{after}"


def _title(digests: Sequence[Digest], redactor: Redactor) -> str:
    """A plan's finished tasks say more than its prompt, which is the same every night."""
    newest = digests[0]
    if not newest.done:
        return titles.of_task(redactor.clean(newest.loop.task))
    first = titles.of_task(redactor.clean(newest.done[0].title))
    others = max(newest.loop.plan.done, len(newest.done)) - 1
    return f"{first}, and {plural(others, 'more task')}" if others else first


def _inert(title: str) -> str:
    """Keep a forge from acting on a title. It takes no escapes, and a squash makes it a commit's subject."""
    return re.sub(r"(?<![\w`])@(?=\w)", "@\N{WORD JOINER}", commits.without_closing(title))


class _Writer:
    """Writes about one loop."""

    def __init__(self, digest: Digest, redactor: Redactor, was_rolled_back: bool) -> None:
        self.digest = digest
        self.was_rolled_back = was_rolled_back
        self.loop = digest.loop
        self.clean = redactor.clean

    def blocks(self) -> list[str]:
        blocks = [
            self._verdict(),
            *markup.section("The reviewing agent", self._review()),
            *markup.section("Changed tests, and other things to look at", self._remarks()),
            *markup.section(PROOF_HEADING, markup.bullets(code_span(self.clean(name)) for name in self.digest.proof)),
            *markup.section("Parked", self._parked()),
            *markup.section("What was asked", [self._quoted(self.loop.task), *self._tasks()]),
            *markup.section("What changed", self._changes()),
            *markup.section("Checks, as they last ran", self._checks()),
        ]
        if max(len(self.digest.files), len(self.digest.done), len(self.digest.to_do)) == _SIZE.items:
            blocks.append(f"A list stops after {_SIZE.items} entries.")
        return blocks

    def _verdict(self) -> str:
        loop = self.loop
        # The cause without the advice, which is for the person who ran the loop.
        why = "The loop is still at work" if loop.active else loop.ending.cause
        text = f"**{labels.verdict(loop).text}:** {markup.sentence(self.clean(why))}."
        sentences = [text, *messages.task_grades(loop)]
        if self.was_rolled_back:
            sentences.append("**The files have been rolled back since, so this may not hold for the branch.**")
        return " ".join(sentences)

    def _review(self) -> list[str]:
        review = "\n".join(messages.review(self.loop))
        return [markup.fenced(shorten(self.clean(review), _LONGEST_TEXT))] if review else []

    def _remarks(self) -> list[str]:
        remarks = "\n".join([finishing.remarks(self.loop), *self.loop.plan.unread]).strip()
        return [self._quoted(remarks)] if remarks else []

    def _parked(self) -> list[str]:
        names = {task.id: task.label for task in self.digest.to_do}
        parked = self.loop.plan.parked.items()
        return markup.bullets(f"{self._line(names.get(name, name))}: {self._line(why)}" for name, why in parked)

    def _tasks(self) -> list[str]:
        items = []
        for task in self.digest.done + self.digest.to_do:
            box = "[x]" if task.done else "[ ]"
            grade = self.loop.plan.grades.get(task.id)
            remark = f" ({labels.grade(grade).text.lower()})" if grade and task.done else ""
            items.append(f"{box} {self._line(task.label)}{remark}")
        return markup.bullets(items)

    def _changes(self) -> list[str]:
        blocks = []
        if self.digest.summary:
            blocks += ["In the agent's own words:", self._quoted(self.digest.summary)]
        if self.digest.files:
            blocks += [f"{self.digest.files_total}:", *markdown.file_list(self.digest.files)]
        return blocks

    def _checks(self) -> list[str]:
        """Their output is left out, since it may hold anything."""
        return markup.bullets(
            f"{code_span(one_line(self.clean(check.command), 300))} {labels.check(check).text}"
            for check in self.digest.checks
        )

    def _line(self, text: str) -> str:
        return markup.sentence(one_line(self.clean(text), 600))

    def _quoted(self, text: str) -> str:
        text = shorten(titles.summary(self.clean(text)), _LONGEST_TEXT)
        return markup.quoted(text)
