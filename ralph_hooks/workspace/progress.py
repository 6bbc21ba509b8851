"""The progress file: append-only, for Ralph's record and the agent's own notes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ralph_hooks.core import check_text
from ralph_hooks.core.model import Change, Check
from ralph_hooks.core.text import listed, shorten, visible
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.workspace.layout import PROGRESS_FILE

_HEADER = b"# Progress\n\nRalph adds an entry after each iteration. Append your own notes at the end.\n"
_FILES_NAMED = 20
_REPLY_QUOTED = 800  # characters


def entry(title: str, changes: Sequence[Change], checks: Sequence[Check], reply: str) -> str:
    """Return the text that records one iteration."""
    changed = listed([change.path for change in changes], _FILES_NAMED) or "nothing"
    lines = [f"\n## {title}\n", f"- Changed: {changed}"]
    lines += [f"- Check {check_text.result(check)}" for check in checks]
    if quoted := visible(shorten(reply.strip(), _REPLY_QUOTED)):
        lines.append("")
        lines += [f"> {line}".rstrip() for line in quoted.split("\n")]
    return "\n".join(lines) + "\n"


def remember(project: Path, copy: Path) -> None:
    """Copy the file as it is before an agent runs, so that `append` can put back whatever the agent cuts."""
    if content := read_if_present(project / PROGRESS_FILE):
        write_atomic(copy, content)


def append(project: Path, copy: Path | None, text: str) -> None:
    """Add text to the file. `copy` is our own record of it, from which whatever the agent cut is put back."""
    content = read_if_present(project / PROGRESS_FILE) or b""
    if copy:
        content = _with_cuts_restored(content, read_if_present(copy) or b"")
    content = (content or _HEADER) + text.encode()
    write_atomic(project / PROGRESS_FILE, content)
    if copy:
        write_atomic(copy, content)


def _with_cuts_restored(content: bytes, known: bytes) -> bytes:
    if content.startswith(known):
        return content
    known_lines = set(known.splitlines())
    new_lines = [line + b"\n" for line in content.splitlines() if line not in known_lines]
    if not known.endswith(b"\n"):
        known += b"\n"
    return known + b"".join(new_lines)


def added(before: str, after: str) -> str:
    """Return what a worker's copy of the file has gained."""
    before = before or _HEADER.decode()
    if after.startswith(before):
        return after[len(before) :]
    known = set(before.splitlines())
    return "".join(f"{line}\n" for line in after.splitlines() if line not in known)
