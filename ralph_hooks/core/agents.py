"""The agent products that Ralph knows.

To add one, give it a row here and a module `runner/agents/<name>.py` whose `AGENT` is its class.
"""

from __future__ import annotations

from ralph_hooks.core.named_tuple import NamedTuple


class Folder(NamedTuple):
    """One of an agent's own folders, for --confine. What is not named here is read-only, and what is new is dropped."""

    places: tuple[str, ...]  # such as `$CODEX_HOME` and `~/.codex`; the first that is set counts
    state: tuple[str, ...] = ()  # folders that it may write
    login: tuple[str, ...] = ()  # files that it may write, and that are hidden from every other command
    copied: tuple[str, ...] = ()  # settings that it rewrites as it starts, so that each call gets a copy
    private: tuple[str, ...] = ()  # patterns for what each call makes afresh
    programs: tuple[str, ...] = ()  # folders inside its state that stay read-only


class Product(NamedTuple):
    name: str  # its program, its value for --agent, and its modules
    title: str
    package: str  # on npm
    oldest: str  # the oldest version that `ralph run` can drive
    key_variable: str  # an API key in this variable is billed in place of a subscription
    is_host: bool = False  # it runs /ralph:loop, through `hosts/<name>.py`
    folders: tuple[Folder, ...] = ()
    project_settings: tuple[str, ...] = ()  # the files of a project through which it can be made to run a program


# In the order in which `ralph run` looks for one that is installed.
_ROWS = (
    Product(
        name="claude",
        title="Claude Code",
        package="@anthropic-ai/claude-code",
        oldest="2.1.248",  # the first that takes a prompt as it is written
        key_variable="ANTHROPIC_API_KEY",
        is_host=True,
        folders=(
            Folder(("~",), copied=(".claude.json",)),
            Folder(
                ("$CLAUDE_CONFIG_DIR", "~/.claude"),
                state=("projects", "tasks", "todos"),
                login=(".credentials.json",),
                copied=(".claude.json",),
                private=("shell-snapshots", "session-env", "sessions", "backups", "debug", "plans", "file-history"),
            ),
        ),
        project_settings=(".claude/settings.json", ".claude/settings.local.json", ".claude/hooks", ".mcp.json"),
    ),
    Product(
        name="gemini",
        title="Gemini CLI",
        package="@google/gemini-cli",
        oldest="0.40.0",
        key_variable="GEMINI_API_KEY",
        is_host=True,
        folders=(
            Folder(
                ("$GEMINI_CLI_HOME/.gemini", "~/.gemini"),
                state=("tmp",),
                login=("oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "mcp-oauth-tokens.json"),
                copied=("projects.json", "state.json"),
                private=("history",),
                programs=("tmp/bin",),
            ),
        ),
        project_settings=(".gemini/settings.json", ".gemini/.env", ".gemini/hooks"),
    ),
    Product(
        name="codex",
        title="Codex",
        package="@openai/codex",
        oldest="0.100.0",
        key_variable="CODEX_API_KEY",
        folders=(
            Folder(
                ("$CODEX_HOME", "~/.codex"),
                state=("sessions",),
                login=("auth.json",),
                copied=("config.toml", "installation_id", "models_cache.json", "session_index.jsonl"),
                private=("*.sqlite*", "tmp", ".tmp", "log", "shell_snapshots", "*-locks"),
            ),
        ),
        project_settings=(".codex/config.toml", ".codex/hooks.json"),
    ),
    # No older release of the next two was tried.
    Product(
        name="opencode",
        title="OpenCode",
        package="opencode-ai",
        oldest="1.19.5",
        key_variable="",  # the provider is its user's choice, so no one key is billed
        folders=(
            Folder(("$XDG_CONFIG_HOME/opencode",), copied=("opencode.json", "opencode.jsonc", ".gitignore")),
            Folder(
                ("$XDG_DATA_HOME/opencode",),
                login=("auth.json", "mcp-auth.json"),
                private=("*.db*", "log", "snapshot", "storage", "tool-output"),
            ),
            Folder(("$XDG_STATE_HOME/opencode",), private=("locks",)),
        ),
        project_settings=(
            *("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"),
            *(".opencode/plugin", ".opencode/plugins", ".opencode/tool", ".opencode/tools"),
        ),
    ),
    Product(
        name="copilot",
        title="Copilot CLI",
        package="@github/copilot",
        oldest="1.0.102",
        key_variable="COPILOT_PROVIDER_API_KEY",
        folders=(
            Folder(
                ("$COPILOT_HOME", "~/.copilot"),
                state=("session-state",),
                login=("config.json",),
                copied=("config.json",),
                private=("logs", "*.db*"),
            ),
        ),
        project_settings=(".github/hooks", ".github/extensions", ".github/copilot", ".github/mcp.json"),
    ),
)
PRODUCTS = {product.name: product for product in _ROWS}
HOSTS = {product.name: product for product in _ROWS if product.is_host}


def title_of(name: str) -> str:
    """Return a product's title, or the name itself if only a newer release knows it."""
    return PRODUCTS[name].title if name in PRODUCTS else name
