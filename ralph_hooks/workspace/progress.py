"""The progress file: append-only, for Ralph's record and the agent's own notes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ralph_hooks.core.feedback import verdict
from ralph_hooks.core.model import Change, Check
from ralph_hooks.core.text import listed, shorten, visible
from ralph_hooks.system.files import read_if_present, write_atomic
from ralph_hooks.workspace.layout import PROGRESS_FILE

_HEADER = b"# Progress\n\nRalph adds an entry after each iteration. Append your own notes at the end.\n"


def entry(title: str, changes: Sequence[Change], checks: Sequence[Check], reply: str) -> str:
    lines = [f"\n## {title}\n", f"- Changed: {listed([change.path for change in changes], 20) or 'nothing'}"]
    lines += [f"- Check {verdict(check)}" for check in checks]
    if reply.strip():
        lines += ["", *(f"> {line}".rstrip() for line in visible(shorten(reply.strip(), 800)).split("\n"))]
    return "\n".join(lines) + "\n"


def append(project: Path, copy: Path | None, text: str) -> None:
    """`copy` is our own record of the file, from which whatever the agent cut is put back."""
    content, known = read_if_present(project / PROGRESS_FILE) or b"", (copy and read_if_present(copy)) or b""
    if not content.startswith(known):
        lines = set(known.splitlines())
        content = known + b"".join(line + b"\n" for line in content.splitlines() if line not in lines)
    content = (content or _HEADER) + text.encode()
    write_atomic(project / PROGRESS_FILE, content)
    if copy:
        write_atomic(copy, content)


def added(before: str, after: str) -> str:
    """What a worker's copy of the file has gained."""
    if after.startswith(before := before or _HEADER.decode()):
        return after[len(before) :]
    known = set(before.splitlines())
    return "".join(f"{line}\n" for line in after.splitlines() if line not in known)
