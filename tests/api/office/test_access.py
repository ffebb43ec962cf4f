"""Logging in, the cookie, and the log of look-ups."""

import time
from hashlib import sha256

import pytest
from structlog.testing import capture_logs

from blackjack.api.office import access, pages, receipts, rounds, tables
from blackjack.gateway.http import routed_app
from tests.api.office.visiting import tokens_of, visit
from tests.support.story import live_table

LINES = live_table().bet({"1": 100}, "canary").void().lines
ROUTES = [route for part in (pages, receipts, rounds, tables) for route in part.router.routes]


@pytest.fixture
def new_database(tmp_path):
    """Access does not depend on the kind of database. All replicas share this one."""
    return lambda: f"sqlite:///{tmp_path}/api.db"


@pytest.fixture
def api(serve, tmp_path):
    return serve(LINES, tokens=tokens_of(tmp_path, "anns-token", "bobs-token"))


def log_in(api, token="anns-token", headers=None, **fields):
    return api.http.post("/office/login", data={"token": token, **fields}, headers=headers)


def status_with(api, cookie):
    headers = {"Cookie": f"{access.COOKIE}={cookie}".encode("latin-1")}
    return api.http.get("/office/", headers=headers).status_code


def test_without_a_login_every_page_is_the_login_form(api):
    assert log_in(api, "wrong").status_code == log_in(api, "").status_code == 401
    for route in ROUTES:
        (method,) = route.methods
        answer = api.http.request(method, route.path, params={"id": "t"})
        assert (answer.status_code, 'name="token"' in answer.text) == (401, True), route.path
        assert "<table" not in answer.text


def test_the_cookie_opens_the_office_and_nothing_else(api):
    flags = log_in(api, " anns-token\n").headers["set-cookie"]
    assert flags.split("; ")[1:] == ["HttpOnly", "Max-Age=28800", "SameSite=strict"]
    assert "anns-token" not in flags and len(visit(api, q="canary").rows()) == 1
    cookie = api.http.cookies[access.COOKIE]
    for headers in ({"Cookie": flags}, {"Authorization": f"Bearer {cookie}"}):
        assert api.http.get("/v1/tables", headers=headers).status_code == 401
    api.http.post("/office/logout")
    assert visit(api).status == 401


def test_behind_tls_the_cookie_is_secure(api):
    browser = {"Origin": "https://office.example", "Sec-Fetch-Site": "same-origin"}
    for headers in (browser, {"X-Forwarded-Proto": "https"}):
        assert log_in(api, headers=headers).headers["set-cookie"].endswith("; Secure")


def test_any_replica_takes_the_cookie_until_its_token_is_removed(api, serve, tmp_path):
    cookie = log_in(api).cookies[access.COOKIE]
    assert status_with(serve(tokens=tokens_of(tmp_path, "new", "anns-token")), cookie) == 200
    assert status_with(serve(tokens=tokens_of(tmp_path, "new", "bobs-token")), cookie) == 401


def test_a_cookie_expires_and_cannot_be_changed(api, monkeypatch):
    bob = log_in(api, "bobs-token").cookies[access.COOKIE].partition(".")[0]
    ann, expiry, signature = (cookie := log_in(api).cookies[access.COOKIE]).split(".")
    for changed in (f"{bob}.{expiry}.{signature}", f"{ann}.9{expiry}.{signature}"):
        assert status_with(api, changed) == 401
    for broken in ("", "..", f"{ann}.{expiry}.", f"{ann}.x.é", f"unknown.{expiry}.None"):
        assert status_with(api, broken) == 401
    assert status_with(api, cookie) == 200
    later = time.time() + access.LOGIN_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert status_with(api, cookie) == 401


def test_a_form_of_another_site_is_refused(api):
    log_in(api)
    foreign = [{"Sec-Fetch-Site": "same-site"}, {"Origin": "http://a.example"}, {"Origin": "null"}]
    for page in ("login", "logout", "receipt"):
        for headers in foreign:
            answer = api.http.post(f"/office/{page}", data={"token": "bobs-token"}, headers=headers)
            assert (answer.status_code, answer.headers.get("set-cookie")) == (403, None)
    proxied = {"Origin": "http://a.example", "X-Forwarded-Host": "a.example"}
    for headers in ({"Origin": api.url}, proxied):
        assert log_in(api, headers=headers).status_code == 303


def test_a_login_leads_back_only_to_the_office(api):
    assert log_in(api, next="player?id=a%20b").headers["location"] == "./player?id=a%20b"
    for target in ("//a.example", "https://a.example", "../v1/tables", "\\a", "player?\r\nA: b"):
        assert log_in(api, next=target).headers["location"] == "./"
    assert log_in(api, "x" * 70_000).status_code == 413


def test_each_look_up_is_logged_with_a_fingerprint_and_never_the_token(api):
    with capture_logs() as lines:
        log_in(api, "bobs-token")
        visit(api, q="canary")
    assert [(line["event"], line.get("page"), line.get("query")) for line in lines] == [
        ("office_login", None, None),
        ("office_lookup", "search", {"q": "canary"}),
        ("office_lookup", "player", {"id": "canary"}),
    ]
    assert {line["token"] for line in lines} == {sha256(b"bobs-token").hexdigest()[:12]}


def test_without_tokens_it_needs_no_login_but_only_loopback_names_it(serve):
    api = serve(LINES)
    assert api.http.get("/office", follow_redirects=True).url.path == "/office/"
    page = visit(api, "login")
    assert page.path == "/office/" and len(page.rows()) == 1
    policy = page.response.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy
    assert api.http.get("/office/", headers={"Host": "a.example"}).status_code == 421


def test_the_gateway_has_neither_the_office_nor_a_search_by_meta():
    paths = routed_app().openapi()["paths"]
    assert not any("office" in path for path in paths)
    named = {each["name"] for each in paths["/play/v1/rounds"]["get"]["parameters"]}
    assert "cursor" in named and "meta" not in named
