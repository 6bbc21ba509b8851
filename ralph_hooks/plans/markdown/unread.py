"""Finding what looks like open work or a check in a Markdown plan, but is not read as one."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import zip_longest

from ralph_hooks.plans.markdown import boxes, fields, placeholders
from ralph_hooks.plans.markdown.parts import Heading, Item, Line, as_text
from ralph_hooks.plans.markdown.sections import Section, words_of
from ralph_hooks.plans.remarks import Kind, Remark

_OPEN_BOX = r"(?:\[ \](?![(\[])|[☐⬜🔲□◻])"
# A box that begins a line, a value or a cell, or that ends one. In the middle of a sentence it is only mentioned.
_STRAY_BOX = rf"(?:^|[:|])[\s*_#]{{0,9}}{_OPEN_BOX}"
_STRAY_IN_LIST = rf"{_OPEN_BOX}[\s*_]{{0,9}}(?:$|\|)|^\[(?:[^\w\s\]]{{1,2}}|[oO]|TODO|WIP)\]\s"
# A number, an id or a symbol, as in "1.2 [ ] Title", "b) [ ] Title" and "- T001 [ ] Title".
_SHORT_LABEL = r"(?:[^\s\d\[]{0,12}\d[^\s\[]{0,12}|[^\w\s\[\"'(]{1,4}|[a-zA-Z]{1,4}[.)])"
_OTHER_BRACKETS = r"(?:\( {1,3}\)|\{ \}|\(\)(?=\s))\s*[^\s=>-]"  # but not code, such as "() => 1"
# A box that begins a line, perhaps after such a label, and may be escaped or run into a tag.
_BOX_AFTER_LABEL = rf"^(?:{_SHORT_LABEL}\s+|<li>\s*)?(?:\\?\[ \\?\]|\[\]\s|\uff3b\s\uff3d|{_OTHER_BRACKETS})"
# Some editors put each box in backticks. So does a legend, which goes on to say what the box means.
_QUOTED_BOX = r"`\[ \]`\s+(?![-\u2013\u2014=:\u2192]|(?:is|means|for|marks|indicates)\b)"
_NUMBERED_PHASE = r"(?:\d+ )*((?:phase|stage|step|milestone|sprint|task|story|epic|week|iteration) \d+)"
_OPEN_STATE = r"to ?do|pending|not (?:yet )?(?:started|done)|in progress"
_OPEN_WORK = (
    rf"(?:\d+ )*(?:{_OPEN_STATE}|to ?dos|next steps|remaining(?: work| tasks)?|backlog|pending tasks"
    r"|(?:open|known) (?:tasks|issues|bugs))"
)
_OPEN_SYMBOL = r"[☐⬜🔲🔄🚧⏳]"  # in a heading, they mean the same in any language
_OPEN_STATUS = rf"status (?:{_OPEN_STATE})\b"
_PARTLY_DONE = r"(?i)(?:\b(?:not|not yet|partly|partially|mostly|almost)|\b\d?\d ?%) (?:completed?|done)\b"
_MARKED_DONE = r"[✅✓✔☑]|~~|\b(?:COMPLETED?|DONE)\b|(?i:[-–—(\[:] ?(?:completed?|done)\W{0,9}$)"
_CHECK_KEY = r"(?:verif(?:y|ication|ied)|validat(?:e|ion)|checks?)(?:[ _-](?:with|by|using|command|cmd))?"
_COLON = r"[*_]{0,2} ?:[*_]{0,2}\s{0,9}"
_CHECK_IN_TEXT = (
    rf"(?i)(?<=[(\[])(?:verify|verification|check){_COLON}\S"  # as in "(verify: make test)"
    rf"|(?<![^\W_]){_CHECK_KEY}{_COLON}[^`]{{0,40}}`"
    rf"|(?<![^\W_])tests?(?: command)?{_COLON}(?:run )?`[^`\s]+ "  # one word is more likely a file's name
)
_CHECK_LABEL = rf"(?i)[*_]{{0,2}}{_CHECK_KEY}{_COLON}"


def stray_boxes(lines: Sequence[Line]) -> Iterator[Remark]:
    """Find open boxes with no bullet, at the end of an item, or with a mark that Ralph does not know."""
    for line, following in zip_longest(lines, lines[1:]):
        if _has_stray_box(line):
            yield Remark(Kind.STRAY_BOX, line.number, line.text)
        elif line.text == "[ ]" and following and _continues(following, line):
            yield Remark(Kind.STRAY_BOX, line.number, f"[ ] {following.text}")


def indented_boxes(lines: Sequence[Line]) -> Iterator[Remark]:
    """Find the open boxes in lines that were taken for an indented example."""
    for line in lines:
        box = boxes.in_bullet(line.text, 0)
        is_open = box and not boxes.is_done(line.text[box.start : box.end])
        if is_open or _has_stray_box(line):
            yield Remark(Kind.INDENTED_BOX, line.number, line.text)


def nested_fences(lines: Sequence[Line]) -> Iterator[Remark]:
    """Name the fences that open inside a like one. The outer one's end then begins a fence that nobody meant."""
    return (Remark(Kind.NESTED_FENCE, line.number, line.text) for line in lines)


def _has_stray_box(line: Line) -> bool:
    text = line.text
    if line.kind == "bullet" and re.match(_QUOTED_BOX, text):
        text = text.replace("`", "", 2)
    prose = re.sub(r"`[^`]*`", "code", text)
    rest = words_of(prose)
    if not rest or boxes.names_a_state(rest):  # a legend, as in "[ ] = not started"
        return False
    if line.kind in ("bullet", "row") and re.search(_STRAY_IN_LIST, prose):
        return True
    return bool(re.search(_STRAY_BOX, prose) or re.match(_BOX_AFTER_LABEL, prose))


def _continues(line: Line, above: Line) -> bool:
    return line.number == above.number + 1 and line.indent > above.indent


def unrun_checks(lines: Sequence[Line], check_lines: Collection[int]) -> Iterator[Remark]:
    """Find the lines that begin with Verify or Check and gave no task a check."""
    for line in lines:
        head = fields.keyed(line)
        if head and head.field == "check" and line.number not in check_lines:
            yield Remark(Kind.NOT_A_CHECK, line.number, line.text)


def checks_in_text(item: Item, detail: Sequence[Line]) -> Iterator[Remark]:
    """Find what reads like a check in a task's title or detail, such as "(verify: make)" or "Validation: `make`"."""
    lines = [item.line._replace(text=item.box.title), *detail]
    for line, following in zip_longest(lines, lines[1:]):
        if line.kind in ("code", "comment"):
            continue
        is_above_code = following and (following.kind == "fence" or following.text.startswith("`"))
        if found := re.search(_CHECK_IN_TEXT, line.text):
            yield Remark(Kind.NOT_A_CHECK, line.number, line.text[found.start() :])
        elif is_above_code and re.fullmatch(_CHECK_LABEL, line.text):
            yield Remark(Kind.NOT_A_CHECK, line.number, line.text)


def boxless_sections(
    headings: Sequence[Heading], sections: Sequence[Section], items: Sequence[Item]
) -> Iterator[Remark]:
    """Find the outermost sections that are named like work, hold no box, and are neither done nor optional."""
    with_boxes = _with_outer({item.heading for item in items}, sections)
    phases_with_boxes = {_phase_name(headings[index]): headings[index].level for index in with_boxes}
    covered = {item.heading for item in items if item.form == "heading"}  # and then the sections inside those
    for index, heading in enumerate(headings):
        section = sections[index]
        is_inside_covered = section.outer is not None and section.outer in covered
        if is_inside_covered or section.optional or _is_marked_done(heading):
            covered.add(index)
        elif index not in with_boxes and _is_named_like_work(heading, phases_with_boxes):
            covered.add(index)
            yield Remark(Kind.BOXLESS_SECTION, heading.line.number, heading.text, _text_of(index, headings))


def _is_marked_done(heading: Heading) -> bool:
    return bool(re.search(_MARKED_DONE, heading.text)) and not re.search(_PARTLY_DONE, heading.text)


def _with_outer(indexes: Collection[int | None], sections: Sequence[Section]) -> set[int]:
    found = set()
    for index in indexes:
        while index is not None:
            found.add(index)
            index = sections[index].outer
    return found


def _phase_name(heading: Heading) -> str:
    found = re.match(_NUMBERED_PHASE, words_of(heading.text[:200]))
    return found[1] if found else ""


def _is_named_like_work(heading: Heading, phases_with_boxes: Mapping[str, int]) -> bool:
    if phase := _phase_name(heading):
        # At a deeper level, a heading such as "Phase 1 in detail" only describes a phase that is listed elsewhere.
        return heading.level <= phases_with_boxes.get(phase, heading.level)
    said = [line.text[:200] for line in heading.intro if line.kind in ("bullet", "text", "row")]
    if all(placeholders.is_bare(text) for text in said):
        return False
    title = heading.text[:200]
    if re.fullmatch(_OPEN_WORK, words_of(title)) or re.search(_OPEN_SYMBOL, title):
        return True
    return any(re.match(_OPEN_STATUS, words_of(text)) for text in said)


def _text_of(index: int, headings: Sequence[Heading]) -> str:
    """Return the text of a section that holds no task, with its sub-sections."""
    parts = [as_text(headings[index].intro)]
    for inner in range(index + 1, len(headings)):
        if headings[inner].level <= headings[index].level:
            break
        parts += [headings[inner].text, as_text(headings[inner].intro)]
    return "\n".join(part for part in parts if part)
