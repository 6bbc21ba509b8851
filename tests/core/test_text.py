import pytest

from ralph_hooks.core import text

UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_every_form_of_unicode_is_read_without_a_notice(encoding, mark):
    data = f"{mark}- Привет\r\n".encode(encoding)
    assert text.decode(data) == "- Привет\n"
    assert text.encoding_notices("plan.md", data) == []
    assert text.encode_like(text.decode_exactly(data), data) == data


def test_windows_1252_is_read():
    assert text.decode("“Café” €".encode("cp1252")) == "“Café” €"


@pytest.mark.parametrize("data", ["Café".encode("cp1252"), "Привет".encode("cp1251"), "直す、".encode("shift_jis")])
def test_a_file_that_is_not_unicode_is_named_and_keeps_its_bytes(data):
    (notice,) = text.encoding_notices("plan.md", data)
    assert notice.startswith("plan.md is not Unicode")
    assert notice.endswith("Save it as UTF-8.")
    assert text.encode_like(text.decode_exactly(data), data) == data
