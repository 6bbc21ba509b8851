"""Chooses the hosts to install into, and lets only one process install at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.setup.hosts.claude import ClaudeTarget
from ralph_hooks.setup.hosts.gemini import GeminiTarget
from ralph_hooks.setup.hosts.target import Target
from ralph_hooks.system.home import writable_home

_LOCK_TIMEOUT = 300


def targets(project: Path, host: str | None = None) -> list[Target]:
    """Return the named host, or all of them."""
    return [kind(project) for kind in (GeminiTarget, ClaudeTarget) if host in (None, kind.name)]


def present(project: Path, host: str | None) -> list[Target]:
    """Return those of the wanted hosts that are on PATH. It is an error if there is none."""
    wanted = targets(project, host)
    found = [target for target in wanted if target.is_present]
    if not found:
        programs = " or ".join(f"`{target.name}`" for target in wanted)
        titles = " or ".join(target.title for target in wanted)
        raise RalphError(f"There is no {programs} on PATH. Install {titles} first.")
    return found


def require_gemini(host: str | None) -> None:
    if host == "claude":
        raise UsageError("--project is for Gemini CLI's container sandbox. Claude Code needs no copy in the project.")


@contextmanager
def locked() -> Iterator[None]:
    try:
        with FileLock(writable_home() / "install.lock", timeout=_LOCK_TIMEOUT):
            yield
    except Timeout:
        raise RalphError("Another `ralph install` or `ralph uninstall` is still running. Wait for it.") from None
