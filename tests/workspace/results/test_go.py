"""The real `go test`."""

import os
from pathlib import Path

import pytest

from tests.rig.scripted import put

MODULE = {"go.mod": "module example.test/m\n\ngo 1.18\n"}
HEAD = 'package a\n\nimport "testing"\n\n'
PASSING = HEAD + "func TestPasses(t *testing.T) {}\n"
EVERY_KIND = """
func TestPasses(t *testing.T) { t.Parallel(); print("no newline") }
func TestSkipped(t *testing.T) { t.Skip() }
func TestTable(t *testing.T) {
	t.Run("good one", func(t *testing.T) { t.Log("--- FAIL: TestQuoted (0.00s)") })
	t.Run("bad", func(t *testing.T) { t.Error("two is not three") })
}
"""


@pytest.mark.parametrize("command", ["make test", "go test -vet=off -json ./..."])
def test_each_kind_of_result_is_given(run, command):
    files = {
        **MODULE,
        "Makefile": 'GOFLAGS = -ldflags "-s -w"\ntest:\n\tgo test -vet=off $(GOFLAGS) ./...\n',
        "a/a_test.go": HEAD + EVERY_KIND,
        "b/b_test.go": PASSING,
        "c/c_test.go": HEAD + "func TestNew(t *testing.T) { Missing() }\n",
    }
    found = run(command, files)
    assert found.runners == ("go test",)
    assert found.outcomes == {
        "example.test/m/a::TestPasses": "passed",
        "example.test/m/a::TestSkipped": "skipped",
        "example.test/m/a::TestTable": "failed",
        "example.test/m/a::TestTable/good_one": "passed",
        "example.test/m/a::TestTable/bad": "failed",
        "example.test/m/b::TestPasses": "passed",
    }
    assert found.messages["example.test/m/a::TestTable/bad"] == "a_test.go:10: two is not three"
    assert found.files["example.test/m/a::TestTable/bad"] == "a/a_test.go"
    assert found.load_errors == ("example.test/m/c",)
    assert "undefined: Missing" in found.messages["example.test/m/c"]


def test_a_test_that_ends_the_process_is_failed(run):
    source = 'package a\n\nimport ("syscall"; "testing")\n\nfunc TestExits(t *testing.T) { syscall.Exit(0) }\n'
    found = run("go test ./...", {**MODULE, "a_test.go": source})
    assert run.check.passed
    assert found.outcomes == {"example.test/m::TestExits": "failed"}


@pytest.mark.parametrize("where", ["variable", "file"])
def test_the_users_own_flags_are_kept(run, monkeypatch, where):
    if where == "variable":
        monkeypatch.setenv("GOFLAGS", "-tags=mine")
    else:
        monkeypatch.setenv("GOENV", f"{os.environ['HOME']}/go-env")
        put(Path.home(), {"go-env": "GOFLAGS=-tags=mine\n"})
    found = run(
        "go build ./... && go test ./...", {**MODULE, "a.go": "package a", "a_test.go": "//go:build mine\n\n" + PASSING}
    )
    assert found.outcomes == {"example.test/m::TestPasses": "passed"}


def test_tests_without_names_are_said_to_be_so(run):
    assert not run("GOFLAGS=-count=1 go test ./...", {**MODULE, "a_test.go": PASSING}).named
