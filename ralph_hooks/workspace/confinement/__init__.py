"""`--confine`: running a command inside bubblewrap. docs/confine.md says what it can and cannot reach."""

from ralph_hooks.workspace.confinement.bubblewrap import require_working
from ralph_hooks.workspace.confinement.sandbox import Guest, Sandbox
from ralph_hooks.workspace.confinement.watch import recover

__all__ = ["Guest", "Sandbox", "recover", "require_working"]
