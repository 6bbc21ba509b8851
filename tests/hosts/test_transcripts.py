import json
import os

from ralph_hooks.hosts import transcripts


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_both_directions_pass_over_the_same_bad_lines(tmp_path):
    too_long = json.dumps({"n": "x" * 9_000_000}).encode()
    spans_blocks = json.dumps({"n": 2, "text": "y" * 200_000}).encode()
    path = tmp_path / "transcript"
    path.write_bytes(b"\n".join([b'{"n": 1}', b"{cut", too_long, b"[1]", spans_blocks, b'{"n": 3, "t": "\xff"}', b""]))
    assert [record["n"] for record in transcripts.forwards(str(path), 0, path.stat().st_size)] == [1, 2, 3]
    assert [record["n"] for record in transcripts.backwards(str(path))] == [3, 2, 1]


def test_a_follower_gives_each_record_once_when_its_line_is_whole(tmp_path):
    path = tmp_path / "transcript"
    follower = transcripts.Follower()
    append(path, b'{"n": 1}\n{"n"')
    assert list(follower.news([path])) == [{"n": 1}]
    assert list(follower.news([path])) == []
    append(path, b': 2}\n{"n": 3}\n')
    assert list(follower.news([path])) == [{"n": 2}, {"n": 3}]


def test_a_follower_leaves_old_transcripts_unread(tmp_path):
    path = tmp_path / "transcript"
    append(path, b'{"n": 1}\n')
    os.utime(path, (0, 0))
    assert list(transcripts.Follower().news([path])) == []
