"""The report's page, in a real browser."""

import pypdfium2
import pytest

from blackjack.common.amounts import format_amount
from blackjack_contracts.limits import STAKE_MAX
from tests.reports.reporting import (
    HOSTILE_SHOWN,
    audit,
    audit_json,
    eventful_month,
    forged,
    play_out,
)
from tests.support.browser import DESKTOP, PHONE, browser, open_page, scrolls_sideways  # noqa: F401
from tests.support.records import play_record
from tests.support.story import live_table

INNER_SCROLLERS = """() => [...document.querySelectorAll("body *")].filter(
    each => /auto|scroll/.test(getComputedStyle(each).overflow)).length"""


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def viewport(request):
    return request.param


@pytest.fixture(scope="module")
def long_record():
    return play_record(4, {"roma": "live", "milano": "live"}, rounds=260).lines


@pytest.fixture
def page_of(open_page, viewport, tmp_path):
    def page_of(lines):
        audit("report", lines, "--html", tmp_path / "report.html")
        page = open_page(tmp_path / "report.html", viewport)
        assert not scrolls_sideways(page)
        assert page.evaluate(INNER_SCROLLERS) == 0
        return page

    return page_of


def test_it_shows_the_figures_and_draws_them_where_they_belong(page_of, long_record):
    page, total = page_of(long_record), audit_json("report", long_record)["currencies"][0]["total"]
    assert page.inner_text("#verification").startswith("Verified.")
    assert f"{total['actual_percent']:.2f}%" in page.inner_text(".tiles")
    assert page.locator(".cards span").count() == 52
    assert page.locator(".track b").count() == 2

    labels = page.locator(".plot .y").evaluate_all(
        "all => all.map(label => [parseFloat(label.innerText), parseFloat(label.style.top)])"
    )
    (low, bottom), (high, top) = labels[0], labels[-1]
    x, y = map(float, page.get_attribute("polyline.actual", "points").split()[-1].split(","))
    read_off = low + (high - low) * (y - bottom) / (top - bottom)
    assert (x, read_off) == (100, pytest.approx(total["actual_percent"], abs=0.05))
    assert page.locator(".plot svg").bounding_box()["width"] > 250


def test_other_peoples_text_stays_text(page_of):
    page = page_of(eventful_month().lines)
    assert page.locator("img, script").count() == 0
    for label in ("Table", "Player", "Ordered by", "Reason"):
        assert HOSTILE_SHOWN in page.locator(f'td[data-label="{label}"]').all_inner_texts()
    assert "too small a sample" in page.inner_text("#currency-JPY")


def test_a_record_that_fails_says_so_wherever_the_page_is_scrolled(page_of):
    page = page_of(forged(eventful_month().lines))
    assert page.title().startswith("NOT VERIFIED")
    page.locator("footer").scroll_into_view_if_needed()
    assert page.get_by_role("alert").bounding_box()["y"] == pytest.approx(0, abs=1)


@pytest.fixture(scope="module")
def high_rollers():
    """The largest stakes and the longest names, whose list runs on to another sheet."""
    story = live_table(max_stake=STAKE_MAX)
    for _ in range(8):
        for number in range(20):
            story.bet(dict.fromkeys("123", STAKE_MAX - number), player=f"{number:W<128}")
        play_out(story)
    return forged(story.lines)


def test_the_largest_figures_fit_the_screen(page_of, high_rollers):
    assert "47,999,999,954.40" in page_of(high_rollers).inner_text(".tiles")


def test_each_printed_sheet_has_the_warning_the_currency_and_whole_figures(
    open_page, high_rollers, tmp_path
):
    (euros,) = audit_json("report", high_rollers, "--html", tmp_path / "report.html")["currencies"]
    with pypdfium2.PdfDocument(open_page(tmp_path / "report.html").pdf(format="A4")) as pdf:
        sheets = [sheet.get_textpage().get_text_bounded() for sheet in pdf]
    assert all(sheet.count("NOT VERIFIED: do not rely") == 1 for sheet in sheets)
    assert all("EUR" in sheet for sheet in sheets if ",999," in sheet)
    assert sum("Revenue, EUR" in " ".join(sheet.split()) for sheet in sheets) > 1
    figures = [euros["total"][name] for name in ("staked", "paid")]
    figures += [each["revenue"] for each in euros["revenue"]["by_player"]["listed"]]
    assert {format_amount(each, "EUR") for each in figures} <= set(" ".join(sheets).split())
    assert " ".join(sheets).count("47,999,999,954.40") == 6  # The tile, and five tables.
