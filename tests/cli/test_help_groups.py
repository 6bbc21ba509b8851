import re

from click.testing import CliRunner

from ralph_hooks.cli import run


def test_the_common_options_come_first_and_none_is_lost():
    text = CliRunner().invoke(run.command, ["--help"]).output
    listed = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
    declared = [max(option.opts, key=len) for option in run.command.params if option.param_type_name == "option"]
    assert re.findall(r"^(\w.*):$", text, re.MULTILINE)[:3] == ["Common options", "What counts as done", "Limits"]
    assert "Other options" not in text
    assert listed[:2] == ["--verify", "--plan"]
    assert sorted(listed) == sorted([*declared, "--help"])
