from ralph_hooks.views.tail import Tail, live_log
from tests.views import loops


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_a_log_is_followed_as_it_appears_grows_is_emptied_and_is_renamed(tmp_path):
    path = tmp_path / "live.log"
    tail = Tail(path)
    assert tail.read() == ""
    append(path, b"one \xc3")
    assert tail.read() == "one "
    append(path, b"\xb8\n")
    assert (tail.read(), tail.read()) == ("ø\n", "")
    path.write_bytes(b"a longer second run\n")
    assert tail.read() == "a longer second run\n"
    path.rename(tmp_path / "live.log.1")
    append(path, b"a longer second run\nagain\n")
    assert tail.read() == "a longer second run\nagain\n"


def test_a_reader_that_is_far_behind_skips_to_whole_lines(tmp_path):
    path = tmp_path / "live.log"
    append(path, b"old line\n" * 10_000 + b"last\n")
    tail = Tail(path)
    assert tail.read(most=18) == "old line\nlast\n"
    append(path, b"next\n")
    assert tail.read(most=18) == "next\n"


def test_the_live_log_belongs_to_the_run_that_wrote_last(store, project):
    resumed = loops.add(store, project, "resumed", state="done", updated=30)
    newer = loops.add(store, project, "newer", state="done", updated=20)
    hosted = loops.add(store, project, "hosted", driver="claude")
    assert [live_log(store, loop) for loop in (resumed, newer, hosted)] == [project / ".ralph/live.log", None, None]
