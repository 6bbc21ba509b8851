"""The help of `ralph run` and `ralph resume`, with the options in groups."""

from __future__ import annotations

import click

# In the order in which they are shown.
GROUPS = {
    "Common options": (
        "--verify --plan --prompt --branch --detach --pr --max-iterations --until --agent --dry-run --help"
    ),
    "What counts as done": (
        "--completion-promise --verify-timeout --results --require-proof --allow-known-failures --strict "
        "--protect --flag-test-changes --allow-test-changes"
    ),
    "Limits": "--max-time --max-tokens --max-cost --timeout --calls --hourly-tokens --stall-after --auto-reset-circuit",
    "A number to improve": "--minimize --maximize --target",
    "An independent reviewer": "--review --review-rounds --review-model --review-agent",
    "The agent": "--model --agent-cmd --continue --session-expiry",
    "Permissions": "--trust --allowed-tools --yolo --sandbox --confine --confine-write",
    "Git and files": "--commit --parallel --worktree-setup --backup --clean --progress",
    "Watching": "--monitor --live --show-tool-args --verbose --notify --notify-url --json --output-format",
    "Instead of running": "--status --circuit-status --reset-circuit --reset-session --rollback",
}


class GroupedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        ungrouped = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                ungrouped[max(parameter.opts, key=len)] = row
        sections = {}
        for title, names in GROUPS.items():
            sections[title] = [ungrouped.pop(name) for name in names.split() if name in ungrouped]
        sections["Other options"] = list(ungrouped.values())

        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)
