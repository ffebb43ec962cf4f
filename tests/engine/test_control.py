"""Opening, closing, voiding and showing a table."""

import pytest

from tests.support.story import live_table, single_table

TWO_BOXES = {"1": 1000, "2": 1000}
EIGHTS = "8 T 9 8 T  3 T  T T"


def test_a_void_pays_back_every_wager():
    table = single_table(EIGHTS).bet(TWO_BOXES).act("split", "1").void(reason="outage")
    assert table.types == ["player_settled", "round_ended", "round_opened"]
    assert table.payouts() == [("bet", "1a", 1000), ("bet", "2", 1000), ("split", "1b", 1000)]
    assert (table.last[1]["outcome"], table.last[1]["reason"]) == ("void", "outage")


def test_a_void_pays_the_stake_and_not_the_price_of_a_surrender():
    table = live_table("T T T 6 T T T").bet({"1": 1000}).bet({"1": 1000}, "q").expire()
    assert table.act("surrender", "1").void().payouts() == [("bet", "1", 1000)]


def test_a_void_of_another_round_is_stale():
    assert live_table().bet({"1": 100}).void(round_id="other").types == ["command_stale"]


def test_closing_an_idle_table_voids_its_empty_round():
    table = live_table().close(reason="night")
    assert table.types == ["table_closing", "round_ended", "table_closed"]
    assert ["round" in event for event in table.last] == [True, True, False]
    assert table.last[-1]["reason"] == "night"


def test_a_closing_table_finishes_its_round_and_takes_no_new_bet():
    table = live_table("T T T 9 T T T  T").bet({"1": 1000}).close()
    assert table.bet({"1": 100}, "q").answer == "table_closed"
    assert table.expire().expire().types[-3:] == ["player_settled", "round_ended", "table_closed"]
    assert table.payouts() == [("bet", "1", 2000)]


def test_a_closing_table_closes_when_its_last_bet_is_cancelled():
    table = live_table().bet({"1": 100}, id="mine").close().cancel("mine")
    assert table.types == ["bet_cancelled", "round_ended", "table_closed"]


def test_a_reopened_table_goes_on_with_its_rules():
    table = live_table(decks=8).close().open()
    assert (table.last[0]["rules"]["decks"], table.last[1]["round"]) == (8, 2)
    assert table.last[0]["rules_id"] == table.events[0]["rules_id"]


def test_published_rules_can_be_sent_back_to_reopen_a_table():
    table = live_table(surrender_margin=300)
    opened = table.events[0]
    assert table.close().open(rules=opened["rules"]).last[0]["rules_id"] == opened["rules_id"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"mode": "single"}, "not_allowed"), ({"currency": "USD"}, "wrong_currency")],
)
def test_a_table_keeps_its_mode_and_currency(change, reason):
    assert live_table().close().open(**change).answer == reason


def test_a_table_is_not_opened_or_closed_twice():
    table = live_table()
    assert table.open().answer == "table_open"
    assert table.close().close().answer == "table_closed"


def test_show_table_gives_a_screen_what_it_needs():
    table = single_table("T 9 AH 5 9").bet(TWO_BOXES, id="mine").act("insure", "2", id="cover")
    shown = table.show(player="p").last[0]
    assert shown["cards"] == {"1": ["TS", "5S"], "2": ["9S", "9S"], "dealer": ["AH"]}
    assert (shown["status"], shown["stakes"], shown["answered"]) == ("open", TWO_BOXES, ["2"])
    assert shown["open_window"]["hands"] == table.window["hands"]
    assert [wager["ref"] for wager in shown["wagers"]] == ["mine", "mine", "cover"]
    assert table.show(player="q").last[0]["stakes"] == {}
