"""Every command, flag, key, default, exit code and JSON field of a release is still there."""

import json
from pathlib import Path

import pytest

from scripts.save_release import surface
from tests.rig.box import ROOT
from tests.rig.scripted import SAY_DONE, put

RUN = ("run", "Go", "--agent-cmd")
# In this order, as each needs what those before it have left.
SESSION = [
    (2, "run", "--max-iterations", "many"),
    (2, "rollback", "0", "--yes"),
    (1, *RUN, "no-such-program"),
    (0, "init", "--yes", "--json"),
    (0, "tasks", "--plan", "plan.md", "--json"),
    (0, *RUN, "true", "--dry-run", "--json"),
    (5, *RUN, "echo '<blocked>Why?</blocked>'"),
    (4, *RUN, "true", "--stall-after", "1"),
    (4, *RUN, "true"),
    (0, "--reset-circuit"),
    (130, *RUN, "kill $PPID; sleep 60"),
    (3, "run", "--plan", "plan.md", "--agent-cmd", "true", "--max-iterations", "1", "--json"),
    (0, "status", "--json"),
    (0, "--status"),
    (0, *RUN, f"touch made; {SAY_DONE}", "--verify", "test -f made", "--json"),
    (0, "stats", "--json"),
    (2, "resume"),
]


def test_the_list_of_each_release_still_holds():
    today = set(surface(ROOT).splitlines())
    lists = list(Path(__file__).parent.glob("*.txt"))
    assert lists
    for file in lists:
        assert [fact for fact in file.read_text("utf-8").splitlines() if fact not in today] == []


def shape(value, path=""):
    """Name every field in a JSON value, with its type unless it is null."""
    yield path
    if value is not None:
        yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from shape(inner, f"{path}.{name}")
    elif isinstance(value, list):
        for inner in value:
            yield from shape(inner, f"{path}[]")


def shapes_printed(command, folder):
    put(folder, {"plan.md": "- [ ] Clock\n"})
    found = set()
    for code, *words in SESSION:
        done = command(*words, cwd=folder)
        assert done.returncode == code, (words, done.stdout, done.stderr)
        if {"--json", "--status"} & set(words):
            documents = done.stdout.splitlines() if done.stdout.startswith('{"') else [done.stdout]
            found.update(field for text in documents for field in shape(json.loads(text), " ".join(words)))
    return found


@pytest.mark.posix
def test_the_same_session_gives_the_same_exit_codes_and_fields(old, ralph, tmp_path):
    released = shapes_printed(old, tmp_path / "then")
    assert "--status.loop_count: number" in released
    assert released - shapes_printed(ralph, tmp_path / "now") == set()
