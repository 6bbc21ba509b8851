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
    """Copy the archive's XML alone. It is measured as it is unpacked, since the sizes in a zip file may be lies."""
    parts = io.BytesIO()
    room = limit
    tags = 0
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(parts, "w") as target:
        members = {member.filename: member for member in source.infolist()}  # a name may be there twice
        for name, member in members.items():
            if not name.endswith((".xml", ".rels")):
                continue
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("Word does not use this kind of compression")
            with source.open(member) as file:
                content = file.read(room + 1)
            room -= len(content)
            tags += content.count(b"<")
            if room < 0 or tags > _MOST_TAGS:
                raise TooLarge
            target.writestr(name, content)
    return parts


class _Markdown(HTMLParser):
    """Turns the plain HTML that mammoth writes into Markdown."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.open_lists = 0
        self.open_cells = 0
        self.link = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("ul", "ol"):
            self.open_lists += 1
        elif tag in ("td", "th"):
            self.open_cells += 1
        elif tag == "a":
            self.link = dict(attrs).get("href") or ""
        else:
            self.parts.append(self._opening(tag))

    def _opening(self, tag: str) -> str:
        """Return the Markdown that begins an element."""
        if tag == "tr":
            return "\n|"
        if self.open_cells:  # a row has to stay on one line
            return " " if tag in ("p", "li", "br") else ""
        if tag == "li":
            return f"\n{'  ' * (self.open_lists - 1)}- "
        if tag == "br":
            return f"\n{'  ' * self.open_lists}"
        if tag.startswith("h") and tag[1:].isdigit():
            return f"\n\n{'#' * int(tag[1:])} "
        if tag in ("p", "table") and self.open_lists:
            return " "
        return {"p": "\n\n", "table": "\n"}.get(tag, "")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("ul", "ol"):
            self.open_lists -= 1
        elif tag in ("td", "th"):
            self.open_cells -= 1
            self.parts.append(" |")
        elif tag == "a" and self.link and not self.link.startswith("#"):
            self.parts.append(f" ({self.link})")

    def handle_data(self, data: str) -> None:
        self.parts.append(data)
