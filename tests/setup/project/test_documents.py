import pytest

from ralph_hooks.core.errors import UsageError
from ralph_hooks.setup.project import documents, word
from tests.setup.project.samples import PRD, docx, paragraph, pdf


def read(project, name, data):
    (project / name).write_bytes(data)
    return documents.read(project / name)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_saved_on_windows(project, encoding):
    document = read(project, "a.md", PRD.replace("\n", "\r\n").encode(encoding))
    assert document.text == PRD
    assert len(document.notices) == (encoding == "cp1252")


def test_word_keeps_headings_lists_and_tables(project):
    row = f"<w:tr><w:tc>{paragraph('Limit')}</w:tc><w:tc>{paragraph('a &lt; 9')}</w:tc></w:tr>"
    parts = [("Timer", "Heading 1"), ("Count.", "List Bullet"), ("Down", "List Bullet 2"), ("Ring", "List Bullet")]
    document = read(project, "a.docx", docx("".join(paragraph(*part) for part in parts) + f"<w:tbl>{row}</w:tbl>"))
    assert document == documents.Document("a.md", "# Timer\n- Count.\n  - Down\n- Ring\n\n| Limit | a < 9 |\n", ())


@pytest.mark.parametrize("password", [None, ""])
def test_pdf_names_the_pages_without_text(project, password):
    document = read(project, "a.pdf", pdf(["One", "Two"], [], ["Three"], password=password))
    assert document[:2] == ("a.txt", "One\nTwo\n\nThree\n")
    assert "page 2 of" in document.notices[0]


BAD = {
    "scan.pdf": (pdf([], []), "scanned"),
    "locked.pdf": (pdf(["Secret"], password="x"), "encrypted"),
    "cut.pdf": (pdf(["One"])[:300], "damaged"),
    "words.pdf": (b"just words", "damaged"),
    "scan.docx": (docx(paragraph("")), "scanned"),
    "locked.docx": (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
    "cut.docx": (docx(paragraph("One"))[:200], "damaged"),
    "old.doc": (b"\xd0\xcf\x11\xe0\0\0", "Save it as .docx"),
    "picture.png": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not Markdown"),
    "empty.pdf": (b"", "empty"),
    "blank.md": (b" \n", "empty"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_told_apart(project, name):
    with pytest.raises(UsageError, match=f"{name} .*{BAD[name][1]}"):
        read(project, name, BAD[name][0])


def test_the_size_limit(project):
    with (project / "a.md").open("wb") as file:
        file.truncate(documents.LIMIT + 1)
    with pytest.raises(UsageError, match="50 MB"):
        documents.read(project / "a.md")


@pytest.mark.parametrize("body", [lambda: " " * documents.LIMIT, lambda: "<w:p/>" * word._MOST_TAGS])
def test_a_small_archive_that_unpacks_to_too_much(project, body):
    with pytest.raises(UsageError, match="too large once unpacked"):
        read(project, "a.docx", docx(body()))
