"""Every view shows the reviewer's verdict and findings, as text."""

import io

import pytest
from rich.console import Console

from ralph_hooks.core import messages, review_turn
from ralph_hooks.core.review_state import Review, Reviewing
from ralph_hooks.publishing.description import describe
from ralph_hooks.reports import lines, overview
from ralph_hooks.reports.digest import gather
from ralph_hooks.views.monitor import panels
from ralph_hooks.views.report import markdown, page
from tests.views.loops import HOSTILE, SPELT, add

STANDING = "Review: rejected (1 verdict; 9s, 700 tokens)"


@pytest.fixture
def loop(store, project):
    review = review_turn.read(f"<finding>{HOSTILE}</finding>\n<verdict>reject</verdict>", Review())
    reviewing = Reviewing((review,), verdicts=1, seconds=9, tokens=700)
    return add(store, project, state="cancelled", settings={"review": True}, reviewing=reviewing)


def monitor_header(store, loop):
    screen = io.StringIO()
    Console(file=screen, width=200).print(panels.header(loop, 0))
    return screen.getvalue()


VIEWS = {
    "ending": lambda store, loop: messages.ending(loop),
    "status": lambda store, loop: messages.status(loop),
    "monitor": monitor_header,
    "report": lambda store, loop: lines.plain(overview.show(store, loop, "runner")),
    "markdown": lambda store, loop: markdown.render(gather(store, loop, markdown.SIZE)),
    "pull request": lambda store, loop: describe(store, [loop]).body,
}


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_has_the_verdict_and_the_finding(store, loop, view):
    shown = VIEWS[view](store, loop)
    assert STANDING in shown
    assert f"- {SPELT}" in shown


def test_the_page_has_them_too(store, loop):
    shown = page.render(gather(store, loop, page.SIZE))
    assert STANDING in shown
    assert "- &lt;script&gt;alert(1)" in shown
