"""A Word document as Markdown."""

from __future__ import annotations

import io
import zipfile
from html.parser import HTMLParser

import mammoth

_MOST_TAGS = 500_000  # each one costs hundreds of bytes once parsed
_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='List Bullet 2'] => ul|ol > li > ul > li:fresh
p[style-name='List Number'] => ol > li:fresh
p[style-name='List Number 2'] => ul|ol > li > ol > li:fresh
"""


class TooLarge(Exception):
    pass


def to_markdown(data: bytes, limit: int) -> str:
    # Pictures are never opened: one may be a link to any file on this machine.
    html = mammoth.convert_to_html(_text_parts(data, limit), style_map=_STYLES, convert_image=lambda image: []).value
    writer = _Markdown()
    writer.feed(html)
    writer.close()
    return "".join(writer.parts).strip() + "\n"


def _text_parts(data: bytes, limit: int) -> io.BytesIO:
    """The archive's XML alone, measured as it is unpacked, because the sizes that a zip file states may be lies."""
    parts, tags = io.BytesIO(), 0
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(parts, "w") as target:
        for member in {member.filename: member for member in source.infolist()}.values():
            if member.filename.endswith((".xml", ".rels")):
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile("Word does not use this kind of compression")
                with source.open(member) as file:
                    content = file.read(limit + 1)
                limit, tags = limit - len(content), tags + content.count(b"<")
                if limit < 0 or tags > _MOST_TAGS:
                    raise TooLarge
                target.writestr(member.filename, content)
    return parts


class _Markdown(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.lists = self.cells = 0
        self.link = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.lists += tag in ("ul", "ol")
        self.cells += tag in ("td", "th")
        if tag == "a":
            self.link = dict(attrs).get("href") or ""
        elif tag == "tr":
            self.parts.append("\n|")
        elif self.cells:
            self.parts.append(" " if tag in ("p", "li", "br") else "")
        elif tag == "li":
            self.parts.append(f"\n{'  ' * (self.lists - 1)}- ")
        elif tag[0] == "h" and tag[1:].isdigit():
            self.parts.append(f"\n\n{'#' * int(tag[1:])} ")
        elif tag == "br":
            self.parts.append(f"\n{'  ' * self.lists}")
        elif tag in ("p", "table"):
            self.parts.append(" " if self.lists else "\n\n" if tag == "p" else "\n")

    def handle_endtag(self, tag: str) -> None:
        self.lists -= tag in ("ul", "ol")
        if tag in ("td", "th"):
            self.cells -= 1
            self.parts.append(" |")
        elif tag == "a" and self.link[:1] not in ("", "#"):
            self.parts.append(f" ({self.link})")

    def handle_data(self, data: str) -> None:
        self.parts.append(data)
