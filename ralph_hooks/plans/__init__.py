"""Task lists in every format, behind one Task type.

`plan` reads a file's bytes into a Plan, through a Document for its format: `markdown` or `json_document`. During a
loop, `reconcile` compares the file with the plan that the loop last accepted.
"""

from ralph_hooks.plans.files import contents, current_tag, load
from ralph_hooks.plans.markdown.writer import checklist
from ralph_hooks.plans.plan import (
    MOST_BYTES,
    Plan,
    boxless_sections,
    drop,
    mark,
    read,
    refuse_mistakes,
    reread,
    unread_apart_from_sections,
)
from ralph_hooks.plans.reconcile import Followed, follow
from ralph_hooks.plans.stored import dump, restore

__all__ = [
    "MOST_BYTES", "Followed", "Plan", "boxless_sections", "checklist", "contents", "current_tag", "drop", "dump",
    "follow", "load", "mark", "read", "refuse_mistakes", "reread", "restore", "unread_apart_from_sections",
]  # fmt: skip
