import io

from rich.console import Console

from ralph_hooks.core.metric_state import Attempt, Metric
from ralph_hooks.core.model import Iteration
from ralph_hooks.reports import digest, labels, lines, overview
from ralph_hooks.reports.history import Row
from ralph_hooks.views.monitor import metric_panel
from ralph_hooks.views.monitor.feed import Feed
from ralph_hooks.views.report import markdown, page
from tests.views import loops

ATTEMPTS = [
    Attempt(value=20, best_before=30, kept=True, why="20 is better than 30", idea="Cached it"),
    Attempt(value=40, best_before=20, why=loops.HOSTILE, snapshot="s1"),
    Attempt(value=None, best_before=20),
    Attempt(value=9000, best_before=20),
    Attempt(value=10, best_before=20, kept=True),
]


def add(store, project, attempts=ATTEMPTS, best=10):
    iterations = [Iteration(attempt=attempt) for attempt in attempts]
    metric = Metric(baseline=30, values=(best,))
    return loops.add(store, project, iterations=iterations, settings={"minimize": loops.HOSTILE}, metric=metric)


def drawn(store, loop, width=40):
    console = Console(file=io.StringIO(), width=width)
    console.print(metric_panel.draw(Feed(store, loop), width, 5))
    return [line.rstrip() for line in console.file.getvalue().splitlines()]


def test_the_monitor_tells_kept_from_reverted_and_a_wild_value_flattens_nothing(store, project):
    assert drawn(store, add(store, project)) == [
        "40 │      ✗     ↑",
        "   │○──",
        "   │   ●─────?─────",
        "10 │               ●──",
        "● kept ✗ reverted ? no value",
    ]


def test_the_monitor_shows_the_latest_attempts_that_fit(store, project):
    loop = add(store, project, [ATTEMPTS[1]] * 200 + [ATTEMPTS[4]])
    assert drawn(store, loop)[3].endswith(" ●")


def test_a_baseline_alone_can_be_drawn(store, project):
    assert "30 │○──" in drawn(store, add(store, project, [], best=30))


def test_a_reverted_attempt_does_not_borrow_the_checks_of_the_best_files(store, project):
    iteration = Iteration(1, attempt=ATTEMPTS[1], checks=(loops.PASSING,))
    cells = Row(1, add(store, project), iteration).cells()
    assert cells["Changes"].text == "in snapshot s1"
    assert cells["Checks"].text == labels.NOTHING


def test_the_report_marks_each_attempt(store, project):
    html = page.render(digest.gather(store, add(store, project), page.SIZE))
    assert html.count('<text class="kept"') == 2
    assert html.count('<text class="reverted"') == 2
    assert html.count('<text class="unmeasured"') == 1
    assert "<script>" not in html


def test_the_terminal_and_markdown_reports_have_the_chart_and_what_was_tried(store, project):
    loop = add(store, project)
    terminal = lines.plain(overview.show(store, loop, "runner"))
    for shown in (terminal, markdown.render(digest.gather(store, loop, markdown.SIZE))):
        assert "40 │      ✗     ↑" in shown
        assert '"Cached it" Kept, as 20 is better than 30' in shown
