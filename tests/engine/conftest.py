import pytest


@pytest.fixture(autouse=True)
def always_quick(quick_pytest):
    """One verdict takes several runs of pytest."""
