"""The real `cargo test`."""

import pytest

LIBRARY = """
/// ```
/// assert!(true);
/// ```
pub fn documented() {}
mod part;
"""
PART = """
#[cfg(test)]
mod tests {
    #[test] fn passes() { print!("no newline"); }
    #[test] fn fails() { println!("test quoted ... ok"); panic!("two is not three"); }
    #[test] #[ignore = "slow"] fn skipped() {}
    #[test] #[should_panic] fn panics() { panic!(); }
}
"""
PASSING = "#[test] fn passes() {}\n"


def manifest(name):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'


def test_each_kind_of_result_is_given_for_each_crate_of_a_workspace(run):
    files = {
        "rust/Cargo.toml": '[workspace]\nmembers = ["a", "b"]\n',
        "rust/a/Cargo.toml": manifest("a"),
        "rust/a/src/lib.rs": LIBRARY,
        "rust/a/src/part.rs": PART,
        "rust/b/Cargo.toml": manifest("b"),
        "rust/b/src/lib.rs": PASSING,
    }
    found = run("cd rust && cargo test --no-fail-fast --color always", files)
    assert found.runners == ("cargo test",)
    # An older cargo, such as Debian 12's, gives a doc test's path from its crate and not from the workspace.
    outcomes = {name.replace("a::src/", "a::a/src/"): outcome for name, outcome in found.outcomes.items()}
    assert outcomes == {
        "rust/a/src/lib.rs::part::tests::passes": "passed",
        "rust/a/src/lib.rs::part::tests::fails": "failed",
        "rust/a/src/lib.rs::part::tests::skipped": "skipped",
        "rust/a/src/lib.rs::part::tests::panics": "passed",
        "rust/b/src/lib.rs::passes": "passed",
        "a::a/src/lib.rs - documented (doc test)": "passed",
    }
    assert "two is not three" in found.messages["rust/a/src/lib.rs::part::tests::fails"]
    assert found.files["rust/a/src/lib.rs::part::tests::fails"] == "rust/a/src/part.rs"


@pytest.mark.parametrize("options", ["--verbose", "-- --nocapture --test-threads=1"])
def test_other_forms_of_output_give_the_same_id(run, options):
    source = '#[test] fn passes() { print!("no newline"); }'
    found = run(f"cargo test --lib {options}", {"Cargo.toml": manifest("a"), "src/lib.rs": source})
    assert found.outcomes == {"src/lib.rs::passes": "passed"}


def test_a_quiet_run_gives_no_names(run):
    found = run("cargo test --lib -q", {"Cargo.toml": manifest("a"), "src/lib.rs": PASSING})
    assert found.runners == ("cargo test",)
    assert not found.named


def test_a_crate_that_does_not_build_is_a_load_error(run):
    found = run("cargo test --lib", {"Cargo.toml": manifest("a"), "src/lib.rs": "#[test] fn new() { missing(); }"})
    assert found.load_errors == ("a",)
    assert "cannot find function `missing`" in found.messages["a"]


def test_a_test_that_ends_the_process_is_failed(run):
    source = "#[test] fn exits() { std::process::exit(0); }"
    found = run("cargo test --lib -- --test-threads=1", {"Cargo.toml": manifest("a"), "src/lib.rs": source})
    assert run.check.passed
    assert found.outcomes == {"src/lib.rs::exits": "failed"}
    assert found.load_errors == ("src/lib.rs",)
