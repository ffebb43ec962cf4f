"""Who may bet how much in what, and how an operator changes that."""

import pytest

from tests.support.story import live_table, single_table

TWO_BOXES = {"1": 1000, "2": 1000}
YEN = {"JPY": {"min_stake": 10, "max_stake": 50, "max_round_stake": 70}}


def test_a_players_own_table_takes_nobody_elses_bet():
    table = single_table(player="p")
    assert table.bet(TWO_BOXES, "q").answer == "wrong_player"
    assert table.bet(TWO_BOXES).answer == "bet_placed"


def test_a_cancelled_bet_frees_its_share_of_the_rounds_limit():
    table = live_table(max_round_stake=2500).bet(TWO_BOXES, id="b1")
    assert table.bet({"1": 501}, "q").answer == "round_limit"
    assert table.bet({"1": 500}, "q").answer == "bet_placed"
    assert table.cancel("b1").bet(TWO_BOXES, "r").answer == "bet_placed"


def test_each_currency_has_its_own_limits_and_shares_the_cards():
    table = live_table("T T T 9 T T T  T", currencies=YEN, max_round_stake=1000)
    assert table.bet({"1": 51}, "q", "JPY").answer == "stake_out_of_range"
    assert table.bet({"1": 100}, "q", "GBP").answer == "wrong_currency"
    table.bet({"1": 1000}).bet({"1": 50}, "q", "JPY")
    assert table.bet({"1": 21}, "r", "JPY").answer == "round_limit"
    table.expire().expire()
    paid = [(each["currency"], each["payout"]) for each in table.of("player_settled")]
    assert paid == [("EUR", 2000), ("JPY", 100)]


def test_a_settlement_repeats_its_own_bets_meta():
    table = live_table().bet({"1": 100}, meta={"ticket": "T-1"}).bet({"1": 100}, "q").void()
    assert [each.get("meta") for each in table.of("player_settled")] == [{"ticket": "T-1"}, None]


def test_new_rules_replace_an_empty_round_and_keep_the_rest():
    table = single_table(min_stake=500, decks=8).set_rules(max_stake=900)
    assert table.types == ["rules_changed", "round_ended", "round_opened"]
    assert table.last[0]["rules"] == table.events[0]["rules"] | {"max_stake": 900}
    assert table.last[2]["rules_id"] == table.last[0]["rules_id"]


def test_a_round_with_stakes_keeps_its_rules():
    table = live_table().bet({"1": 100}).set_rules(min_stake=200).set_rules(max_stake=300)
    assert table.bet({"1": 100}, "q").answer == "bet_placed"
    assert table.show().last[0]["next_rules"]["min_stake"] == 200
    table.void()
    assert table.bet({"1": 100}).answer == table.bet({"1": 301}).answer == "stake_out_of_range"


def test_prices_are_worked_out_again_only_when_what_they_rest_on_is_named():
    table = live_table(surrender_prices={"20": {"6": 1}})
    assert table.set_rules(bet_ms=5).last[0]["rules"]["surrender_prices"] == {"20": {"6": 1}}
    assert (
        table.set_rules(decks=8).last[0]["rules"]["surrender_prices"]
        == (live_table(decks=8).events[0]["rules"]["surrender_prices"])
    )


@pytest.mark.parametrize(
    ("rules", "named"),
    [
        ({"min_stake": 501}, "min_stake (501) is above max_stake (500)"),
        ({"max_round_stake": 99}, "above max_round_stake"),
        ({"bet_ms": 5}, "bet_ms is for live tables only"),
        ({"currencies": {"EUR": YEN["JPY"]}}, "the table's own currency"),
    ],
)
def test_rules_that_conflict_are_refused_by_name(rules, named):
    table = single_table(max_stake=500).set_rules(**rules)
    assert (table.answer, named in table.last[0]["detail"]) == ("not_allowed", True)


def test_a_closing_or_closed_table_takes_no_rules():
    table = live_table().bet({"1": 100}).close()
    assert table.set_rules(decks=8).answer == "table_closed"
    assert table.void().set_rules(decks=8).answer == "table_closed"


def test_reopening_keeps_the_last_rules_that_were_set():
    table = live_table(min_stake=500).bet({"1": 500}).set_rules(max_stake=10_000)
    wanted = table.last[0]["rules"]
    assert table.reopen().answer == "table_open"
    assert table.close().void().reopen().last[0]["rules"] == wanted
    assert table.close().open(rules={"decks": 8}).last[0]["previous_rules"] == wanted


def test_unset_takes_away_only_the_rules_that_it_names():
    table = single_table(player="p", max_round_stake=500, min_round_ms=9)
    table.unset("player", "max_round_stake")
    assert table.last[0]["rules"] == single_table(min_round_ms=9).events[0]["rules"]
    assert table.bet(TWO_BOXES, "q").answer == "bet_placed"


def test_unset_of_an_absent_rule_is_accepted_in_either_game():
    for table in (single_table(), live_table()):
        assert table.unset("min_round_ms").last[0]["rules"] == table.events[0]["rules"]


def test_a_rule_is_taken_away_before_the_new_ones_are_checked():
    table = single_table(max_round_stake=500)
    table.send({"type": "set_rules", "rules": {"min_stake": 600}, "unset": ["max_round_stake"]})
    assert table.last[0]["rules"] == single_table(min_stake=600).events[0]["rules"]


def test_a_null_takes_no_rule_away():
    assert single_table(player="p").set_rules(player=None).last[0]["rules"]["player"] == "p"


@pytest.mark.parametrize("rules", [{"on_silence": "chart"}, {"min_round_ms": 5}], ids=str)
def test_a_live_table_takes_no_rule_of_the_single_game(rules):
    assert live_table().set_rules(**rules).answer == "not_allowed"
