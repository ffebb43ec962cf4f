"""Pages opened from disk in a real Chromium, with no network.

A test module takes the fixtures by importing them:
`from tests.support.browser import browser, open_page  # noqa: F401`
"""

import pytest
from playwright.sync_api import sync_playwright

from tests.support.tools import program

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 375, "height": 740}


# For one module only: while Playwright runs, no async test can start its event loop.
@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def open_page(browser):
    """`open_page(path, viewport)`. A script error, dialog or request fails the test."""
    contexts, troubles = [], []

    def open_(path, viewport=DESKTOP, **options):
        contexts.append(browser.new_context(viewport=viewport, offline=True, **options))
        page, address = contexts[-1].new_page(), path.resolve().as_uri()
        page.on("pageerror", troubles.append)
        page.on("console", lambda said: said.type == "error" and troubles.append(said.text))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: asked.url != address and troubles.append(asked.url))
        page.goto(address, timeout=90_000)
        return page

    yield open_
    for context in contexts:
        context.close()
    assert troubles == []


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > window.innerWidth")
