import pytest

from ralph_hooks.core.test_changes import fates
from tests.core.world import suite


@pytest.mark.parametrize(
    ("before", "now", "old_tests", "changed", "rewritten", "lost"),
    [
        # A failure in the open does not hide another test's loss.
        ("-a +b", "-a", "-a -b", ["test.py"], [], ["b"]),
        # The run of the old tests stopped at its first failure, before b.
        ("+a +x::b", "+a +x::b", "-a", ["test.py"], ["a"], []),
        ("+a +x::b", "+a +x::b", "-a", ["test.py", "x"], ["a", "x::b"], []),
        ("+a +x::b", "+a", "-a", ["test.py"], ["a"], ["x::b"]),
        ("+a +x::b", "-a", "-a", [], [], []),
        # It was not stopped, so b is missing for another reason.
        ("+a +x::b", "+a +x::b", "+a", [], ["x::b"], []),
        ("+x::b", "+x::b", "!x", [], ["x::b"], []),
        # Another parameter makes up for a missing one, but not for one that fails.
        ("+a[1]", "+a[2]", "-a[1] +a[2]", [], ["a[1]"], []),
        ("+a[1] +a[2]", "+a[1] ~a[2]", "-a[1] -a[2]", ["test.py"], ["a[1]"], ["a[2]"]),
        # A file that could not be loaded.
        ("!x", "+x::b", "+x::b", [], [], []),
        ("!x", "+a", "!x +a", ["x"], [], ["x"]),
        ("!x", "!y", "!y", [], [], []),
    ],
)
def test_fates(before, now, old_tests, changed, rewritten, lost):
    found = fates(suite(before), suite(now), suite(old_tests), changed, excused=())
    assert found.rewritten == rewritten
    assert found.lost == lost
