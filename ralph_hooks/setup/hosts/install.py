"""Choosing the hosts to install into, and doing so one process at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.setup.hosts.host_base import Target
from ralph_hooks.setup.hosts.host_claude import ClaudeTarget
from ralph_hooks.setup.hosts.host_gemini import GeminiTarget
from ralph_hooks.system.home import writable_home

_PATIENCE = 300


def targets(project: Path, host: str | None = None) -> list[Target]:
    return [kind(project) for kind in (GeminiTarget, ClaudeTarget) if host in (None, kind.name)]


def present(project: Path, host: str | None) -> list[Target]:
    wanted = targets(project, host)
    if found := [target for target in wanted if target.is_present]:
        return found
    names = " or ".join(f"`{target.name}`" for target in wanted)
    raise RalphError(f"There is no {names} on PATH. Install {' or '.join(target.title for target in wanted)} first.")


def require_gemini(host: str | None) -> None:
    if host == "claude":
        raise UsageError("--project is for Gemini CLI's container sandbox. Claude Code needs no copy in the project.")


@contextmanager
def alone() -> Iterator[None]:
    try:
        with FileLock(writable_home() / "install.lock", timeout=_PATIENCE):
            yield
    except Timeout:
        raise RalphError("Another `ralph install` or `ralph uninstall` is still running. Wait for it.") from None
