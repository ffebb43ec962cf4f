import json

import pytest

from blackjack.common.errors import CannotRun
from blackjack.log.period import Period
from blackjack.log.search import Wanted, find_round
from blackjack.reports.explain.page import round_page
from blackjack.reports.explain.story import tell
from blackjack.terminal.round import story_lines
from tests.support.browser import DESKTOP, PHONE, browser, open_page, scrolls_sideways  # noqa: F401
from tests.support.forger import GOLDEN, first, golden_events, golden_lines, rechained, saved
from tests.support.story import live_table, single_table
from tests.support.tools import blackjack

HOSTILE = "</script><img src=x onerror=alert(1)>\x1b[2J\u202e[red]"
SPELT_OUT = "</script><img src=x onerror=alert(1)>\\x1b[2J\\u202e[red]"


def story_of(lines, table=None, number="1", player=None):
    return tell(find_round(enumerate(lines, 1), Wanted(table, number, player)), player, Period())


def text_of(story):
    return "\n".join(story_lines(story, 1000))


def finished(table):
    while not table.of("round_ended"):
        table.expire()
    return table


@pytest.fixture
def show(open_page, tmp_path):
    def show_(story, viewport=DESKTOP):
        (tmp_path / "round.html").write_text(round_page(story), encoding="utf-8")
        page = open_page(tmp_path / "round.html", viewport)
        page.wait_for_selector("#cards-check.holds, #cards-check.fails")
        return page

    return show_


def cards_in(page, selector):
    return page.eval_on_selector_all(f"{selector} .card", "all => all.map(c => c.dataset.card)")


def test_a_dispute_is_told_with_who_decided_what_and_when():
    done = blackjack("audit", "round", GOLDEN, "--table", "roma", "--round", "1")
    text = done.stdout.decode()
    assert done.returncode == 0
    for words in (
        "20:01:43.600  expiry    Window 2 expires. No answer for anna on hand 2: silence declines.",
        "chart     Hand 2 doubles on 9",
        "is refused: window closed (it reached the broker at 20:01:44.016)",
        "20.00 × 2 = 40.00",
        "VERIFIED",
    ):
        assert words in text


def test_every_golden_round_is_told_as_what_it_is():
    unproved = set()
    for opened in (event for event in golden_events() if event["type"] == "round_opened"):
        story = story_of(golden_lines(opened["table"]), number=opened["round_id"])
        assert "BUT THE RECORD" not in text_of(story) + round_page(story)
        if story.standing != "verified":
            unproved.add((opened["table"], opened["round"], story.standing))
    open_or_seedless = {("solo", 2), ("solo", 5), ("roma", 4), ("milano", 5), ("napoli", 5)}
    assert unproved == {(*each, "unproved") for each in open_or_seedless}


def test_rounding_and_insurance_are_worked_out():
    table = single_table("A 9 A K 9 7").bet({"1": 125, "2": 100}).act("insure", "1")
    text = text_of(story_of(finished(table).lines))
    assert "1.25 × 2.5 = 3.12, rounded down" in text
    assert "insurance pays 2:1 on blackjack, and the dealer has soft 18" in text


def test_an_answer_that_came_after_the_round_is_told_with_it():
    table = live_table().bet({"1": 100})
    round_id = table.round_id
    finished(table).act("decline", "1", round_id=round_id)
    assert "came after the round had ended" in story_of(table.lines).steps[-1].text


def test_a_forged_round_is_told_with_its_fault(tmp_path):
    events = golden_events("roma")
    first(events, "player_settled")["lines"][0]["payout"] = 1
    done = blackjack("audit", "round", saved(tmp_path / "r", rechained(events)), "--round", "1")
    assert (done.returncode, b"BUT THE RECORD PAYS 0.01" in done.stdout) == (1, True)


def test_the_page_is_written_again_but_never_over_a_record(tmp_path):
    record, page = saved(tmp_path / "record", golden_lines("roma")), tmp_path / "page"
    for _ in range(2):
        assert blackjack("audit", "round", record, "--html", page).returncode == 0
    assert page.read_bytes().startswith(b"<!doctype html>")
    assert blackjack("audit", "round", GOLDEN, "--html", record).returncode == 2
    assert record.read_bytes().splitlines() == golden_lines("roma")


def test_a_round_must_be_named_clearly():
    with pytest.raises(CannotRun, match="Choose one with --table"):
        story_of(golden_lines())
    with pytest.raises(CannotRun, match="no round 1 at table roma of player carla"):
        story_of(golden_lines(), "roma", player="carla")
    assert story_of(golden_lines(), "roma", None).round.number == 3


def test_a_players_copy_names_no_other_bettor_nor_anything_of_theirs():
    table = live_table().bet({"1": 100}, "me")
    table.bet({"1": 777}, "SECRET-A", id="SECRET-1", client_seed="SECRET-SEED")
    table.bet({"1": 100}, "SECRET-B", id="SECRET-2").cancel("SECRET-2", "SECRET-B", id="SECRET-3")
    table.bet({"9": 100}, "SECRET-C", id="SECRET-4").show(player="SECRET-A", id="SECRET-5")
    table.expire().void(reason="SECRET-A disputed SECRET-1")
    events = table.events
    first(events, "player_settled", player="SECRET-A")["player"] = "SECRET-THIEF"
    for lines in (table.lines, rechained(events)):
        assert "SECRET" in text_of(story_of(lines))
        story = story_of(lines, player="me")
        assert "SECRET" not in text_of(story) + round_page(story)


def test_the_page_steps_through_the_round(show):
    page = show(story_of(golden_lines("roma"), player="anna"))
    assert cards_in(page, "[data-hand='2']") == ["3S", "6C", "7D"]
    assert "pays 40.00" in page.inner_text("[data-hand='2']")
    page.click("#first")
    assert cards_in(page, "#felt") == []
    page.click("#steps >> text=Hand 1 gets 10♠")
    page.click("#next")
    page.keyboard.press("ArrowRight")
    assert cards_in(page, "#felt") == ["TS", "3S", "3D"]
    assert page.inner_text("#caption") == "Hand 3 gets 3♦, and has 3."
    page.click("#play")
    page.wait_for_selector("#dealer .card")


def test_the_browser_recomputes_the_shuffle_and_notices_another_seed(show):
    events = golden_events("roma")
    page = show(story_of(golden_lines("roma"), number="2", player="zoë ♠"))
    dealt = [e["card"] for e in events if e["type"] == "card_dealt" and e["round"] == 2]
    assert cards_in(page, "#computed") == dealt != []
    assert page.locator(".check.holds").count() == 2
    page.fill("#seed", "0" * 64)
    page.wait_for_selector("#commitment-check.fails")
    assert cards_in(page, "#computed") != dealt


def test_the_browser_finds_a_forged_card_by_itself(show):
    events = golden_events("roma")
    first(events, "card_dealt", seq=19)["card"] = "7H"
    page = show(story_of(rechained(events), player="anna"))
    assert page.inner_text("#cards-check") == "1 of 10 differ"
    assert cards_in(page, ".wrong") == ["7D"]


def test_a_split_is_drawn_as_two_hands_and_fits_a_phone(show):
    split = first(golden_events("napoli"), "hand_moved", move="split")
    page = show(story_of(golden_lines("napoli"), number=str(split["round"])), PHONE)
    drawn = page.eval_on_selector_all(".hand", "all => all.map(hand => hand.dataset.hand)")
    assert {split["hand"] + "a", split["hand"] + "b"} <= set(drawn)
    assert split["hand"] not in drawn
    assert not scrolls_sideways(page)


def test_markup_and_escapes_stay_text(show):
    table = live_table().bet({"1": 100}, HOSTILE, id=HOSTILE, client_seed=HOSTILE).expire()
    table.void(reason=HOSTILE, by=HOSTILE)
    events = [event | {"table": HOSTILE} for event in table.events]
    for event in events:
        event.get("command", {})["table"] = HOSTILE
    story = story_of(rechained(events))
    page = show(story, PHONE)
    assert page.locator("img").count() == 0
    assert page.inner_text("h1 bdi") == page.inner_text(".payout h3") == SPELT_OUT
    assert page.locator(".check.holds").count() == 2
    assert not scrolls_sideways(page)

    first(events, "player_settled")["player"] += "x"
    record = b"\n".join(rechained(events))
    for command in ("round", "verify"):
        text = blackjack("audit", command, "-", stdin=record).stdout.decode()
        assert SPELT_OUT in text
        assert text.replace("\n", "").isprintable(), json.dumps(text)
