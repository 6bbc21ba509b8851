import pytest

from ralph_hooks.workspace.guard import linters


@pytest.mark.parametrize(
    ("command", "tests", "lint"),
    [
        ("pytest  -q", "pytest  -q", ""),
        ("ruff check .", "", "ruff check ."),
        ("cargo fmt --check && cargo test && cargo clippy", "cargo test", "cargo fmt --check && cargo clippy"),
        ("cd web && npm run lint && npm test", "cd web && npm test", "cd web && npm run lint"),
        ("cd web && npx tsc", "", "cd web && npx tsc"),
        ("mypy . && pytest -k 'a && b'", "mypy . && pytest -k 'a && b'", ""),
        ("ruff check .; pytest", "ruff check .; pytest", ""),
        ("typos", "typos", ""),
    ],
)
def test_a_check_is_split_into_its_tests_and_its_linters(command, tests, lint):
    assert linters.without_linters(command) == tests
    assert linters.only_linters(command) == lint
