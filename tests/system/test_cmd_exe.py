import pytest

from ralph_hooks.system import cmd_exe
from tests.rig.box import write


@pytest.mark.parametrize(
    ("line", "is_lacking"),
    [
        ("no-such-program --version", True),
        ('"no such program.exe" -q', True),
        (r"tools\absent.bat", True),
        ("installed.exe -q", False),
        ("local.bat", False),
        ("EXIT 1", False),
        ("echo.", False),
        ("echoes 1", True),
        ("no-such-program || installed.exe", False),
        ("%RUNNER% -q", False),
        ("(installed.exe)", False),
    ],
)
def test_only_one_command_with_an_unknown_program_lacks_it(project, tmp_path, line, is_lacking):
    write(tmp_path / "bin/installed.exe", "").chmod(0o755)
    write(project / "local.bat", "")
    assert cmd_exe.lacks_program(line, project, {"PATH": str(tmp_path / "bin")}) == is_lacking
