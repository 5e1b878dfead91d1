import pytest

from tests.cli.browser import Browser
from tests.cli.program import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    chromium.open("about:blank")
    chromium.complaints()
    return chromium
