import html
import json
import re

import jsonschema
import pytest
from markdown_it import MarkdownIt

from ralph_hooks.core.model import Check, Event, Expectation, PlanState
from ralph_hooks.views.report import markup
from tests.rig.box import RALPH, ROOT, write
from tests.views import loops
from tests.views.terminal import Terminal

FORMATS = ("terminal", "md", "html")
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"


def rendered(path):
    return MarkdownIt("gfm-like").render(path.read_text()).replace("\u2060", "")


@pytest.fixture
def report(ralph, tmp_path, browser):
    """The text that a reader of the report sees."""

    def read(kind):
        path = tmp_path / f"report.{kind}"
        result = ralph("report", *([] if kind == "terminal" else ["-o", path]))
        assert (result.returncode, result.stderr) == (0, "")
        if kind == "terminal":
            return result.stdout
        if kind == "md":
            return html.unescape(re.sub("<[^>]*>", "", rendered(path)))
        browser.open(path)
        return browser.evaluate(f"{OPEN_ALL}; document.body.innerText")

    return read


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    ("fields", "verdict", "resume"),
    [
        ({"state": "done", "verified": True}, "nothing broke", ""),
        ({"state": "done"}, "only claimed", ""),
        ({"state": "exhausted", "verified": True}, "unfinished", "ralph resume a1"),
        ({"state": "paused", "driver": "gemini"}, "unfinished", "/ralph:resume"),
    ],
)
def test_it_opens_with_the_verdict_and_gives_the_commands(store, project, report, kind, fields, verdict, resume):
    loops.add(store, project, iterations=loops.worked(), reason="That is why.", base="abc", **fields)
    text = report(kind)
    assert text.lower().lstrip(" \n✓✗!=").startswith(verdict)
    assert "That is why." in text[:80] and "ralph rollback 0 --loop a1" in text
    assert re.findall("ralph resume a1|/ralph:resume", text) == ([resume] if resume else [])


@pytest.mark.parametrize("kind", FORMATS)
def test_untrusted_text_stays_text(store, project, report, kind, browser, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    loops.hostile(store, project)
    text = report(kind)
    assert text.count(loops.SPELT) >= 10
    assert not re.search("[\x07\x1b]", text)
    if kind == "html":
        assert browser.evaluate("document.querySelectorAll('script').length") == 0
    if kind == "md":
        tags = set(re.findall(r"<(\w+)", rendered(tmp_path / "report.md")))
        assert not tags & {"script", "em", "a", "img"}


def test_the_resume_command_that_it_gives_works(ralph, agent, report, store, project):
    ralph("run", "Go", "--max-iterations", 1, *agent("Path(str(turn)).touch()"))
    ralph(*re.search("Resume +ralph (.*)", report("terminal"))[1].split())
    assert store.loops(project)[0].finished == 2


def test_a_rollback_is_not_hidden_behind_the_verdict(store, project, report):
    loops.add(store, project, state="done", verified=True, events=[Event("rollback", "Rolled back to snapshot 0.")])
    assert "Needs a person\n  ! Rollback: Rolled back to snapshot 0." in report("terminal")


def test_a_test_file_whose_old_version_still_passes_needs_nobody(store, project, report):
    loops.add(store, project, state="done", events=[Event("tests", "The agent changed test_a.py.")])
    text = report("terminal")
    assert "Test files\n  · The agent changed test_a.py." in text
    assert "Needs a person" not in text


def test_a_parked_task_of_the_first_release_is_listed_once(store, project, report):
    plan = PlanState(parked={"T1": "Which region?"})
    loops.add(store, project, state="blocked", reason="No task is ready.", detail="Parked T1: Which region?", plan=plan)
    assert report("terminal").count("Which region?") == 1


def test_markdown_mentions_nobody_and_closes_nothing(store, project, report, tmp_path):
    task = "1. fixes #12 for @someone, see ![x](https://example.invalid/x) www.example.invalid"
    loops.add(store, project, task=task, state="failed", reason="- `a``b` &amp; $x$", events=[Event("refused", task)])
    text = report("md")
    assert text.count(task) == 2  # as prose, and in a block of code
    assert "&amp; $x$" in text
    page = MarkdownIt("gfm-like").render((tmp_path / "report.md").read_text())
    page = re.sub("(?s)<pre>.*?</pre>", "", page)
    assert not re.search("#12|@someone|<a |<img|<ol", page)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_long_loop_says_what_was_left_out(store, project, report, kind, tmp_path):
    check = Check("make", 1, "noise\n" * 1000)
    steps = [step._replace(checks=(check,) * 3, reply="talk\n" * 800) for step in loops.worked(1000)]
    events = [Event("refused", f"Refusal {n}: {'*' * 280}") for n in range(1000)]
    loops.add(store, project, iterations=steps, events=events, state="exhausted")
    text = " ".join(report(kind).split())
    assert {"terminal": "980", "md": "950", "html": "700"}[kind] + " earlier iterations" in text
    assert "earlier refusals" in text and "Refusal 999" in text
    if kind != "terminal":
        assert len((tmp_path / f"report.{kind}").read_text()) < {"md": markup.LIMIT, "html": 2_000_000}[kind]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_parallel_run_shows_each_worker(store, project, report, kind):
    loops.parallel(store, project)
    text = report(kind)
    workers = text[text.index("Workers") : text.index("Refused or sent back")]
    assert all(word in workers for word in ("Parser", "nothing broke", "2 iterations", "Printer", "running"))
    assert "Claim refused in Printer." in text
    assert re.findall("Parser|Printer", text[text.rindex("Iterations") :]) == ["Printer", "Parser", "Parser"]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_real_run(project, ralph, agent, report, kind):
    write(project / "plan.md", "- [ ] Write it\n- [ ] Deploy it\n")
    source = """
if turn == 1:
    print("<promise>DONE</promise>")
elif turn == 2:
    Path("<b>made.txt").write_text("a new line\\n")
    Path(".env").write_text("KEY=hunter2\\n")
    Path("plan.md").write_text("- [x] Write it\\n- [ ] Deploy it\\n")
else:
    print("<blocked>Which region?</blocked>")
"""
    run = ralph("run", "--plan", "plan.md", "--verify", "ls .env", *agent(source))
    assert run.returncode == 5, run.stdout + run.stderr
    text = " ".join(report(kind).split())
    order = ["Needs a person", "Which region?", "Write it", "Refused or sent back", "Claim refused", "1 task done"]
    assert re.search(".*".join(map(re.escape, order)), text), text
    assert "hunter2" not in text
    if kind != "terminal":
        assert all(part in text for part in ("<b>made.txt", "+a new line", "No such file"))


def test_a_huge_diff_is_cut_and_a_pruned_one_is_explained(store, project, ralph, agent, report, tmp_path):
    ralph("run", "Go", "--max-iterations", 1, *agent("Path('big.txt').write_text('a line\\n' * 500_000)"))
    assert "too long to show whole" in report("html")
    assert (tmp_path / "report.html").stat().st_size < 300_000
    (store.home / "projects").rename(tmp_path / "gone")
    text = report("html")
    assert "+500000" in text and "+a line" not in text and "snapshot" in text


@pytest.mark.parametrize("width", [340, 1100])
def test_the_page_loads_nothing_and_fits_the_screen(store, project, ralph, browser, width):
    wide = Check("x" * 300, 1, "y" * 3000)
    steps = [step._replace(checks=(wide,), task="t" * 200) for step in loops.worked(45)]
    detail = "diff --git a b\n@@\n+" + "z" * 900
    loops.add(store, project, iterations=steps, task="w" * 500, state="blocked", reason="r" * 400, detail=detail)
    ralph("report", "-o", "new/report.HTML")
    browser.open(project / "new/report.HTML", width)
    assert browser.evaluate(f"{OPEN_ALL}; document.documentElement.scrollWidth") == width
    assert [url for url in browser.requests() if url != "data:,"] == [(project / "new/report.HTML").as_uri()]
    assert browser.evaluate("document.querySelectorAll('.bars > *').length") == 23


def test_the_chart_is_in_proportion(store, project, report, browser):
    results = [(100, (loops.FAILING,) * 2), (400, (loops.FAILING, loops.PASSING)), (200, (loops.PASSING,) * 2)]
    steps = [loops.worked(1)[0]._replace(tokens=tokens, checks=checks) for tokens, checks in results]
    loops.add(store, project, iterations=steps)
    report("html")
    shares = "[...document.querySelectorAll('%s')].map(x => x.offsetHeight / x.parentElement.offsetHeight)"
    assert browser.evaluate(shares % ".bars > *") == pytest.approx([0.25, 1, 0.5], abs=0.03)
    assert browser.evaluate(shares % ".strip > * > *") == pytest.approx([0, 0.5, 1], abs=0.03)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_at_a_terminal_unless_declined(store, project, no_color):
    loops.add(store, project, state="done", verified=True)
    with Terminal("env", f"NO_COLOR={no_color}", RALPH, "report") as terminal:
        terminal.wait_for("NOTHING BROKE", "[exit 0]")
        assert bool(re.search(r"\x1b\[[34][0-7]m", terminal.screen(colours=True))) == (not no_color)


def test_mistakes_are_named_and_write_nothing(store, project, ralph):
    assert "No loop has run" in ralph("report").stderr
    loops.add(store, project)
    write(project / "file", "")
    for args, code, message in (
        (["-o", "report.pdf"], 2, "End the name in .md or .html"),
        (["nope", "-o", "report.md"], 2, "There is no loop 'nope'"),
        (["-o", "file/report.md"], 1, "Cannot write file/report.md"),
    ):
        result = ralph("report", *args)
        assert (result.returncode, message in result.stderr) == (code, True), result.stderr
    assert [path.name for path in project.iterdir()] == ["file"]


SUMMED_UP = "Path('tax.py').write_text('a\\nb\\n'); print('Added the tax.\\n\\n<promise>DONE</promise>')"


@pytest.mark.parametrize("kind", FORMATS)
def test_it_has_a_title_the_summary_and_the_changed_files(ralph, agent, report, kind):
    ralph("run", "# Add tax\n\nAt twenty percent.", *agent(SUMMED_UP))
    text = " ".join(report(kind).split())
    assert re.search(r"Add tax Loop .* summary Added the tax\. Changes:? ?1 file \+2 -0 .*tax\.py", text), text


@pytest.mark.parametrize("kind", FORMATS)
def test_it_shows_the_proof_each_task_s_grade_and_changed_expectations(project, ralph, agent, report, kind, store):
    write(project / "plan.md", "- [ ] Tax\n- [ ] Tidy\n- [ ] Ship\n")
    source = """
Path(f"{turn}.py").touch()
Path("plan.md").write_text(Path("plan.md").read_text().replace("[ ]", "[x]", 1))
"""
    ralph("run", "--plan", "plan.md", "--verify", "test -f 1.py", "--max-iterations", 2, *agent(source))
    with store.transaction():
        store.save(store.loops(project)[0]._replace(expectations=(Expectation("test_rate", "The law changed"),)))
    text = " ".join(report(kind).split())
    assert re.search(r"test_rate .*The law changed.*fails on the old code and passes now\W+test -f 1\.py", text), text
    assert re.search(r"1 proved, 1 with nothing broken.*Tax \(proved\).*Tidy \(nothing broke\).*Ship", text), text


@pytest.mark.parametrize(
    ("verified", "reason", "opening"),
    [
        (True, "Verified: every check passes.", "NOTHING BROKE  Every check passes."),
        (
            False,
            "The agent claims done, but it is not verified, as there is no --verify check.",
            "ONLY CLAIMED  The agent claims done, but there is no --verify check.",
        ),
    ],
)
def test_a_loop_of_the_first_release_is_graded(store, project, report, verified, reason, opening):
    loops.add(store, project, state="done", verified=verified, reason=reason)
    assert report("terminal").splitlines()[0].strip() == opening


def read_json(ralph):
    report = json.loads(ralph("report", "--json").stdout)
    jsonschema.validate(report, json.loads((ROOT / "docs/schemas/report.json").read_text()))
    return report


def test_json_of_a_real_run_fits_its_schema(ralph, agent):
    ralph("run", "Add tax", "--verify", "test -f tax.py", *agent(SUMMED_UP))
    report = read_json(ralph)
    assert report["loop"]["title"] == "Add tax"
    assert report["summary"] == "Added the tax."
    assert report["files"] == [{"path": "tax.py", "status": "A", "added": 2, "removed": 0}]
    assert [check["exit_code"] for check in report["checks"]] == [0]
    assert [iteration["checks_passed"] for iteration in report["iterations"]] == [True]


def test_json_keeps_any_text_and_leaves_nothing_out(store, project, ralph):
    loops.hostile(store, project)
    assert read_json(ralph)["checks"][0]["command"] == loops.HOSTILE
    loops.add(store, project, "long", iterations=loops.worked(400))
    assert len(read_json(ralph)["iterations"]) == 400


def test_a_test_file_that_several_tasks_changed_is_named_once(store, project, report):
    passes = "The checks were run with the old versions too, and they pass."
    said = [f"The agent changed {files}. {passes}" for files in ("a.py", "b.py", "a.py, b.py")]
    events = [Event("tests", text) for text in (*said, "The agent changed c.py.")]
    loops.add(store, project, state="done", events=events)
    expected = f"Test files\n  · The agent changed a.py, b.py. {passes}\n  · The agent changed c.py.\n"
    assert expected in report("terminal")


@pytest.mark.parametrize("count", [19, 20])
def test_a_list_of_proofs_that_may_have_been_cut_says_so(store, project, ralph, count):
    loops.add(store, project, state="done", proof="proved", proved_by=tuple(f"test_{n}" for n in range(count)))
    assert ("any proof after the first 20 tests" in ralph("report").stdout) == (count == 20)
