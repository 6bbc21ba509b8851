import re

import pytest

from ralph_hooks.hosts import commands
from tests.rig.box import CACHE, ROOT
from tests.rig.scripted import DONE, FakeHost, commit_all, git, put

OLDEST_PYTHON = CACHE / "python3.9"


@pytest.fixture(params=["gemini", "claude"])
def host(request, project):
    """A host whose loop has changed one file and added another. The hook has only Python 3.9 and its library."""
    put(project, {"a.txt": "old\n", ".gitignore": "*.db\n", "shop.db": "rows"})
    commit_all(project)
    host = FakeHost(request.param, project, python=OLDEST_PYTHON)
    host.type('/ralph:loop "Rename things. Carefully." --completion-promise DONE')
    put(project, {"a.txt": "new\n", "my docs/b.txt": "b\n"})
    return host


def answer(host, command):
    """Return the hook's own answer. A prompt that would reach the model has none."""
    output = host.type(command)
    if host.host == "gemini":
        assert output["decision"] == "deny"
        return re.sub(r"(?m)^( *)(`+) ?(.*?) ?\2$", r"\1\3", output["reason"])  # as its screen shows a line of code
    assert output["continue"] is False
    return output["stopReason"]


def test_diff_and_report_show_what_the_commands_show(host, ralph):
    host.reply(f"Renamed them.\n{DONE}")
    assert answer(host, '/ralph:diff 1 -- "my docs"').endswith(ralph("diff", "my docs").stdout.rstrip())
    assert answer(host, "/ralph:diff --stat").endswith(ralph("diff", "--stat").stdout.rstrip())
    report = answer(host, "/ralph:report")
    in_terminal = ralph("report").stdout.strip()
    assert "Renamed them." in report
    assert report.partition("Next")[0] == in_terminal.partition("Next")[0]
    assert "Review  /ralph:diff --loop" in report


def test_a_rollback_happens_at_once_and_can_be_undone(host, project):
    host.reply(DONE)
    assert "`/ralph:rollback N`" in answer(host, "/ralph:rollback")
    undo = answer(host, "/ralph:rollback 0").rpartition("To undo this: ")[2]
    assert (project / "a.txt").read_text() == "old\n"
    answer(host, undo)
    assert (project / "a.txt").read_text() == "new\n"


def test_the_rescue_that_an_ending_offers_works(host, project):
    git("clean", "-fqX")
    assert "`/ralph:rescue` brings that back" in str(host.reply(DONE))
    assert "shop.db" in answer(host, "/ralph:rescue")
    assert (project / "shop.db").read_text() == "rows"


def test_the_approval_that_an_ending_offers_works(host, project, store):
    put(project, {"tests/want": "old\n", "got": "old\n"})
    host.type('/ralph:loop Change it --verify "cmp got tests/want"')
    put(project, {"tests/want": "new\n", "got": "new\n"})
    host.reply(DONE)
    assert "`/ralph:approve`" in str(host.reply(DONE))
    assert "You approved the changes to tests/want." in answer(host, "/ralph:approve")
    assert store.loops(project)[0].state == "done"


def test_changes_that_no_ending_has_shown_are_shown_before_they_are_approved(host, project, store):
    put(project, {"tests/want": "old\n", "got": "old\n", "plan.md": "- [ ] Change it\n"})
    host.type('/ralph:loop --plan plan.md --verify "cmp got tests/want" --max-iterations 1')
    put(project, {"tests/want": "new\n", "got": "new\n", "plan.md": "- [x] Change it\n- [ ] And more\n"})
    assert "+new" not in str(host.reply("Changed."))
    shown = answer(host, "/ralph:approve")
    assert "+new" in shown
    assert not store.loops(project)[0].approved.files
    answer(host, shown.rpartition("type `")[2].rstrip("`."))
    assert list(store.loops(project)[0].approved.files) == ["tests/want"]


def test_nothing_is_called_approved_before_the_user_has_answered(host, project, ralph):
    put(project, {"tests/want": "old\n", "got": "old\n"})
    host.type('/ralph:loop Change it --verify "cmp got tests/want"')
    put(project, {"tests/want": "new\n", "got": "new\n"})
    host.reply(DONE)
    host.reply(DONE)
    shown = ralph("approve").stdout
    assert "An approval covers the whole of each file." in shown
    assert "are approved" not in shown


def test_every_command_has_its_files_and_its_line_of_help():
    names = set(re.findall(r"^  /ralph:(\w+)", commands.help_text(), re.MULTILINE)) | {"help"}
    assert {path.stem for path in (ROOT / "commands/ralph").iterdir()} == names
    assert {path.stem for path in (ROOT / "claude/commands").iterdir()} == names
    assert [name for name in names if not commands.find(f"/ralph:{name}")] == []


def test_a_mistake_is_answered_and_leaves_the_loop_running(host, store, project):
    assert "unrecognized arguments: --stats" in answer(host, "/ralph:diff --stats")
    assert "No closing quotation" in answer(host, "/ralph:diff it's")
    assert "Run `/ralph:cancel` first" in answer(host, "/ralph:rollback 0")
    assert "under way is not shown" in answer(host, "/ralph:diff")
    assert store.loops(project)[0].state == "running"


def test_a_long_diff_is_cut_with_a_way_to_the_rest(host, project):
    put(project, {"big.txt": "a line\n" * 50_000})
    host.reply(DONE)
    text = answer(host, "/ralph:diff")
    assert len(text) < 21_000
    assert text.endswith("name one to see it.")


def test_a_target_is_an_option_only_where_there_is_a_number_to_improve(project, store):
    host = FakeHost("gemini", project)
    host.type("/ralph:loop Compile with --target 11")
    assert store.loops(project)[0].task == "Compile with --target 11"

    put(project, {".ralphrc": 'RALPH_MINIMIZE="echo 20"'})
    host.type("/ralph:loop Shrink it --target 11 --trust")
    assert store.loops(project)[0].settings.target == 11
    host.type("/ralph:cancel")
    host.type("/ralph:resume --target 12")
    assert store.loops(project)[0].settings.target == 12


def test_a_host_names_its_own_commands_for_a_loop_that_ran_in_a_terminal(project, ralph):
    ralph("run", "Say so", "--agent-cmd", f"echo '{DONE}'")
    host = FakeHost("claude", project)
    assert "`/ralph:rollback` lists" in answer(host, "/ralph:rollback 7")
    assert "review the work with `/ralph:diff`" in answer(host, "/ralph:report")
    assert "`ralph " not in answer(host, "/ralph:status")


def test_a_resume_takes_a_plain_word_for_its_results(project, store):
    host = FakeHost("gemini", project)
    host.type("/ralph:loop Fix it --verify true")
    host.type("/ralph:cancel")
    host.type("/ralph:resume --results reports")
    assert list(store.loops(project)[0].settings.results) == ["reports"]
