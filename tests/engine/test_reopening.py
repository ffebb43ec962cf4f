"""What open_table keeps at a table that was open before, and which defaults its answer names."""

import pytest

from tests.support.story import live_table, single_table

TWO_BOXES = {"1": 1000, "2": 1000}


def test_a_players_table_keeps_its_owner_and_its_limit_of_20_euros():
    table = single_table(player="p", max_stake=2000).close().open()
    assert table.last[0]["rules"] == table.events[0]["rules"]
    assert "previous_rules" not in table.last[0]
    assert table.bet({"1": 500_000, "2": 500_000}, "q").answer == "wrong_player"
    assert table.bet({"1": 2001, "2": 2000}).answer == "stake_out_of_range"


def test_only_the_named_rules_change_and_a_null_names_none():
    table = single_table(player="p", max_stake=2000)
    before = table.events[0]["rules"]
    opened = table.close().open(rules={"decks": 8, "player": None}).last[0]
    assert (opened["rules"], opened["previous_rules"]) == (before | {"decks": 8}, before)


def test_rules_that_were_set_in_the_last_round_are_kept():
    table = single_table("T T 9 T T").bet(TWO_BOXES).set_rules(max_stake=2000).close().void()
    assert table.open().last[0]["rules"]["max_stake"] == 2000


def test_prices_are_kept_unless_what_they_rest_on_is_named():
    own, of_8_decks = {"20": {"6": 1}}, live_table(decks=8).events[0]["rules"]["surrender_prices"]
    table = live_table(surrender_prices=own)
    assert table.close().open(rules={"bet_ms": 5}).last[0]["rules"]["surrender_prices"] == own
    assert table.close().open(rules={"decks": 8}).last[0]["rules"]["surrender_prices"] == of_8_decks


def test_a_rule_that_conflicts_with_a_kept_one_leaves_the_table_closed():
    table = single_table(max_stake=2000).close().open(rules={"min_stake": 3000})
    assert (table.types, table.answer) == (["command_rejected"], "not_allowed")
    assert "min_stake (3000) is above max_stake (2000)" in table.last[0]["detail"]


def test_a_halted_round_resumes_if_the_named_rules_are_its_own():
    table = single_table("T T", player="p", max_stake=2000).bet(TWO_BOXES)
    assert table.open(rules={"max_stake": 3000}).answer == "not_allowed"
    assert table.open(rules={"max_stake": 2000}).answer == "table_resumed"
    assert table.show().last[0]["rules"] == table.events[0]["rules"]


def test_under_the_first_defaults_a_reopening_reset_the_rules():
    table = single_table(defaults=1, player="p", max_stake=2000).close().open()
    assert table.last[0]["rules"] == single_table(defaults=1).events[0]["rules"]
    assert [event for event in table.events if "defaults" in event] == []


@pytest.mark.parametrize(
    ("answer", "edition"),
    [
        (lambda: single_table(), 2),
        (lambda: single_table(on_silence="stand"), None),
        (lambda: single_table().open(), None),
        (lambda: single_table().close().reopen(), None),
        (lambda: live_table(), None),
        (lambda: live_table().close().open(), None),
        (lambda: live_table(decks=8).close().open(), 2),
        (lambda: live_table(decks=8).close().open(rules={"decks": 8}), None),
        (lambda: live_table(max_stake=200).close().open(rules={"min_stake": 300}), 2),
    ],
)
def test_an_answer_names_its_defaults_only_if_the_first_would_give_another(answer, edition):
    assert answer().last[0].get("defaults") == edition
