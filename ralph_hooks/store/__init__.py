"""Loops, iterations and events in SQLite, which supplies the locking and the crash safety."""

from ralph_hooks.store.store import Store

__all__ = ["Store"]
