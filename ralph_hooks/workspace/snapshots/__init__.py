"""Snapshots: git trees in a private repository, which never touch the user's index, HEAD, branches or stash.

archive   reads, compares and keeps the trees that are there
project   locks a project's folder, and takes its snapshots
recorder  the steps of taking one
records   what is stored beside the files, field by field
"""

from ralph_hooks.workspace.snapshots.project import FolderBusy, Snapshots
from ralph_hooks.workspace.snapshots.recorder import Watcher
from ralph_hooks.workspace.snapshots.records import NOTES

__all__ = ["NOTES", "FolderBusy", "Snapshots", "Watcher"]
