"""The README and the pages in docs/ agree with each other and with the command line."""

import re

from ralph_hooks.core.settings import SETTINGS
from tests.rig.box import ROOT

README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, ROOT / "examples/README.md", *MANUAL]
FENCE = re.compile(r"(?ms)^```.*?^```")


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """The targets that are in this repository."""
    return [target for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in target]


def anchors(page):
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [f"{page.name}: {link}" for page in PAGES for link in links(page) if not leads_somewhere(page, link)]
    assert broken == []


def test_the_readme_lists_every_page():
    table = README.read_text(encoding="utf-8").partition("## Docs")[2]
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in table] == []


def test_the_commands_to_paste_have_only_real_options():
    known = set(re.findall(r"--[a-z-]+", (ROOT / "docs/reference.md").read_text(encoding="utf-8")))
    typed = set()
    for page in PAGES:
        code = "\n".join(FENCE.findall(page.read_text(encoding="utf-8"))).replace("\\\n", "")
        for command in re.findall(r"(?m)^(?:ralph |/ralph:).*", code):
            unquoted = re.sub(r"\"[^\"]*\"|'[^']*'", "", command)
            typed.update(re.findall(r"--[a-z-]+", unquoted))
    assert "--verify" in typed
    assert typed - known == set()


def test_every_key_that_needs_approval_is_named():
    approvals = prose(ROOT / "docs/safety.md").partition("## Approvals")[2]
    keys = {setting.key for setting in SETTINGS.values() if setting.risky}
    assert set(re.findall(r"`([A-Z_]+)`", approvals)) == keys
