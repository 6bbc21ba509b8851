"""Requirements in each format, and a look at what a command left behind."""

import io
import json
import zipfile

import pypdf
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from ralph_hooks import plans

PRD = """\
# Timer

A kitchen timer for the café.

## Overview

- People burn their eggs

## Should have

- Pause the count

## Must have

1. Count down from a
   given time
   - Shows minutes and seconds
2. Ring at zero

## Themes

The colours follow the system.

## Out of scope

- Alarms

## Nice to have

- Play a tune
"""
ANSWER = json.dumps(
    {
        "goal": "Build a kitchen timer.",
        "tasks": [
            {"id": "ring", "title": "Ring at zero", "priority": "high", "depends_on": ["count"]},
            {"id": "count", "title": "Count down", "acceptance_criteria": ["Shows minutes"]},
        ],
    }
)


def tree(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def planned(project):
    return plans.load(project / ".ralph/fix_plan.md").tasks


def pdf(*pages, password=None):
    writer, name = pypdf.PdfWriter(), NameObject
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    fonts = DictionaryObject({name("/F"): DictionaryObject({name(key): name(value) for key, value in font.items()})})
    for lines in pages:
        page, content = writer.add_blank_page(600, 800), StreamObject()
        content.set_data(f"BT /F 12 Tf 14 TL 50 750 Td {' '.join(f'({line}) Tj T*' for line in lines)} ET".encode())
        page[name("/Resources")] = DictionaryObject({name("/Font"): fonts})
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="RC4-128")
    writer.write(data := io.BytesIO())
    return data.getvalue()


def paragraph(text, style=""):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'


def docx(body):
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    styles = "".join(
        f'<w:style w:type="paragraph" w:styleId="{name}"><w:name w:val="{name}"/></w:style>'
        for name in ("Heading 1", "List Bullet", "List Bullet 2")
    )
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f"<w:document {space}><w:body>{body}</w:body></w:document>")
        archive.writestr("word/styles.xml", f"<w:styles {space}>{styles}</w:styles>")
    return data.getvalue()
