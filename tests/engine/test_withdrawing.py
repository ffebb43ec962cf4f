"""The ways out for a debit whose bet is in doubt: `withdraw` and `valid_until`."""

from tests.support.story import live_table, single_table

TWO_BOXES = {"1": 1000, "2": 1000}
TWENTIES = "T T 7 T T"


def stale_reason(table):
    assert table.types == ["command_stale"]
    return table.last[0]["reason"]


def test_a_withdrawal_that_overtakes_its_bet_bars_it():
    table = single_table().withdraw("b1")
    assert (table.answer, table.last[0]["ref"]) == ("bet_withdrawn", "b1")
    assert table.bet(TWO_BOXES, id="b1").answer == "withdrawn"
    assert table.bet(TWO_BOXES, id="b2").answer == "bet_placed"


def test_a_withdrawal_bars_nobody_elses_bet():
    assert live_table().withdraw("b1", "q").bet({"1": 100}, id="b1").answer == "bet_placed"


def test_a_withdrawal_cancels_a_standing_live_bet_even_past_the_quota():
    table = live_table().bet({"1": 100}, id="b1")
    while table.bet({"1": 100}).answer == "already_bet":
        pass
    assert stale_reason(table) == "quota"
    assert stale_reason(table.withdraw("never sent")) == "quota"
    assert table.withdraw("b1").answer == "bet_cancelled"


def test_a_withdrawal_of_another_players_id_is_refused():
    table = live_table().bet({"1": 100}, id="b1")
    assert table.withdraw("b1", "q").answer == "unknown_bet"


def test_after_the_deal_a_withdrawal_waits_for_the_round():
    table = single_table(TWENTIES).bet(TWO_BOXES, id="b1")
    assert table.withdraw("b1").answer == table.withdraw("never sent").answer == "in_play"


def test_stale_answers_say_why():
    table = live_table().bet({"1": 100})
    assert stale_reason(table.withdraw("b1", round_id="gone")) == "round_over"
    assert stale_reason(table.expire(window=7)) == "window_over"


def test_a_bet_read_after_its_time_expires_and_spends_the_rounds_seed():
    table = single_table(TWENTIES)
    first_round = table.round_id
    table.bet(TWO_BOXES, valid_until=table.time - 1)
    assert table.types == ["command_rejected", "round_ended", "round_opened"]
    assert (table.answer, "restored" in table.last[0]) == ("expired", False)
    assert table.round_id != first_round
    assert table.bet(TWO_BOXES, valid_until=table.time).answer == "bet_placed"


def test_a_bet_that_waited_through_a_restore_expires_only_if_it_has_a_time():
    table = single_table(TWENTIES)
    table.is_just_restored = True
    assert table.bet(TWO_BOXES, valid_until=2**50).answer == "expired"
    assert table.last[0]["restored"] is True
    assert table.bet(TWO_BOXES).answer == "bet_placed"


def test_a_late_bet_that_is_wrong_anyway_costs_no_round():
    assert single_table().bet({"1": 100}, valid_until=0).types == ["command_rejected"]


def test_a_live_table_ignores_valid_until():
    assert live_table().bet({"1": 100}, valid_until=0).answer == "bet_placed"
