"""The agent products that Ralph knows.

To add one, give it a row here and a module `runner/agents/<name>.py` whose `AGENT` is its class.
"""

from __future__ import annotations

from ralph_hooks.core.named_tuple import NamedTuple


class Product(NamedTuple):
    name: str  # its program, its value for --agent, and its modules
    title: str
    package: str  # on npm
    oldest: str  # the oldest version that `ralph run` can drive
    key_variable: str  # an API key in this variable is billed in place of a subscription
    is_host: bool = False  # it runs /ralph:loop, through `hosts/<name>.py`


# In the order in which `ralph run` looks for one that is installed.
_ROWS = (
    # 2.1.248 is the first that takes a prompt as it is written.
    Product("claude", "Claude Code", "@anthropic-ai/claude-code", "2.1.248", "ANTHROPIC_API_KEY", is_host=True),
    Product("gemini", "Gemini CLI", "@google/gemini-cli", "0.40.0", "GEMINI_API_KEY", is_host=True),
    Product("codex", "Codex", "@openai/codex", "0.100.0", "CODEX_API_KEY"),
    # No older release of these two was tried. OpenCode's provider is its user's choice, so no one key is billed.
    Product("opencode", "OpenCode", "opencode-ai", "1.19.5", ""),
    Product("copilot", "Copilot CLI", "@github/copilot", "1.0.102", "COPILOT_PROVIDER_API_KEY"),
)
PRODUCTS = {product.name: product for product in _ROWS}
HOSTS = {product.name: product for product in _ROWS if product.is_host}


def title_of(name: str) -> str:
    """Return a product's title, or the name itself if only a newer release knows it."""
    return PRODUCTS[name].title if name in PRODUCTS else name
