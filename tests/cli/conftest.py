import pytest

from tests.cli.program import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
