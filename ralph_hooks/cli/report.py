"""`ralph report`"""

from __future__ import annotations

from pathlib import Path

import click

from ralph_hooks.cli.common import chosen_loop, json_option, loop_argument, print_lines, say
from ralph_hooks.core.commands import TERMINAL
from ralph_hooks.core.errors import RalphError, UsageError
from ralph_hooks.core.model import Loop
from ralph_hooks.reports import digest, overview
from ralph_hooks.store import Store
from ralph_hooks.system.files import write_atomic
from ralph_hooks.views.report import data, markdown, page


@click.command("report")
@loop_argument
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write a .md or .html file.")
@json_option
def command(loop_id: str, output: Path | None, as_json: bool) -> None:
    """Say whether a loop's result can be trusted, and why.

    \b
        ralph report
        ralph report -o report.md      as Markdown
        ralph report -o report.html    one page, with every diff
    """
    if output and as_json:
        raise UsageError("There is both --json and --output. For a file, use `ralph report --json > FILE`.")
    with chosen_loop(loop_id) as (store, loop):
        if output:
            _write(output, _render(store, loop, output))
        elif as_json:
            click.echo(data.Report.of(digest.gather(store, loop, data.SIZE)).as_json())
        else:
            print_lines(overview.show(store, loop, TERMINAL))


def _render(store: Store, loop: Loop, output: Path) -> str:
    suffix = output.suffix.lower()
    if suffix in (".md", ".markdown"):
        return markdown.render(digest.gather(store, loop, markdown.SIZE))
    if suffix in (".html", ".htm"):
        return page.render(digest.gather(store, loop, page.SIZE))
    raise UsageError(f"Cannot tell the format of '{output}'. End the name in .md or .html.")


def _write(output: Path, text: str) -> None:
    try:
        write_atomic(output, text.encode())
    except OSError as error:
        raise RalphError(f"Cannot write {output}: {error.strerror}. Give --output another path.") from error
    say(f"Wrote {output}.")
