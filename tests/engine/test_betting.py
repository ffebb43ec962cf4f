"""Bets, cancellations and actions: what is taken, and why the rest is refused."""

import pytest

from blackjack_contracts import limits
from tests.support.judge import check_canonical, shuffle
from tests.support.story import live_table, single_table

TWO_BOXES = {"1": 1000, "2": 1000}
ELEVEN_AND_TWENTY = "6 T 9 5 T  T T"  # Against a 9.
ACE_UP = "T T A 9 9  K"


@pytest.mark.parametrize(
    ("table", "bet", "reason"),
    [
        (live_table, {"stakes": {"1": 100}, "currency": "USD"}, "wrong_currency"),
        (live_table, {"stakes": {}}, "wrong_hands"),
        (live_table, {"stakes": {"4": 100}}, "wrong_hands"),
        (single_table, {"stakes": {"1": 100}}, "wrong_hands"),
        (single_table, {"stakes": {"1": 100, "dealer": 100}}, "wrong_hands"),
        (live_table, {"stakes": {"1": 99}}, "stake_out_of_range"),
        (live_table, {"stakes": {"1": 100, "2": 500_001}}, "stake_out_of_range"),
        (live_table, {"stakes": {"1": 100, "2": 500_000}}, "bet_placed"),
    ],
)
def test_a_bet_must_fit_the_table(table, bet, reason):
    assert table().bet(**bet).answer == reason


def test_a_player_has_one_bet_in_a_round():
    assert live_table().bet({"1": 100}).bet({"2": 100}).answer == "already_bet"


def test_a_full_table_has_room_again_after_a_cancellation():
    table = live_table(max_players=1).bet({"1": 100}, id="first")
    assert table.bet({"1": 100}, "q").answer == "table_full"
    assert table.cancel("first").bet({"1": 100}, "q").answer == "bet_placed"


def test_an_idle_live_table_is_silent_until_the_first_bet():
    table = live_table()
    assert table.types == ["table_opened", "round_opened"]
    assert table.bet({"1": 100}).types == ["bet_placed", "window_opened"]
    assert table.window["deadline"] == table.time + 15_000


def test_only_its_own_player_cancels_a_bet():
    table = live_table().bet({"1": 100}, id="mine").bet({"1": 100}, "q")
    assert table.cancel("mine", "q").answer == "unknown_bet"
    assert table.cancel("mine").answer == "bet_cancelled"


def test_after_the_deal_no_bet_comes_or_goes():
    table = single_table(ELEVEN_AND_TWENTY).bet(TWO_BOXES, id="mine")
    assert table.bet(TWO_BOXES, "q").answer == "bets_closed"
    assert table.cancel("mine").answer == "bets_closed"


def test_a_round_whose_bets_were_all_cancelled_is_still_dealt():
    table = live_table().bet({"1": 100}, id="mine").cancel("mine").expire()
    assert table.of("round_ended")[0]["outcome"] == "settled"
    assert len(table.of("card_dealt")) >= 8
    assert (len(table.of("window_opened")), table.of("player_settled")) == (1, [])


def test_the_shuffle_mixes_the_standing_bets_in_the_order_placed():
    table = live_table().bet({"1": 100}, id="first", client_seed="gone")
    table.bet({"1": 100}, "q").cancel("first").bet({"1": 100}, client_seed="però")
    table.expire()
    if not table.of("round_ended"):
        table.void()
    cards = [event["card"] for event in table.of("card_dealt")]
    seed = bytes.fromhex(table.of("round_ended")[0]["seed"])
    assert cards == shuffle(seed, ["", "però"], 6, len(cards))


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        ({"action": "hit", "hand": "1", "window": 2}, "window_closed"),
        ({"action": "hit", "hand": "2"}, "not_asked"),
        ({"action": "hit", "hand": "1", "player": "q"}, "not_asked"),
        ({"action": "split", "hand": "1"}, "not_allowed"),
        ({"action": "decline", "hand": "1"}, "not_allowed"),
        ({"action": "surrender", "hand": "1"}, "not_allowed"),
        ({"action": "double", "hand": "1", "amount": 999}, "wrong_amount"),
    ],
)
def test_an_action_must_answer_what_was_asked(action, reason):
    table = single_table(ELEVEN_AND_TWENTY).bet(TWO_BOXES)
    assert table.act(**action).answer == reason
    assert table.act("double", "1").answer == "action_taken"


def test_a_hand_is_answered_for_once():
    table = single_table(ACE_UP).bet(TWO_BOXES).act("decline", "1")
    assert table.act("insure", "1").answer == "already_answered"


def test_silence_declines_insurance_and_then_stands_each_hand():
    table = single_table(ACE_UP).bet(TWO_BOXES).expire().expire().expire()
    assert [(move["move"], move["by"]) for move in table.of("hand_moved")] == [
        ("stand", "expiry"),
        ("stand", "expiry"),
    ]
    assert table.payouts() == [("bet", "1", 0), ("bet", "2", 0)]


def test_insurance_stays_on_the_box_after_a_split():
    table = single_table("8 T A 8 T  T T  K").bet(TWO_BOXES).act("insure", "1").act("decline", "2")
    table.act("split", "1").act("stand", "1a").act("stand", "1b").act("stand", "2")
    assert table.payouts()[2:] == [("insurance", "1", 1500), ("split", "1b", 0)]


def test_the_second_half_of_a_live_split_is_offered_only_to_those_who_funded_it():
    table = live_table("8 T T 8 8 T T  T T  T").bet({"1": 100}).bet({"1": 100}, "q").expire()
    table.act("split", "1").act("decline", "1", "q")
    assert table.act("surrender", "1b", "q").answer == "not_asked"
    assert table.act("surrender", "1b").answer == "action_taken"


def test_a_live_hand_without_stakes_doubles_with_no_window():
    table = live_table("6 T T 6 5 T T  2  T T").bet({"2": 100}).expire()
    assert [window["kind"] for window in table.of("window_opened")] == ["bets", "surrender"]
    assert table.of("hand_moved")[0]["move"] == "double"


def test_two_live_doubles_in_a_row_each_have_a_window():
    table = live_table("6 6 T 6 5 5 T  2 2  T T").bet({"1": 100, "2": 100}).expire()
    assert list(table.act("decline", "1").window["hands"]) == ["2"]


def test_a_custom_price_list_offers_only_its_own_cells():
    table = live_table("T T T 6 T 9 8  T T", surrender_prices={"19": {"6": 12_345}})
    table.bet({"1": 1000, "2": 1000}).expire()
    assert list(table.window["hands"]) == ["2"]
    assert table.act("surrender", "2").payouts() == [("bet", "1", 2000), ("bet", "2", 1234)]


def test_an_expiry_lifts_the_time_to_the_deadline_and_it_never_goes_back():
    table = single_table(ELEVEN_AND_TWENTY).bet(TWO_BOXES)
    deadline = table.window["deadline"]
    assert table.expire().last[0]["time"] == deadline
    table.time = 5
    assert table.show().last[0]["time"] == deadline


def test_a_window_is_open_until_it_is_closed_however_late():
    table = single_table(ELEVEN_AND_TWENTY).bet(TWO_BOXES)
    table.time = table.window["deadline"] + 60_000
    assert table.act("hit", "1").answer == "action_taken"


def test_the_limits_keep_a_whole_rounds_payouts_exact_in_json():
    six_surrenders_and_insurance = 6 * limits.PRICE_MAX / 10_000 + 3 * 1.5
    most = six_surrenders_and_insurance * limits.STAKE_MAX * limits.PLAYERS_MAX
    assert most < limits.INTEGER_MAX


def test_any_text_is_written_in_canonical_form():
    text = 'é€😀 "\\/\x00\x1f\x7f\u2028\n\t'
    check_canonical(live_table().bet({"1": 100}, text, id=text, client_seed=text).lines)
