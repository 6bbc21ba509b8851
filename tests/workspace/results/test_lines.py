from ralph_hooks.workspace.results.lines import Lines


def test_a_flood_is_passed_over_until_the_first_sign_even_if_that_comes_in_two_pieces():
    read = []
    lines = Lines([read.append], [b"=== "])
    flood = (b"x" * 999 + b"\n") * 1100
    for piece in (flood, b"passed over\n==", b"= RUN TestA\n", flood, b"the end"):
        lines.feed(piece)
    lines.finish()
    assert [line for line in read if line[0] != "x"] == ["=== RUN TestA", "the end"]
    assert len(read) == 2202
