import subprocess

import pytest


@pytest.mark.parametrize(("typed", "offered"), [("ralph repo", ["report"]), ("ralph logs --fo", ["--follow"])])
def test_bash_completes_commands_and_options(project, typed, offered):
    script = f"""eval "$(ralph completion bash)"
        COMP_WORDS=({typed}); COMP_CWORD={typed.count(" ")}; _ralph_completion ralph; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == offered


def test_other_shells(ralph):
    assert ralph("completion", "zsh").stdout.startswith("#compdef ralph")
    assert "--command ralph" in ralph("completion", "fish").stdout
    refused = ralph("completion", "csh")
    assert (refused.returncode, "'bash', 'zsh', 'fish'" in refused.stderr) == (2, True)
