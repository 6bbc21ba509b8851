import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_hooks.core import rcfile
from ralph_hooks.core.errors import UsageError
from ralph_hooks.setup.project import templates


@given(st.text(" \n\t'\"\\$`(){}#;=&“”’aé", min_size=1))
def test_a_value_reads_back_as_it_was_meant(value):
    entries, warnings = rcfile.parse(templates.ralphrc({"project_name": value, "verify": value}), {"a": "other"})
    assert {key: entry.value for key, entry in entries.items()} == {"PROJECT_NAME": value, "VERIFY_COMMAND": value}
    assert not warnings


@pytest.mark.parametrize("value", ["a\rb", "a" * 20_000, "\udcff"])
def test_a_value_that_would_not_is_refused(value):
    with pytest.raises(UsageError, match="VERIFY_COMMAND"):
        templates.ralphrc({"verify": value})
