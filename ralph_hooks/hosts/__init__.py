"""Turns a host's hook events into engine calls, and the results into its replies."""
