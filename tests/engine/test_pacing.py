"""The rule min_round_ms: how soon a single table takes its next bet."""

import pytest

from blackjack.engine.state import SHARED_IDS_BASE
from blackjack.serve.runtime import snapshot
from blackjack.serve.runtime.tables import Tables
from tests.support.story import Stacked, single_table

TWO_BOXES = {"1": 1000, "2": 1000}
TWENTIES = "T T 9 T T  T"
NOW = 1_000_000  # A story's first time.


def not_before(table):
    return table.of("round_opened")[-1].get("not_before")


def finish(table):
    return table.act("stand", "1").act("stand", "2")


@pytest.fixture
def table():
    return single_table(TWENTIES, min_round_ms=5000)


def test_the_next_bet_waits_from_the_last_bet_and_not_from_the_rounds_end(table):
    assert not_before(table) is None
    table.bet(TWO_BOXES).time += 3000
    assert not_before(finish(table)) == table.show().last[0]["not_before"] == NOW + 5000
    table.time = NOW + 4999
    assert table.bet(TWO_BOXES).answer == "too_soon"
    table.time = NOW + 5000
    assert table.bet(TWO_BOXES).answer == "bet_placed"


def test_the_brokers_time_counts_and_not_when_the_table_reads_the_bet(table):
    table.queued = NOW - 700
    assert not_before(finish(table.bet(TWO_BOXES))) == NOW + 4300
    table.queued, table.time = NOW + 4299, NOW + 60_000
    assert table.bet(TWO_BOXES).answer == "too_soon"
    table.queued = NOW + 4300
    assert table.bet(TWO_BOXES).answer == "bet_placed"


def test_a_bet_that_was_too_soon_is_never_accepted_under_its_id(table):
    finish(table.bet(TWO_BOXES)).bet(TWO_BOXES, id="early").time += 5000
    assert table.bet(TWO_BOXES, id="early").answer == "command_repeated"


def test_a_bet_that_is_too_soon_and_has_expired_leaves_the_round_open(table):
    assert finish(table.bet(TWO_BOXES)).bet(TWO_BOXES, valid_until=1).types == ["command_rejected"]
    assert table.answer == "too_soon"


def flood(table):
    for _ in range(SHARED_IDS_BASE + 1):
        table.bet(TWO_BOXES)


@pytest.mark.parametrize(
    "replace",
    [flood, lambda table: table.void(), lambda table: table.set_rules(min_round_ms=1)],
    ids=["flood", "void", "set_rules"],
)
def test_a_round_with_no_bet_passes_its_not_before_on(table, replace):
    replace(finish(table.bet(TWO_BOXES)))
    assert (table.last[-1]["round"], not_before(table)) == (3, NOW + 5000)


def test_a_voided_bet_counts_too(table):
    assert not_before(table.bet(TWO_BOXES).void()) == NOW + 5000


def test_a_rule_that_is_set_in_a_round_counts_from_that_rounds_bet():
    table = single_table(TWENTIES).bet(TWO_BOXES)
    table.time += 100
    assert not_before(finish(table.set_rules(min_round_ms=300))) == NOW + 300


def test_taking_the_rule_away_ends_the_wait(table):
    assert not_before(finish(table.bet(TWO_BOXES)).unset("min_round_ms")) is None
    assert table.bet(TWO_BOXES).answer == "bet_placed"


def test_a_reopened_table_takes_a_bet_at_once_and_keeps_the_rule(table):
    assert not_before(finish(table.bet(TWO_BOXES).close()).open()) is None
    assert not_before(finish(table.bet(TWO_BOXES))) == NOW + 5000


def from_its_events(table):
    table.tables = Tables(Stacked(TWENTIES))
    for line in table.lines:
        table.tables.absorb(line)


def from_a_snapshot(table):
    [restored] = snapshot.decode(snapshot.encode(table.tables.by_id.texts(), 0)).tables
    table.tables = Tables(Stacked(TWENTIES))
    table.tables.by_id.put_back(restored, for_long=True)


@pytest.mark.parametrize("restore", [from_its_events, from_a_snapshot])
def test_a_restored_table_keeps_its_pace(table, restore):
    table.queued = NOW - 700
    restore(table.bet(TWO_BOXES))
    table.queued = NOW + 4299
    restore(finish(table))
    assert table.bet(TWO_BOXES).answer == "too_soon"
    assert not_before(table.void()) == NOW + 4300


def test_a_fault_after_an_accepted_bet_keeps_its_time():
    table = single_table("T T 9 T T", min_round_ms=5000).bet(TWO_BOXES)
    table.time += 100
    assert finish(table).answer == "table_halted"
    assert not_before(table.open().void()) == NOW + 5000


def test_a_bet_that_the_fault_guard_refuses_starts_no_wait():
    table = single_table("T T", min_round_ms=5000)
    assert table.bet(TWO_BOXES).answer == "table_halted"
    assert not_before(table.void()) is None
