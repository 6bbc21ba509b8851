"""How Codex is started."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ralph_hooks.core.agents import PRODUCTS
from ralph_hooks.core.settings import Settings
from ralph_hooks.runner.agents.base import Call, Reader
from ralph_hooks.runner.agents.codex_events import CodexReader
from ralph_hooks.runner.agents.host import Host, version

_NO_SANDBOX = "--dangerously-bypass-approvals-and-sandbox"
_COUNTS_REQUESTS = "0.177.0"  # the oldest release that is known to record each request's tokens


class Codex(Host):
    product = PRODUCTS["codex"]
    takes_rules = False

    def __init__(self, settings: Settings, env: Mapping[str, str], root: Path) -> None:
        super().__init__(settings, env, root)
        if settings.allowed_tools:
            self.notices.append("--allowed-tools has no effect on Codex, which may run any command inside its sandbox.")

    def late_tokens(self) -> str:
        if version(self.version) < version(_COUNTS_REQUESTS):
            return f"Before version {_COUNTS_REQUESTS}"
        return ""

    def command(self, call: Call) -> list[str]:
        settings = self.settings
        argv = [*self.program, "exec", "--json", "--skip-git-repo-check"]
        if settings.model:
            argv += ["--model", settings.model]
        if settings.confine:  # its own sandbox cannot start inside ours, which also holds a read-only call
            argv.append(_NO_SANDBOX)
        elif call.read_only:
            argv += ["--config", "approval_policy=never", "--sandbox", "read-only"]
        elif self.is_unrestricted and not settings.sandbox:
            argv.append(_NO_SANDBOX)
        else:
            argv += ["--config", "approval_policy=never", "--sandbox", "workspace-write"]
            for folder in _git_folders(call.cwd):  # read-only otherwise, so that a commit fails
                argv += ["--add-dir", str(folder)]
        if call.read_only and not call.reads_project:  # the shell is its only way to read
            argv += ["--disable", "shell_tool"]
        if call.session:
            argv += ["resume", call.session]
        return [*argv, "-"]

    def reader(self, call: Call, env: Mapping[str, str]) -> Reader:
        user = Path(env.get("HOME") or Path.home())
        home = Path(env.get("CODEX_HOME") or user / ".codex")
        return CodexReader(call.session, home / "sessions")


def _git_folders(cwd: Path) -> list[Path]:
    """Return the folders in which git writes."""
    for folder in (cwd.absolute(), *cwd.absolute().parents):
        if (folder / ".git/HEAD").is_file():
            return [folder / ".git"]
        if target := _pointed_at(folder):
            is_worktree = target.parent.name == "worktrees"
            return [target, target.parents[1]] if is_worktree else [target]
    return []


def _pointed_at(folder: Path) -> Path | None:
    """Follow the pointer that a worktree or submodule has in place of a `.git` folder."""
    try:
        pointer = (folder / ".git").read_text("utf-8").removeprefix("gitdir:").strip()
        target = (folder / pointer).resolve()
        # The agent can rewrite the pointer, and must not gain just any folder by it.
        is_repository = (target / "HEAD").is_file() and any(part.endswith(".git") for part in target.parts)
    except (OSError, ValueError):
        return None
    return target if is_repository else None


AGENT = Codex
