"""Writes the reference page and the JSON Schemas from the code. With --check, only says if they are out of date."""

import json
import sys
from pathlib import Path

import click

from ralph_hooks import cli
from ralph_hooks.core.settings import SETTINGS
from ralph_hooks.hosts.commands import help_text
from ralph_hooks.setup.project.scaffold import Outcome
from ralph_hooks.views import output, stats
from ralph_hooks.views.report.data import Report
from scripts import plan_schemas

DOCS = Path(__file__).resolve().parents[1] / "docs"
MODELS = {
    "status": output.Status,
    "run-event": output.RunEvent,
    "run-end": output.RunEnd,
    "tasks": output.PlanStatus,
    "report": Report,
    "stats": stats.Stats,
    "init": Outcome,
}
SCOPES = {
    "loop": "Loop settings, in both drivers",
    "run": "Settings of `ralph run`",
    "init": "Settings of `ralph init`",
}


def cell(text):
    return f"`{text.strip()}`".replace("|", "\\|") if text.strip() else ""


def settings(scope):
    yield "| Option | Key | Default | Meaning |\n|---|---|---|---|"
    for setting in (setting for setting in SETTINGS.values() if setting.scope == scope):
        option = cell(f"{setting.option} {setting.kind.metavar}") if setting.option else ""
        default = setting.kind.show(setting.default) if setting.default else ""
        if setting.run_default is not None:
            default = f"{default or 'none'} in a host, {setting.kind.show(setting.run_default)} in a run"
        marks = " Needs approval in `.ralphrc`." * setting.risky + " A resume can change it." * setting.resumable
        yield f"| {option} | {cell(setting.key)} | {default} | {setting.help}{marks} |"


def commands(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=100, max_content_width=100)
    yield f"\n### {context.command_path}\n\n```\n{command.get_help(context)}\n```"
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, child), child, context)


def page():
    yield "# Reference\n\n<!-- Written by `make docs` from the code. -->\n"
    yield "An option outranks the environment, which outranks `.ralphrc`. A key works in both."
    for scope, title in SCOPES.items():
        yield f"\n## {title}\n"
        yield from settings(scope)
    yield "\n## JSON output\n\nFields may be added, but never removed or changed. Schemas:"
    yield ", ".join(f"[{name}](schemas/{name}.json)" for name in MODELS) + "."
    yield f"\n## In a host\n\n```\n{help_text()}\n```\n\n## In a terminal"
    yield from commands(cli.ralph, "ralph")


def main(check):
    files = {DOCS / f"schemas/{name}.json": json.dumps(MODELS[name].model_json_schema(), indent=1) for name in MODELS}
    files[DOCS / "reference.md"] = "\n".join(page())
    for name in plan_schemas.SHAPES:
        files[DOCS.parent / f"ralph_hooks/schemas/{name}.schema.json"] = json.dumps(plan_schemas.schema(name), indent=2)
    for path, text in files.items():
        if not check:
            path.parent.mkdir(exist_ok=True)
            path.write_text(f"{text}\n", encoding="utf-8")
        elif not path.exists() or path.read_text(encoding="utf-8") != f"{text}\n":
            sys.exit(f"{path.relative_to(DOCS.parent)} is out of date. Run `make docs`.")


if __name__ == "__main__":
    main("--check" in sys.argv)
