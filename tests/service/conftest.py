"""A real Chromium, for the tests of the web page."""

import shutil

import pytest
from pages import Shop
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (executable := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def shop(tmp_path):
    shop = Shop(tmp_path)
    yield shop
    shop.close()


@pytest.fixture
def headphones(shop, visit):
    """The page at its first screen."""
    return visit(shop.offer(headphones="example:headphones"))


@pytest.fixture
def visit(browser):
    """Opens a page. A script's error, a native dialog or a request to another site fails the test."""
    faults, contexts = [], []

    def visit(url, **settings):
        contexts.append(browser.new_context(**settings))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda said: said.type == "error" and said.args and faults.append(said.text))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
