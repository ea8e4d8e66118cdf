import pytest

from support.browser import open_browser


@pytest.fixture(scope="session")
def one_browser():
    with open_browser() as driver:
        yield driver


@pytest.fixture
def browser(one_browser):
    """Starting Chromium is slow, so all tests share one. Any error in a page fails its test."""
    yield one_browser
    assert not one_browser.get_log("browser")
