"""Errors meant for the user. Each message names the cause and the way out."""


class RalphError(Exception):
    """Ralph, or a program that it needs, cannot work."""

    exit_code = 1


class UsageError(RalphError):
    """What the user typed or saved is wrong. Nothing was started."""

    exit_code = 2


class StoreError(RalphError):
    """Ralph's own state cannot be read or written."""


class BreakerOpen(RalphError):
    """The project's last run stalled, and its cool-down has not passed."""

    exit_code = 4
