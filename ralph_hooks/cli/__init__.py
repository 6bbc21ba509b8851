"""The `ralph` command. Each subcommand is the `command` of the module with its name, imported when it is used."""

from __future__ import annotations

import difflib
import importlib
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from ralph_hooks import __version__
from ralph_hooks.cli import foreign_flags
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.settings import RC_FILE
from ralph_hooks.core.text import one_line, visible
from ralph_hooks.system.crashes import describe
from ralph_hooks.system.startup import defer_slow_imports
from ralph_hooks.workspace import layout

COMMANDS = (
    "run", "status", "cancel", "pause", "resume", "steer", "approve", "rollback", "revert", "rescue", "diff", "logs",
    "monitor", "report", "pr", "stats", "tasks", "init", "import", "migrate", "install", "uninstall", "doctor",
    "prune", "completion",
)  # fmt: skip


class _Ralph(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module_name = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = importlib.import_module(f"{__name__}.{module_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # a shell that is completing a word gives unfinished arguments
            foreign_flags.refuse(args)
            args = _with_command(args)
        return super().parse_args(ctx, args)


def _with_command(args: list[str]) -> list[str]:
    """Add the command that the arguments imply, if they name none."""
    if not args:
        return ["run"] if _has_work() else ["--help"]
    first = args[0]
    if first in (*COMMANDS, "-h", "--help", "--version"):
        return args
    if first.startswith("-"):
        return ["run", *args]
    raise _unknown_command(first)


def _has_work() -> bool:
    """Whether a bare `ralph` has something to run, or something to say about the old flat layout."""
    return any(Path(name).is_file() for name in (layout.PROMPT, layout.PLAN, RC_FILE, "@fix_plan.md"))


def _unknown_command(name: str) -> UsageError:
    similar = [f"`ralph {command}`" for command in difflib.get_close_matches(name, COMMANDS, 2)]
    advice = 'For a task, type `ralph run "the task"`.'
    if similar:
        advice = f"Did you mean {' or '.join(similar)}?"
    return UsageError(f"There is no command '{one_line(name, 60)}'. {advice} `ralph --help` lists the commands.")


@click.group(cls=_Ralph, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="ralph")
def ralph() -> None:
    """Give a coding agent the same task again and again, until it is proved done.

    \b
        ralph run "make the tests pass" --verify auto
        ralph status

    Options with no command mean `ralph run`.
    """


def main(args: Sequence[str] | None = None) -> None:
    """Run a command, and turn any failure into a short message and an exit code."""
    defer_slow_imports()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            if sys.platform == "win32" and not stream.isatty():  # or it gets the old code page, which has no ✓
                stream.reconfigure(encoding="utf-8", newline="\n")
            stream.reconfigure(errors="backslashreplace")
    try:
        sys.exit(ralph.main(args, prog_name="ralph", standalone_mode=False, windows_expand_args=False) or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except BrokenPipeError:
        # Python flushes stdout as it exits, which would fail again, with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        click.echo(f"Error: {visible(describe(error))}", err=True)
        sys.exit(error.exit_code if isinstance(error, RalphError) else 1)
