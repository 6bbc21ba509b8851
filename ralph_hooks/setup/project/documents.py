"""A requirements document as text: Markdown, plain text, JSON, YAML, Word or PDF."""

from __future__ import annotations

import io
import logging
from pathlib import Path
from typing import NamedTuple

import pypdf

from ralph_hooks import plans
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import decode, encoding_notices, listed, one_line
from ralph_hooks.setup.project import word

LIMIT = 50_000_000
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # also the wrapper of a .docx that has a password


class Document(NamedTuple):
    name: str  # for its text, once saved
    text: str
    notices: tuple[str, ...] = ()
    tag: str = ""  # Taskmaster's current tag, if this is its file


def read(path: Path) -> Document:
    if not path.is_file():
        problem = "not a file" if path.exists() else "not there"
        raise UsageError(f"{path} is {problem}. Name a requirements document.")
    with path.open("rb") as file:
        data = file.read(LIMIT + 1)
    if len(data) > LIMIT:
        raise _too_large(path)
    if not data:
        raise _empty(path)
    suffix = path.suffix.lower()
    if data.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data or suffix == ".docx":
            raise _encrypted(path)
        raise UsageError(f"{path} is in an old Office format. Save it as .docx and try again.")
    if data.startswith(b"%PDF-") or suffix == ".pdf":
        return _pdf(path, data)
    if data.startswith(b"PK\x03\x04") or suffix == ".docx":
        return _word(path, data)
    return _plain_text(path, data)


def _plain_text(path: Path, data: bytes) -> Document:
    text = decode(data)
    if "\0" in text or text.startswith("{\\rtf"):
        what = "has NUL bytes" if "\0" in text else "is RTF"
        raise UsageError(f"{path} {what}, so it is not Markdown, text, JSON, Word or PDF. Save it as one of those.")
    if not text.strip():
        raise _empty(path)
    return Document(path.name, text, tuple(encoding_notices(path.name, data)), plans.current_tag(path))


def _pdf(path: Path, data: bytes) -> Document:
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        pages = _pdf_pages(path, data)
    except UsageError:
        raise
    except Exception as error:  # a damaged file can make the parser fail in any way
        if isinstance(error, pypdf.errors.DependencyError) and b"/Encrypt" in data:
            raise _encrypted(path) from None
        raise _damaged(path, "PDF", error) from None
    if not any(pages):
        raise _scanned(path)
    text = "\n\n".join(page for page in pages if page) + "\n"
    # A font's table can map a character to half a surrogate pair, which no file can hold.
    text = text.encode(errors="replace").decode().replace("\0", "")
    document = Document(f"{path.stem}.txt", text)
    if blank := [str(number) for number, page in enumerate(pages, 1) if not page]:
        notice = f"No text on page {listed(blank, 10)} of {path.name}. What is scanned or damaged there was left out."
        return document._replace(notices=(notice,))
    return document


def _pdf_pages(path: Path, data: bytes) -> list[str]:
    reader = pypdf.PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):  # one that only forbids editing has no password
        raise _encrypted(path)
    pages = []
    size = 0
    for page in reader.pages:
        pages.append(page.extract_text().strip())
        size += len(pages[-1])
        if size > LIMIT:
            raise _too_large(path)
    return pages


def _word(path: Path, data: bytes) -> Document:
    try:
        text = word.to_markdown(data, LIMIT)
    except word.TooLarge:
        raise UsageError(f"{path} is too large once unpacked. Split it, or save it as text.") from None
    except Exception as error:
        raise _damaged(path, "Word document", error) from None
    if not text.strip("|-# \n"):
        raise _scanned(path)
    return Document(f"{path.stem}.md", text)


def _empty(path: Path) -> UsageError:
    return UsageError(f"{path} is empty. Write the requirements in it first.")


def _too_large(path: Path) -> UsageError:
    return UsageError(f"{path} holds more than the limit of {LIMIT // 1_000_000} MB. Split it, or save it as text.")


def _encrypted(path: Path) -> UsageError:
    return UsageError(f"{path} is encrypted. Save a copy without the password, and use that.")


def _scanned(path: Path) -> UsageError:
    return UsageError(f"{path} has no text; it is probably scanned. Run text recognition (OCR) on it first.")


def _damaged(path: Path, kind: str, error: Exception) -> UsageError:
    return UsageError(f"{path} is damaged, or is no {kind} ({one_line(str(error), 100)}). Save or export it again.")
