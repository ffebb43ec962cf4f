"""What open_table keeps at a table that was open before, and which defaults its answer names."""

import json

import pytest

from blackjack.audit.verify import verify
from blackjack.serve.runtime.intake import read_command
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


BEYOND_THE_DEFAULTS = pytest.mark.parametrize(
    ("kept", "named"),
    [
        ({"min_stake": 10}, {"max_stake": 50}),
        ({"min_stake": 10}, {"max_round_stake": 50}),
        ({"max_stake": 2_000_000}, {"min_stake": 600_000}),
    ],
)


@BEYOND_THE_DEFAULTS
def test_a_named_stake_is_held_against_the_kept_ones_and_not_the_defaults(kept, named):
    table = single_table(**kept).close().open(rules=named)
    assert table.last[0]["rules"] == table.events[0]["rules"] | named


@BEYOND_THE_DEFAULTS
def test_the_same_stake_opens_no_new_table(kept, named):
    tables = single_table(**kept).tables
    opening = {"type": "open_table", "id": "1", "table": "new", "mode": "single", "currency": "EUR"}
    refusal = tables.handle(read_command(json.dumps(opening | {"rules": named}).encode()))
    assert (refusal.reason, "is above" in refusal.detail) == ("invalid_command", True)
    assert "new" not in tables.by_id


@BEYOND_THE_DEFAULTS
def test_every_answer_to_such_a_stake_names_its_defaults_and_verifies(kept, named):
    table = single_table(**kept).open(rules=named).close().open(rules=named)
    table.send(table.sent)
    answers = [event for event in table.events if event.get("command", {}).get("rules") == named]
    assert [(event["type"], event["defaults"]) for event in answers] == [
        ("command_rejected", 2),
        ("table_opened", 2),
        ("command_repeated", 2),
    ]
    assert verify(table.lines).result == "pass"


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
