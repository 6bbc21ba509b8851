from pathlib import Path

from ralph_hooks.core.settings import Settings
from ralph_hooks.runner.agents.claude import Claude
from tests.rig.box import write


def test_claudes_settings_are_found_in_an_environment_without_home(project):
    write(Path.home() / ".claude/settings.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}})
    assert not Claude(Settings(), {"ANTHROPIC_API_KEY": "dummy"}, project).bills_key()
