import pytest

REPORT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="app.CartTest">
  <testcase classname="app.CartTest" name="adds" file="Cart.java"/>
  <testcase classname="app.CartTest" name="adds"><flakyFailure/></testcase>
  <testcase classname="app.CartTest" name="totals"><failure message="2 is not 3">at line 7</failure></testcase>
  <testcase classname="app.CartTest" name="crashes"><error/></testcase>
  <testcase classname="app.CartTest" name="later"><skipped/></testcase>
</testsuite></testsuites>
"""


def test_each_kind_of_result_is_given(run):
    found = run("mkdir -p out/a && cp report out/a/r.xml", {"report": REPORT, "Cart.java": ""}, ["**/*.xml"])
    assert found.runners == ("JUnit XML",)
    assert found.outcomes == {
        "app.CartTest::adds": "passed",
        "app.CartTest::adds #2": "passed",
        "app.CartTest::totals": "failed",
        "app.CartTest::crashes": "failed",
        "app.CartTest::later": "skipped",
    }
    assert found.messages == {"app.CartTest::totals": "2 is not 3\nat line 7"}
    assert found.files == {"app.CartTest::adds": "Cart.java"}


def test_a_report_from_an_earlier_run_is_not_read(run):
    assert not run("true", {"r.xml": REPORT}, ["r.xml"]).runners


def test_a_report_that_is_written_again_with_the_same_text_is_read(run):
    assert run("sleep 0.02; cat report >r.xml", {"report": REPORT, "r.xml": REPORT}, ["r.xml"]).outcomes


def test_half_a_report_is_a_load_error(run):
    found = run("head -c 200 report >r.xml", {"report": REPORT}, ["r.xml"])
    assert found.load_errors == ("r.xml",)
    assert not found.outcomes


def test_another_kind_of_xml_is_passed_over(run):
    assert not run("echo '<coverage/>' >coverage.xml", {}, ["*.xml"]).runners


@pytest.mark.parametrize(
    ("command", "folder", "runners"),
    [
        ("mvnw test", "a/target/surefire-reports", ("JUnit XML",)),
        ("gradlew cleanTest test", "build/test-results/test", ("JUnit XML",)),
        ("gradlew test", "build/test-results/test", ()),
    ],
)
def test_the_reports_of_maven_and_gradle_need_no_pattern(run, command, folder, runners):
    wrapper = f"mkdir -p {folder}; cp report {folder}/TEST-a.xml"
    assert run(f"sh {command}", {"report": REPORT, command.split()[0]: wrapper}).runners == runners
