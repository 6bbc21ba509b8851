import subprocess

import pytest

from ralph_hooks import engine
from ralph_hooks.core import config, rcfile
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import SETTINGS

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


@pytest.mark.posix
def test_values_are_those_a_shell_would_read():
    entries, warnings = rcfile.parse(SHELL_FILE, {})
    script = SHELL_FILE + 'printf "%s\\0" "$A" "$B" "$C" "$D" "$E" "$F" "$G"'
    expected = subprocess.check_output(["sh", "-c", script], text=True).split("\0")[:-1]
    assert ([entry.value for entry in entries.values()], warnings) == (expected, [])


@pytest.mark.parametrize("line", ["A=$(id)", 'A="`id`"', "A=b c", "A=b|c", "source x", "A=${B%x}", 'A="open'])
def test_a_line_that_needs_a_shell_is_named_and_passed_over(line):
    entries, warnings = rcfile.parse(f"X=1\n{line}\nY=2\n", {})
    assert list(entries) == ["X", "Y"]
    assert warnings[0].line == 2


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


def test_unknown_keys_get_one_notice_with_the_nearest_key_if_one_is_near():
    (notice,) = config.resolve({}, {}, "VERIFY_COMAND=make\nCLAUDE_AUTO_UPDATE=true\n", True).notices
    assert notice == "No effect in .ralphrc: VERIFY_COMAND (nearest known key: VERIFY_COMMAND), CLAUDE_AUTO_UPDATE."


def test_a_line_that_needs_a_shell_gets_a_notice():
    (notice,) = config.resolve({}, {}, "\nsource other\n", True).notices
    assert notice.startswith(".ralphrc line 2 needs a shell")


@pytest.mark.parametrize("prefix", ["", "RALPH_"])
@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("MAX_COST=5", "max_cost", 5),
        ("MAX_TIME=2h", "max_time", 7200),
        ("MAX_TOKENS=1m", "max_tokens", 1_000_000),
        ("UNTIL=7:00", "until", "07:00"),
        ("MAX_ITERATIONS=9", "max_iterations", 9),
        ("MAX_CALLS_PER_HOUR=9", "calls", 9),
        ("MAX_TOKENS_PER_HOUR=9", "hourly_tokens", 9),
        ("CLAUDE_TIMEOUT_MINUTES=2", "timeout", 120),
        ("VERIFY_TIMEOUT=9s", "verify_timeout", 9),
        ("CB_NO_PROGRESS_THRESHOLD=9", "stall_after", 9),
    ],
)
def test_a_limits_key_works_with_or_without_the_prefix(prefix, line, name, value):
    from_file = config.resolve({}, {}, prefix + line, True)
    assert from_file.settings.values[name] == value
    assert from_file.notices == []
    assert config.resolve({}, dict([f"RALPH_{line}".split("=")]), "", True).settings.values[name] == value


def test_of_two_spellings_the_later_line_holds():
    assert config.resolve({}, {}, "RALPH_MAX_COST=9\nMAX_COST=2\n", True).settings.max_cost == 2


@pytest.mark.parametrize("value", ["4096", "not ours"])
def test_a_bare_variable_is_left_to_other_programs(value):
    keys = [setting.key for setting in SETTINGS.values() if setting.key.startswith("RALPH_")]
    environment = {key.removeprefix("RALPH_"): value for key in keys}
    assert {"MAX_TOKENS", "MAX_COST", "MAX_TIME", "UNTIL"} <= set(environment)
    found = config.resolve({}, environment, "", True)
    assert found.sources == {}
    assert found.notices == []


def test_a_bare_variable_does_not_outrank_the_file():
    assert config.resolve({}, {"MAX_COST": "9"}, "MAX_COST=2", True).settings.max_cost == 2


def test_a_key_that_has_no_prefix_of_its_own_works_in_the_environment():
    assert config.resolve({}, {"MAX_CALLS_PER_HOUR": "9"}, "", True).settings.calls == 9


@pytest.mark.parametrize("runner", [False, True])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("MAX_CALLS_PER_HOURS=3", r"MAX_CALLS_PER_HOURS \(nearest known key: MAX_CALLS_PER_HOUR\) looks like a limit"),
        ("max_cost=5", "nearest known key: MAX_COST"),
        ("maxCost=5", "looks like a limit"),
        ("BUDGET=5", "BUDGET looks like a limit"),
        ("MAX_COST=$(cat budget)", "the limit MAX_COST would not hold"),
        ("MAX_COST=5 dollars", "the limit MAX_COST would not hold"),
        ("MAX_COST: 5", "the limit MAX_COST would not hold"),
        ("max-iterations=5", "the limit max-iterations would not hold"),
        ("export MAX-COST=5", "the limit MAX-COST would not hold"),
        ("--max-cost 5", "the limit --max-cost would not hold"),
        ("--max-cost=5", "the limit --max-cost would not hold"),
        ('"max_cost": 5', "the limit max_cost would not hold"),
        ("MAXCOST=5", "nearest known key: MAX_COST"),
        ("CALLS_PER_HOUR=5", "nearest known key: MAX_CALLS_PER_HOUR"),
        ("MAX_COST 5", "the limit MAX_COST would not hold"),
        ("if true; then MAX_TIME=1h; fi", "the limit MAX_TIME would not hold"),
    ],
)
def test_a_limit_that_would_not_hold_is_refused(line, message, runner):
    with pytest.raises(UsageError, match=f"line 2.*{message}"):
        config.resolve({}, {}, f"\n{line}\n", runner)


@pytest.mark.parametrize("text", ["MY_LIMIT=5\nMAX_COST=$MY_LIMIT", "BUDGET=", "SANDBOX_E2B_MAX_COST=5"])
def test_a_key_that_sets_no_limit_of_its_own_is_only_a_notice(text):
    (notice,) = config.resolve({}, {}, text, True).notices
    assert notice.startswith("No effect")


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
