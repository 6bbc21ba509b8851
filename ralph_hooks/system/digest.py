"""SHA-1 for naming things, as git does. Python's own where there is one, since hashlib is slow to import."""

from __future__ import annotations

from typing import TYPE_CHECKING

__all__ = ["sha1"]

if TYPE_CHECKING:
    from hashlib import sha1
else:
    try:
        from _sha1 import sha1
    except ImportError:
        from hashlib import sha1
