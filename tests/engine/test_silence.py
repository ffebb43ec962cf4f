"""What the croupier does for a single table's player who gives no answer."""

import pytest

from tests.support.story import single_table

TWO_BOXES = {"1": 1000, "2": 1000}
FIVE_AND_ELEVEN = "2 6 7 3 5  4 T  9  T"  # Against a 7, they draw to 19 and 20.


def moves(table):
    return [(each["hand"], each["move"], each["by"]) for each in table.of("hand_moved")]


def test_the_first_expired_turn_finishes_the_round_by_the_chart():
    table = single_table(FIVE_AND_ELEVEN).bet(TWO_BOXES).expire()
    assert moves(table) == [
        ("1", "hit", "expiry"),
        ("1", "hit", "expiry"),
        ("1", "stand", "expiry"),
        ("2", "hit", "expiry"),
        ("2", "stand", "expiry"),
    ]
    assert len(table.of("window_opened")) == 1
    assert table.payouts() == [("bet", "1", 2000), ("bet", "2", 2000)]


def test_a_hand_that_the_chart_doubles_hits_and_may_hit_again():
    table = single_table("6 T 9 5 T  2 7  T").bet(TWO_BOXES).expire()
    assert [move for hand, move, _ in moves(table) if hand == "1"] == ["hit", "hit", "stand"]
    assert table.of("player_settled")[0]["staked"] == 2000


@pytest.mark.parametrize(
    ("pair", "dealer", "move"),
    [("8", "6", "stand"), ("8", "7", "hit"), ("A", "6", "hit"), ("9", "8", "stand")],
)
def test_a_pair_is_read_as_its_total(pair, dealer, move):
    table = single_table(f"{pair} T {dealer} {pair} T" + " T" * 5).bet(TWO_BOXES).expire()
    assert moves(table)[0] == ("1", move, "expiry")


def test_21_still_stands_by_the_rule():
    table = single_table("6 A 9 5 K  T  T").bet(TWO_BOXES).expire()
    assert moves(table) == [("1", "hit", "expiry"), ("1", "stand", "rule"), ("2", "stand", "rule")]


def test_an_expired_insurance_window_only_declines():
    table = single_table("2 6 A 3 5").bet(TWO_BOXES).expire()
    assert (table.types, table.window["kind"]) == (["window_closed", "window_opened"], "turn")


def test_the_chart_takes_over_both_halves_of_the_players_split():
    table = single_table("8 T 7 8 T  3 T  9  T").bet(TWO_BOXES).act("split", "1").expire()
    assert moves(table)[:3] == [
        ("1", "split", "player"),
        ("1a", "hit", "expiry"),
        ("1a", "stand", "expiry"),
    ]
    assert table.payouts() == [("bet", "1a", 2000), ("bet", "2", 2000), ("split", "1b", 2000)]


def test_the_player_is_asked_again_in_the_next_round():
    table = single_table(FIVE_AND_ELEVEN).bet(TWO_BOXES).expire()
    assert table.bet(TWO_BOXES).window["hands"] == {"1": {"options": ["hit", "stand"]}}
    assert table.types[-1] == "window_opened"


@pytest.mark.parametrize("opened", [{"on_silence": "stand"}, {"defaults": 1}], ids=str)
def test_otherwise_that_hand_stands_and_the_next_is_asked(opened):
    table = single_table(FIVE_AND_ELEVEN, **opened).bet(TWO_BOXES).expire()
    assert (moves(table), list(table.window["hands"])) == ([("1", "stand", "expiry")], ["2"])


def test_an_old_table_stands_until_the_round_after_set_rules():
    table = single_table(FIVE_AND_ELEVEN, defaults=1)
    table.defaults = 2
    table.close().open().bet(TWO_BOXES).set_rules(on_silence="chart").expire().expire()
    assert moves(table) == [("1", "stand", "expiry"), ("2", "stand", "expiry")]
    assert moves(table.bet(TWO_BOXES).expire())[2] == ("1", "hit", "expiry")
