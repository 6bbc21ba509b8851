import subprocess

from ralph_hooks.core.model import Event
from tests.rig.box import RALPH, until
from tests.views import loops


def test_a_loop_in_a_host_is_told_from_the_store(store, project, ralph):
    events = [Event("refused", "Claim refused: no.")]
    loops.add(store, project, iterations=loops.worked(2), events=events, driver="claude", state="paused")
    shown = ralph("logs", "-f").stdout
    assert "Iteration 2: progress; 2 files +10 -3; 1 of 1 check failing; 30s, 1,500 tokens\n    Reply 2.\n" in shown
    assert "Claim refused: no." in shown
    one = ralph("logs", 1).stdout
    assert "Reply 1." in one and "test_tax" in one and "Reply 2." not in one
    missing = ralph("logs", 3)
    assert (missing.returncode, missing.stderr) == (2, "Error: Loop a1 has no iteration 3; its latest is 2.\n")
    assert "No check ran before loop a1" in ralph("logs", 0).stderr


def test_escape_sequences_are_spelt_out(store, project, ralph):
    loops.hostile(store, project)
    for args in ((), (1,)):
        shown = ralph("logs", *args).stdout
        assert loops.SPELT in shown and "\x1b" not in shown


def test_a_real_run_is_followed_to_its_end(store, project, ralph, agent, tmp_path):
    source = """
print(f"thinking {turn}")
while turn == 2 and not (here / "go").exists():
    time.sleep(0.05)
print(f"finished {turn}")
"""
    outputs = [tmp_path / "story", tmp_path / "second"]
    with subprocess.Popen([RALPH, "run", "Go", "--max-iterations", "2", *agent(source)]):
        try:
            until(lambda: [loop for loop in store.loops(project) if loop.finished])
            followers = []
            for path, args in zip(outputs, ([], ["2"]), strict=True):
                with path.open("w") as file:
                    followers.append(subprocess.Popen([RALPH, "logs", "-f", *args], stdout=file))
            until(lambda: all("thinking 2" in path.read_text() for path in outputs))
        finally:
            (tmp_path / "go").touch()
    assert [follower.wait(60) for follower in followers] == [0, 0]
    story, second = (path.read_text() for path in outputs)
    assert story.count("finished 2") == second.count("finished 2") == 1
    assert "limit of 2 iterations" in story and "thinking 1" not in second

    for log in (project / ".ralph/logs").iterdir():
        log.unlink()
    assert "finished 1" in ralph("logs", 1).stdout
