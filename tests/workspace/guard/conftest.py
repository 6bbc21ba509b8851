import pytest

from ralph_hooks.workspace.snapshots import Snapshots
from tests.rig.scripted import put


@pytest.fixture
def snapshots(project, tmp_path):
    return Snapshots(tmp_path / "state", project)


@pytest.fixture
def take(project, snapshots):
    """Write some files, and return a snapshot."""

    def take(files):
        put(project, files)
        return snapshots.take()

    return take
