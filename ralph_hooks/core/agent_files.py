"""How a product's row describes the files that it keeps, which --confine has to know."""

from __future__ import annotations

from ralph_hooks.core.named_tuple import NamedTuple


class Folder(NamedTuple):
    """One of an agent's folders. What is in it and is not named here can only be read, and what is new is dropped."""

    places: tuple[str, ...]  # such as `$CODEX_HOME` and `~/.codex`; the first that is set is the one
    state: tuple[str, ...] = ()  # folders that it may write
    login: tuple[str, ...] = ()  # files that it may write, and that are hidden from every other command
    copied: tuple[str, ...] = ()  # settings that it rewrites as it starts, so that each call gets a copy
    private: tuple[str, ...] = ()  # patterns for what each call makes afresh
    programs: tuple[str, ...] = ()  # folders inside its state that stay read-only


class Files(NamedTuple):
    folders: tuple[Folder, ...]
    in_project: tuple[str, ...]  # the settings in a project through which it can be made to run a program


_CLAUDE = Files(
    (
        Folder(("~",), copied=(".claude.json",)),
        Folder(
            ("$CLAUDE_CONFIG_DIR", "~/.claude"),
            state=("projects", "tasks", "todos"),
            login=(".credentials.json",),
            copied=(".claude.json",),
            private=("shell-snapshots", "session-env", "sessions", "backups", "debug", "ide", "plans", "file-history"),
        ),
    ),
    (".claude/settings.json", ".claude/settings.local.json", ".mcp.json"),
)
_GEMINI = Files(
    (
        Folder(
            ("$GEMINI_CLI_HOME/.gemini", "~/.gemini"),
            state=("tmp", "history"),
            login=("oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "mcp-oauth-tokens.json"),
            copied=("projects.json", "state.json"),
            programs=("tmp/bin",),
        ),
    ),
    (".gemini/settings.json", ".gemini/.env"),
)
_CODEX = Files(
    (
        Folder(
            ("$CODEX_HOME", "~/.codex"),
            state=("sessions",),
            login=("auth.json",),
            copied=("config.toml", "installation_id", "models_cache.json", "session_index.jsonl"),
            private=("*.sqlite*", "tmp", ".tmp", "log", "shell_snapshots", "*-locks"),
        ),
    ),
    (".codex/config.toml", ".codex/hooks.json"),
)
FILES = {"claude": _CLAUDE, "gemini": _GEMINI, "codex": _CODEX}
