import pytest


@pytest.fixture
def forked_workers():
    """Disable the forking override, so that these tests start the worker as production does."""
