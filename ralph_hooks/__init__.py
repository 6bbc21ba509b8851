"""Ralph. Every module is internal: the public surface is the commands, files and JSON in the docs."""

__version__ = "0.2.0"
