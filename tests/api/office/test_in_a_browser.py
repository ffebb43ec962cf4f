"""An agent's work in a real browser, behind a real proxy with a path prefix."""

import pytest

from blackjack.api.evidence import LogAddress
from tests.api.office.visiting import tokens_of
from tests.api.serving import serving
from tests.api.test_proxy import USUAL, example, nginx
from tests.notary.signing import KEY, signed
from tests.reports.reporting import play_out
from tests.support.browser import PHONE, browser, scrolls_sideways  # noqa: F401
from tests.support.story import live_table

pytestmark = pytest.mark.long

HOSTILE = '"></title></textarea><img src=x onerror=alert(1)>{{7*7}}\u202e' + "w" * 60
SPELT_OUT = HOSTILE.replace("\u202e", "\\u202e")


@pytest.fixture
def api(tmp_path):
    table = live_table().bet({"1": 100}, "ann").bet({"1": 1}, HOSTILE)
    play_out(table.bet({"1": 200}, HOSTILE, id=f"c{HOSTILE}", meta={"ticket": HOSTILE}))
    table.open(table=f"t{HOSTILE}")
    log = LogAddress(str(signed(tmp_path, table.lines).log), KEY)
    with serving(f"sqlite:///{tmp_path}/api.db", tokens_of(tmp_path, "secret"), log) as served:
        yield served.take(table.lines)


@pytest.fixture
def page(browser):
    """A script error, a dialog or a breach of the content security policy fails the test."""
    troubles = []
    with browser.new_page() as opened:
        opened.set_default_timeout(90_000)
        opened.on("pageerror", troubles.append)
        opened.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        opened.on("console", lambda said: "401" in said.text or troubles.append(said.text))
        yield opened
    assert [each for each in troubles if not str(each).startswith("[DOM]")] == []


def log_in(page, address):
    page.goto(address)
    page.get_by_label("Your token").fill("secret")
    page.get_by_role("button", name="Log in").click()
    page.get_by_role("searchbox").wait_for()


def search(page, typed):
    page.get_by_role("searchbox").fill(typed)
    with page.expect_navigation():
        page.get_by_role("button", name="Search").click()


@pytest.mark.parametrize("location", [example("nginx"), USUAL], ids=["the manual's", "the usual"])
def test_an_agent_goes_from_a_players_id_to_a_checked_receipt(api, page, tmp_path, location):
    with nginx(tmp_path, location, api.port) as proxy:
        log_in(page, f"{proxy.url}/blackjack/office")
        (cookie,) = page.context.cookies()
        assert (cookie["path"], cookie["httpOnly"]) == ("/blackjack/office", True)
        page.get_by_label("Time zone").fill("Asia/Tokyo")
        search(page, "ann")
        assert page.locator("td.time").first.inner_text().startswith("1970-01-01 09:")
        with page.expect_download() as download:
            page.get_by_role("link", name="Receipt", exact=True).click()
        page.get_by_role("link", name="Player's page").click()
        page.locator("#standing.verified").wait_for()
        page.go_back()
        page.get_by_role("link", name="Auditor's view").click()
        page.get_by_text("Auditor's view: staff only").wait_for()
        page.get_by_role("link", name="Check a receipt").click()
        page.get_by_label("Paste what").fill(download.value.path().read_text())
        page.get_by_role("button", name="Check").click()
        page.get_by_text("The receipt holds", exact=True).wait_for()
        page.get_by_role("button", name="Log out").click()
        page.get_by_label("Your token").wait_for()
        assert page.context.cookies() == []


def test_a_players_text_stays_text_and_every_page_fits_a_phone(api, page):
    def assert_sound():
        assert SPELT_OUT in page.locator("main").inner_text(), page.url
        assert page.locator("img, script").count() == 0 and not scrolls_sideways(page)

    page.set_viewport_size(PHONE)
    log_in(page, f"{api.url}/office/tables")
    assert_sound()
    for typed in (f"x{HOSTILE}", f"t{HOSTILE}", f"c{HOSTILE}", f"ticket:{HOSTILE}", HOSTILE):
        search(page, typed)
        assert_sound()
        assert page.get_by_role("searchbox").input_value() in (typed, "")
    page.get_by_role("link", name="Auditor's view").click()
    page.locator("#steps").wait_for()
    assert_sound()


def test_a_rounds_links_are_all_in_sight_in_half_of_a_wide_screen(api, page):
    page.set_viewport_size({"width": 960, "height": 700})
    log_in(page, f"{api.url}/office/")
    search(page, "ann")
    assert page.get_by_role("link", name="Receipt", exact=True).count() == 1
    assert page.locator("#cursor .panel").evaluate("it => it.scrollWidth - it.clientWidth") == 0
