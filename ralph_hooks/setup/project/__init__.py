"""Setting up a project: `ralph init`, `ralph import` and `ralph migrate`."""
