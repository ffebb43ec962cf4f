import pytest

from tests.gateway.table.venue import open_venue
from tests.gateway.table.visitor import SMALL_PHONE, WAIT_MS, Visitor
from tests.support.browser import browser  # noqa: F401


@pytest.fixture
def venue(browser, tmp_path):
    with open_venue(tmp_path) as running:
        yield running


@pytest.fixture
def visit(browser, venue):
    """`visit(url)`. A script error, a broken policy or a request to another host fails the test."""
    contexts, troubles = [], []

    def note_message(said):
        if said.type == "error" and not said.text.startswith("Failed to load resource"):
            troubles.append(said.text)

    def note_request(asked):
        address = asked.url.partition("#")[0]
        is_ours = address.startswith((f"{venue.url}/casino/play", f"http://localhost:{venue.port}"))
        token = asked.headers.get("authorization", "").removeprefix("Bearer ")
        if not is_ours or (token and token in address):
            troubles.append(asked.url)

    def visit_(url, viewport=SMALL_PHONE, **options):
        options = {"locale": "en-GB", "reduced_motion": "reduce"} | options
        contexts.append(browser.new_context(viewport=viewport, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(WAIT_MS)
        page.on("pageerror", troubles.append)
        page.on("console", note_message)
        page.on("request", note_request)
        page.goto(url)
        return Visitor(page)

    yield visit_
    for context in contexts:
        assert context.cookies() == []
        context.close()
    assert troubles == []


@pytest.fixture
def solo(venue, visit):
    return visit(venue.launch()).enter("solo")


@pytest.fixture
def live(venue, visit):
    return visit(venue.launch()).enter("roma")
