import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ralph_hooks.plans.markdown.scanner import Scanner


def scanned(text):
    """Each task's title, its parent's, and its heading."""
    scanner = Scanner(text)
    list(scanner.scan())
    titles = {index: item.box.title for index, item in enumerate(scanner.items)}
    headings = {index: heading.text for index, heading in enumerate(scanner.headings)}
    return [(item.box.title, titles.get(item.parent), headings.get(item.heading)) for item in scanner.items]


def by_commonmark(text):
    tokens, found, around, heading = MarkdownIt().parse(text), [], [None], None
    for number, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0:
            heading = tokens[number + 1].content
        elif token.type == "list_item_open":
            box = tokens[number + 1].type == "paragraph_open" and re.match(
                r"\[[ xX]\] (.+)", tokens[number + 2].content
            )
            found += [(box[1], around[-1], heading)] if box else []
            around.append(box[1] if box else around[-1])
        elif token.type == "list_item_close":
            around.pop()
    return found


def item(bullet, text, blocks):
    return [f"{bullet} {text}", *(" " * (len(bullet) + 1) + line for block in blocks for line in block)]


EXAMPLES = st.lists(st.sampled_from(["- [ ] example", "  * [x] example", "", "# Optional", "``", "> ```"]), max_size=3)
FENCES = st.builds(
    lambda mark, info, lines: [mark + info, *lines, mark],
    st.sampled_from(["```", "~~~~"]),
    st.sampled_from(["", "md"]),
    EXAMPLES,
)
COMMENTS = EXAMPLES.map(lambda lines: ["<!--", *lines, "-->"]) | st.just(["<!-- - [ ] example -->"])
LEAVES = FENCES | COMMENTS | st.sampled_from([[""], ["", "prose - [ ] x", ""], ["", "***"]])
TEXTS = st.sampled_from(["[ ] @", "[ ] @", "[x] @", "[X] @", "plain", "[x](link)", "[2031-04-05] date", "`[ ]` code"])
BULLETS = st.sampled_from(["-", "*", "+", "1.", "1)"])
BLOCKS = st.recursive(
    LEAVES | st.builds(item, BULLETS, TEXTS, st.just([])),
    lambda inner: st.builds(item, BULLETS, TEXTS, st.lists(inner, max_size=4)),
    max_leaves=8,
)
QUOTES = BLOCKS.map(lambda lines: ["", "prose", "", *(f"> {line}" for line in lines), "", "prose", ""])
HEADINGS = st.sampled_from([["## @"], ["# @ #"], ["", "@", "---"], ["", "Like this:", "", "    - [ ] example", ""]])


@settings(max_examples=400)
@given(st.lists(BLOCKS | HEADINGS | QUOTES, max_size=8))
def test_agrees_with_commonmark(blocks):
    text = "".join(f"{line}\n".replace("@", f"t{n}") for n, line in enumerate(x for block in blocks for x in block))
    assert scanned(text) == by_commonmark(text)


@pytest.mark.parametrize(
    "line",
    [
        "• [ ] a",
        "-[ ] a",
        "- [] a",
        "- [ ]a",
        "\t- [ ] a",
        "-\t[ ]\ta",
        "-\xa0[\xa0]\xa0a",
        "- [/] a",
        "\x1b[32m- [ ] a",
        "- [ x] a",
        "> 7) [ ] a",
    ],
)
def test_sloppy_checkboxes_are_tasks(line):
    assert scanned(f"# H\n\n{line}\n") == [("a", None, "H")]


@pytest.mark.parametrize(
    "text",
    [
        "---\ntodo:\n- [ ] example\n---\n- [ ] a",
        "---\n\n- [ ] a\n\n---\n",
        "- [1] a source\n- [ ]\n- [x]: http://x\n- [ ] a",
        "- note\n  ```\n  never closed\n- [ ] a",
        "- note\n  ```\nunindented\n  ```\n- [ ] a",
        "````\n```\n- [ ] example\n```\n````\n- [ ] a",
        "<details>\n- [ ] a\n</details>",
    ],
)
def test_only_the_task_is_found(text):
    assert scanned(text) == [("a", None, None)]
