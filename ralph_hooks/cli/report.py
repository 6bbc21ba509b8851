"""`ralph report`"""

from __future__ import annotations

from pathlib import Path

import click

from ralph_hooks.cli.common import chosen_loop, loop_argument, say
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.system.files import write_atomic
from ralph_hooks.views.report import digest, markdown, page, terminal


@click.command("report")
@loop_argument
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write a .md or .html file.")
def command(loop_id: str, output: Path | None) -> None:
    """Say whether a loop's result can be trusted, and why.

    \b
        ralph report
        ralph report -o report.md      for a pull request
        ralph report -o report.html    one page, with every diff
    """
    with chosen_loop(loop_id) as (store, loop):
        if output is None:
            terminal.show(digest.gather(store, loop, terminal.SIZE))
            return
        if output.suffix.lower() in (".md", ".markdown"):
            text = markdown.render(digest.gather(store, loop, markdown.SIZE))
        elif output.suffix.lower() in (".html", ".htm"):
            text = page.render(digest.gather(store, loop, page.SIZE))
        else:
            raise UsageError(f"Cannot tell the format of '{output}'. End the name in .md or .html.")
    try:
        write_atomic(output, text.encode())
    except OSError as error:
        raise RalphError(f"Cannot write {output}: {error.strerror}. Give --output another path.") from error
    say(f"Wrote {output}.")
