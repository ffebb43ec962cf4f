"""Retries, stale commands, and the quotas that bound what a round remembers."""

from blackjack.engine.idempotency import CONTROL_IDS_MAX
from blackjack.engine.state import PLAYER_IDS_MAX, SHARED_IDS_BASE
from tests.support.story import live_table, single_table

TWO_BOXES = {"1": 1000, "2": 1000}
TWENTIES = "T T T 9 T T T  T"


def test_a_retry_points_to_its_first_answer():
    table = live_table().bet({"1": 100})
    first = table.last[0]["seq"]
    repeated = table.send(table.sent).last[0]
    assert (repeated["type"], repeated["first"], repeated["same"]) == (
        "command_repeated",
        first,
        True,
    )


def test_an_id_that_comes_back_with_other_content_is_not_accepted():
    table = live_table().bet({"1": 100}, id="x").bet({"1": 100}, "q", id="x")
    assert (table.answer, table.last[0]["same"]) == ("command_repeated", False)


def test_a_rejected_id_is_never_accepted():
    table = live_table(max_players=1).bet({"1": 100}, id="first").bet({"1": 100}, "q")
    refused = table.sent
    assert table.cancel("first").send(refused).answer == "command_repeated"


def test_a_cancelled_bet_is_not_placed_again_by_a_late_retry():
    table = live_table().bet({"1": 100}, id="x").cancel("x").bet({"1": 100}, id="x")
    assert table.answer == "command_repeated"


def test_an_operators_command_cannot_get_an_accepted_id_rejected():
    assert live_table().bet({"1": 100}, id="x").open(id="x").answer == "command_repeated"


def test_a_retry_after_its_round_is_stale_even_at_a_closed_table():
    table = live_table().bet({"1": 100})
    bet = table.sent
    assert table.void().send(bet).types == ["command_stale"]
    assert table.close().send(bet).types == ["command_stale"]


def test_an_expiry_for_another_window_is_stale():
    assert live_table().bet({"1": 100}).expire(window=2).types == ["command_stale"]


def test_show_table_is_answered_every_time():
    assert live_table().show(id="x").show(id="x").answer == "table_shown"


def test_a_late_retry_does_not_undo_a_close():
    table = live_table()
    opening = table.sent
    for _ in range(CONTROL_IDS_MAX - 1):
        table.close()
    assert table.send(opening).answer == "command_repeated"
    assert len(table.close().state.controls) == CONTROL_IDS_MAX


def test_a_flooding_bettor_goes_stale_but_nobody_loses_a_decision():
    table = live_table(TWENTIES).bet({"1": 1000}).bet({"1": 1000}, "q").expire()
    answers = [table.act("hit", "1").answer for _ in range(PLAYER_IDS_MAX + 2)]
    assert answers == ["not_allowed"] * PLAYER_IDS_MAX + ["command_stale"] * 2
    assert table.act("hit", "1", "q").answer == "not_allowed"
    assert table.act("surrender", "1", "q").answer == "action_taken"
    assert table.act("surrender", "1").answer == "action_taken"


def test_one_players_flood_bars_no_other_bet():
    table = live_table(max_players=2).bet({"1": 100})
    for _ in range(2 * SHARED_IDS_BASE):
        table.bet({"1": 1}, "flood")
    assert table.bet({"1": 100}, "q").answer == "bet_placed"


def test_a_flood_from_many_names_bars_new_bets_and_voids_nothing():
    table = live_table(TWENTIES, max_players=2).bet({"1": 1000})
    for number in range(2 * SHARED_IDS_BASE):
        table.bet({"1": 1}, f"flood-{number}")
    assert table.bet({"1": 100}, "q").answer == "command_stale"
    assert len(table.state.round.record) < SHARED_IDS_BASE + 10
    assert table.expire().expire().payouts() == [("bet", "1", 2000)]


def test_betting_and_cancelling_is_bounded_too():
    table = live_table().bet({"1": 100}, "q")
    for number in range(PLAYER_IDS_MAX):
        table.bet({"1": 100}, id=f"bet-{number}").cancel(f"bet-{number}")
    assert len(table.of("bet_cancelled")) == PLAYER_IDS_MAX // 2


def test_a_flooded_empty_round_is_replaced():
    table = single_table()
    for _ in range(SHARED_IDS_BASE + 1):
        table.bet({"1": 1})
    assert table.types == ["command_rejected", "round_ended", "round_opened"]
    assert table.bet(TWO_BOXES).answer == "bet_placed"


def test_a_flood_of_actions_cannot_undo_a_bet_that_is_on_its_way():
    """Someone who saw a bad deal in an aborted transaction would try this."""
    table = single_table()
    round_id = table.round_id
    for _ in range(2 * SHARED_IDS_BASE):
        table.act("hit", "1")
    assert table.answer == "command_stale"
    assert table.bet(TWO_BOXES, round_id=round_id).answer == "bet_placed"
