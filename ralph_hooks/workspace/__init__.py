"""The project's files: snapshots, checks, the test guard, commits and the progress file."""
