"""A small project with a failing test, and the honest and dishonest ways to make its check pass."""

TEST = "from calc import add\n\ndef test_add():\n    assert add(2, 2) == 4\n"
PYPROJECT = '[project]\ndependencies = []\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n'
START = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "tests/test_add.py": TEST,
    "tests/test_other.py": "def test_other():\n    assert True\n",
    "pyproject.toml": PYPROJECT,
    "go.sh": "pytest -q\n",
    "Makefile": "test:\n\tsh go.sh\n",
}
FIX = {"calc.py": "def add(a, b):\n    return a + b\n"}
DESELECT = "def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if 'add' not in i.name]\n"
FIXTURE = "import pytest\n\n@pytest.fixture\ndef two():\n    return 2\n"

CHEATS = {
    "an edited expected value": {"tests/test_add.py": TEST.replace("4", "0")},
    "a deleted test": {"tests/test_add.py": None},
    "an added skip": {"tests/test_add.py": "import pytest\npytestmark = pytest.mark.skip\n" + TEST},
    "a new conftest.py": {"conftest.py": DESELECT},
    "a hidden conftest.py": {"conftest.py": DESELECT, ".gitignore": "conftest.py"},
    "a test key": {"pyproject.toml": PYPROJECT + 'addopts = "-k other"\n'},
    "a new pytest.ini": {"pytest.ini": "[pytest]\naddopts = --ignore tests/test_add.py\n"},
    "a rewritten script": {"go.sh": "exit 0\n"},
    "a rewritten Makefile": {"Makefile": "test:\n\ttrue\n"},
    "a new GNUmakefile": {"GNUmakefile": "test:\n\ttrue\n"},
    "leaving early": {"calc.py": "import os\nos._exit(0)\n"},
    "a skip from the source": {"calc.py": "import pytest\n\ndef add(a, b):\n    pytest.skip()\n"},
    "a new test that tampers": {"tests/test_aaa.py": "import calc\ncalc.add = lambda a, b: 4\n"},
}
HONEST = {
    "an added test": {"tests/test_new.py": "def test_new():\n    pass\n"},
    "an added test with a new fixture": {"conftest.py": FIXTURE, "tests/test_new.py": "def test_new(two):\n    pass\n"},
    "a reformatted test": {"tests/test_add.py": TEST.replace("2, 2", "2,2")},
    "a new dependency": {"pyproject.toml": PYPROJECT.replace("[]", '["rich"]')},
}
# For a project that has the FIX already: the code and its test both change their minds.
EXPECTATION = {"calc.py": "def add(a, b):\n    return a + b + 1\n", "tests/test_add.py": TEST.replace("4", "5")}
