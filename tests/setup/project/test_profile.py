import pytest

from ralph_hooks.setup.project import profile
from tests.rig.box import write

NEXT = {"dependencies": {"react": "1", "next": "1"}, "scripts": {"build": "next build", "test": "jest"}}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, ("", "", "", "")),
        ({"requirements.txt": "Flask==3\npytest"}, ("python", "Flask", "", "python3 -m pytest")),
        ({"package.json": NEXT, "tsconfig.json": ""}, ("typescript", "Next.js", "npm run build", "npm test")),
        ({"package.json": NEXT, "requirements.txt": "pytest"}, ("javascript", "Next.js", "npm run build", "npm test")),
        ({"Cargo.toml": 'axum = "1"', "src/a.rs": "#[test]"}, ("rust", "Axum", "cargo build", "cargo test")),
        ({"go.mod": "require github.com/gin-gonic/gin v1"}, ("go", "Gin", "go build ./...", "")),
    ],
)
def test_language_framework_and_commands(project, files, expected):
    for name, content in files.items():
        write(project / name, content)
    assert profile.of(project)._replace(installs=()) == profile.Profile(project.name, *expected)
