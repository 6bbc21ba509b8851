import pytest

from tests.rig.box import RALPH


@pytest.fixture
def ralph_command():
    """Started afresh, so that start-up and the deferred imports are tested."""
    return [RALPH]
