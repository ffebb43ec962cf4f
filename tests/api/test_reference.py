"""The reference page's forms, in a real browser."""

import json

import pytest

from blackjack.api.guard import Tokens
from blackjack.api.reference import reference_page
from blackjack.api.routes import router
from blackjack.gateway.http import routed_app
from blackjack.gateway.reference import gateway_document
from tests.api.serving import serving
from tests.api.test_proxy import USUAL, nginx
from tests.support.browser import browser  # noqa: F401
from tests.support.story import live_table

pytestmark = pytest.mark.long

MARKUP = '<img src=x onerror="document.title=1"> {a:[1,2]} &/#'


def tried(page, operation, **fields):
    """Send a route's form, and return it once it has a status."""
    form = page.locator(f"article#{operation}")
    if not form.locator("form").is_visible():
        form.get_by_text("Try it").click()
    for name, value in fields.items():
        form.locator(f"[name={name}]").fill(value)
    form.get_by_role("button", name="Send").click()
    form.locator("output").filter(has_not_text="waiting").wait_for()
    return form


def answer_in(form):
    form.get_by_role("button", name="Stop").wait_for(state="hidden")
    return json.loads(form.locator("pre").text_content())


def test_every_route_can_be_tried_with_a_token_under_a_prefix(browser, tmp_path):
    (file := tmp_path / "tokens").write_text("secret\n")
    table = live_table().bet({"1": 100}, MARKUP, id="bet")
    with (
        serving(f"sqlite:///{tmp_path}/api.db", Tokens(file)) as api,
        nginx(tmp_path, USUAL.replace("}", "proxy_buffering off; }"), api.port) as proxy,
        browser.new_page() as page,
    ):
        api.take(table.lines)
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{proxy.url}/blackjack/")
        assert page.locator("form").count() == len(router.routes)
        assert answer_in(tried(page, "lobby"))["status"] == 401
        assert answer_in(tried(page, "command", token="secret", id="bet"))["player"] == MARKUP
        round_ = answer_in(tried(page, "one_round", round_id=table.round_id, player=MARKUP))
        assert round_["bet"]["staked"] == 100
        stream = tried(page, "table_stream", table="t", after="0")
        stream.get_by_text("round_opened").wait_for()
        api.take(table.void().lines)
        stream.get_by_text("round_ended").wait_for()
        stream.get_by_role("button", name="Stop").click()
        stream.get_by_text("200 OK, stopped").wait_for()
        assert page.locator("img").count() == 0
        assert all(url.startswith(f"{proxy.url}/blackjack/") for url in asked)
        assert not any("secret" in url for url in asked)


def test_a_post_takes_a_body_and_the_token_that_its_route_names(browser):
    document, sent = gateway_document(routed_app()), []
    reference = reference_page(document)
    bets = document["paths"]["/play/v1/games/{game}/bets"]["post"]["operationId"]
    sessions = document["paths"]["/v1/sessions"]["post"]["operationId"]

    def answer(route):
        if route.request.method == "GET":
            return route.fulfill(body=reference.body, headers=dict(reference.headers))
        sent.append(route.request)
        return route.fulfill(status=202, json={"state": "pending"})

    with browser.new_page(offline=True) as page:
        page.route("**/*", answer)
        page.goto("http://gateway.test/")
        assert answer_in(tried(page, sessions, casino="operators")) == {"state": "pending"}
        tried(page, bets, session="players", game="a/b", body='{"id": "1"}')
    assert sent[0].post_data_json == {"player": "", "currency": ""}
    assert (sent[1].url, sent[1].post_data) == (
        "http://gateway.test/play/v1/games/a%2Fb/bets",
        '{"id": "1"}',
    )
    assert [each.headers["authorization"] for each in sent] == [
        "Bearer operators",
        "Bearer players",
    ]
