import subprocess

import pytest

from ralph_hooks import engine
from ralph_hooks.core import config, rcfile
from ralph_hooks.core.errors import UsageError

SHELL_FILE = """# a comment
export A=plain
B="two words # kept"   # dropped
C='$A "as is"'
D="${MISSING:-fallback} $A ${A}"
E=a\\ b"c"'d'
F="one
two \\"q\\" \\$x"
G=
"""


def test_values_are_those_a_shell_would_read():
    entries, warnings = rcfile.parse(SHELL_FILE, {})
    script = SHELL_FILE + 'printf "%s\\0" "$A" "$B" "$C" "$D" "$E" "$F" "$G"'
    expected = subprocess.check_output(["sh", "-c", script], text=True).split("\0")[:-1]
    assert ([entry.value for entry in entries.values()], warnings) == (expected, [])


@pytest.mark.parametrize("line", ["A=$(id)", 'A="`id`"', "A=b c", "A=b|c", "source x", "A=${B%x}", 'A="open'])
def test_a_line_that_needs_a_shell_is_named_and_passed_over(line):
    entries, warnings = rcfile.parse(f"X=1\n{line}\nY=2\n", {})
    assert list(entries) == ["X", "Y"]
    assert "line 2" in warnings[0]


def test_a_conditional_assignment_is_not_taken():
    assert list(rcfile.parse('if [ -n "$CI" ]; then\n  A=1\nfi\nB=2\n', {})[0]) == ["B"]


def test_flags_outrank_the_environment_which_outranks_the_file():
    text = "MAX_ITERATIONS=1\nMAX_CALLS_PER_HOUR=1\nCLAUDE_TIMEOUT_MINUTES=1\n"
    found = config.resolve({"max_iterations": 3}, {"MAX_ITERATIONS": "2", "MAX_CALLS_PER_HOUR": "2"}, text, True)
    assert (found.settings.max_iterations, found.settings.calls, found.settings.timeout) == (3, 2, 60)
    assert found.sources == {"max_iterations": "flag", "calls": "environment", "timeout": ".ralphrc"}


def test_each_driver_has_its_defaults():
    host, run = (config.resolve({}, {}, "", runner).settings for runner in (False, True))
    assert (host.max_iterations, host.stall_after, host.completion_promise) == (5, 5, "")
    assert (run.max_iterations, run.stall_after, run.completion_promise) == (100, 3, "DONE")


def test_unknown_keys_get_one_notice_with_the_nearest_key():
    (notice,) = config.resolve({}, {}, "MAX_CALLS_PER_HOURS=3\nCLAUDE_AUTO_UPDATE=true\n", True).notices
    assert "MAX_CALLS_PER_HOURS (nearest known key: MAX_CALLS_PER_HOUR)" in notice
    assert "CLAUDE_AUTO_UPDATE" in notice


@pytest.mark.parametrize(
    ("text", "message"), [("\nMAX_ITERATIONS=ten", "line 2, MAX_ITERATIONS"), ("SANDBOX_PROVIDER=docker", "docker")]
)
def test_refusals(text, message):
    with pytest.raises(UsageError, match=message):
        config.resolve({}, {}, text, True)


def test_only_what_is_wider_than_the_default_needs_approval():
    text = 'CLAUDE_CODE_CMD="claude"\nALLOWED_TOOLS="Bash(*)"\nVERIFY_COMMAND=make\n'
    assert config.resolve({}, {}, text, True).needing_approval() == ["VERIFY_COMMAND=make", "ALLOWED_TOOLS=Bash(*)"]
    assert config.resolve({"verify": ["x"]}, {}, text, False).needing_approval() == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_files_saved_on_windows_read_like_clean_ones(project, encoding):
    (project / ".ralphrc").write_bytes('MAX_ITERATIONS=7\r\nPROMPT_FILE="tâche.md"\r\n'.encode(encoding))
    (project / "tâche.md").write_bytes("Fix the café\r\nmenu".encode(encoding))
    loop = engine.draft(project, "", {}, "runner").loop
    assert (loop.task, loop.settings.max_iterations) == ("Fix the café\nmenu", 7)


def test_a_projects_file_cannot_send_an_outside_file_to_the_model(project):
    (project.parent / "private.txt").write_text("secret")
    (project / ".ralphrc").write_text("PROMPT_FILE=../private.txt")
    with pytest.raises(UsageError, match="outside the project"):
        engine.draft(project, "", {}, "runner")
