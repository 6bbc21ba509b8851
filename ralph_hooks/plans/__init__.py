"""Task lists in every format, behind one Task type. Apart from `load` and `contents`, all of it is pure."""

from ralph_hooks.plans.following import Followed, follow
from ralph_hooks.plans.plan import MOST_BYTES, Plan, contents, drop, load, mark, read
from ralph_hooks.plans.stored import dump, restore
from ralph_hooks.plans.writer import checklist

__all__ = [
    "MOST_BYTES", "Followed", "Plan", "checklist", "contents", "drop", "dump", "follow", "load", "mark", "read",
    "restore",
]  # fmt: skip
