"""The fault campaign: `python -m tests.stress --help`."""
