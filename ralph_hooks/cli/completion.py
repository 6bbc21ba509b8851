"""`ralph completion`"""

from __future__ import annotations

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that makes a shell complete ralph's commands.

    \b
        eval "$(ralph completion bash)"    in ~/.bashrc
        eval "$(ralph completion zsh)"     in ~/.zshrc, after compinit
        ralph completion fish | source     in ~/.config/fish/config.fish
    """
    completer = _SHELLS[shell](context.find_root().command, {}, "ralph", "_RALPH_COMPLETE")
    click.echo(completer.source())
