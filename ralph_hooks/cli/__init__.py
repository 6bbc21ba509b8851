"""The `ralph` command. Each subcommand is the `command` of the module with its name, imported when it is used."""

from __future__ import annotations

import importlib
import io
import os
import sys
from collections.abc import Sequence

import click

from ralph_hooks import __version__
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.text import one_line, visible
from ralph_hooks.system.crashes import describe
from ralph_hooks.system.startup import defer_slow_imports

COMMANDS = (
    "run", "status", "cancel", "pause", "resume", "steer", "rollback", "diff", "logs", "monitor", "report", "stats",
    "tasks", "init", "import", "migrate", "install", "uninstall", "doctor", "prune", "completion",
)  # fmt: skip


class _Ralph(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{'import_' if cmd_name == 'import' else cmd_name}")
        command: click.Command = module.command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            if args and args[0].startswith("-") and args[0] not in ("-h", "--help", "--version"):
                args = ["run", *args]
            elif not args:
                from ralph_hooks.cli.run import has_work

                args = ["run"] if has_work() else ["--help"]
            elif args[0] not in COMMANDS and not args[0].startswith("-"):
                raise UsageError(_unknown(args[0]))
        return super().parse_args(ctx, args)


def _unknown(name: str) -> str:
    from difflib import get_close_matches

    close = " or ".join(f"`ralph {command}`" for command in get_close_matches(name, COMMANDS, 2))
    way = f"Did you mean {close}?" if close else 'For a task, type `ralph run "the task"`.'
    return f"There is no command '{one_line(name, 60)}'. {way} `ralph --help` lists the commands."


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
    """Failure is handled here, once: a short message, an exit code, and a log for what is our own fault."""
    defer_slow_imports()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        sys.exit(ralph.main(args, prog_name="ralph", standalone_mode=False, windows_expand_args=False) or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        click.echo(f"Error: {visible(describe(error))}", err=True)
        sys.exit(error.exit_code if isinstance(error, RalphError) else 1)
