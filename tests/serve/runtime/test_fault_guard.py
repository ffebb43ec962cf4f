"""When the engine raises, or a key is lost, one table halts, and an operator can bring it back."""

import pytest
from structlog.testing import capture_logs

from blackjack.serve.runtime.keys import Keyring
from blackjack.serve.runtime.tables import Tables
from tests.support.story import KEY, single_table

TWO_BOXES = {"1": 1000, "2": 1000}


@pytest.fixture
def halted():
    """The shoe runs out half way through a split."""
    table = single_table("8 T 9 8 T  3").bet(TWO_BOXES, id="the bet")
    return table.act("split", "1", id="the split")


def test_the_commands_events_are_dropped_and_it_is_rejected(halted):
    assert (halted.answer, halted.types) == ("table_halted", ["command_rejected", "table_halted"])
    assert halted.show().last[0]["cards"]["1"] == ["8S", "8S"]


def test_the_table_is_left_as_its_events_describe_it(halted):
    folded = Tables(Keyring(KEY))
    for line in halted.lines:
        folded.absorb(line)
    assert folded.by_id["t"] == halted.state


def test_the_other_tables_play_on(halted):
    assert halted.open(table="other").types == ["table_opened", "round_opened"]


def test_a_halted_table_takes_no_play_and_no_expiry(halted):
    assert halted.act("stand", "1").answer == "table_halted"
    assert halted.expire().answer == "command_stale"
    assert halted.show().last[0]["status"] == "halted"


def test_an_accepted_bet_is_not_rejected_by_a_halted_table(halted):
    assert halted.bet(TWO_BOXES, id="the bet").answer == "command_repeated"


def test_a_void_brings_it_back_and_pays_only_what_was_accepted(halted):
    assert halted.void().payouts() == [("bet", "1", 1000), ("bet", "2", 1000)]
    assert halted.show().last[0]["status"] == "open"


def test_open_table_resumes_the_round_where_it_stood(halted):
    assert halted.open(rules={"decks": 8}).answer == "not_allowed"
    assert halted.open().types == ["table_resumed"]
    assert halted.act("split", "1", id="the split").answer == "command_repeated"
    assert halted.act("stand", "1").answer == "action_taken"


def test_a_halted_table_that_was_told_to_close_closes_at_the_void(halted):
    assert halted.close().void().types[-1] == "table_closed"


def test_the_errors_message_is_in_no_log_or_event(monkeypatch):
    def leak(keyring, round_, decks):
        raise KeyError(keyring.seed(round_).hex())

    monkeypatch.setattr(Keyring, "shoe", leak)
    with capture_logs() as logs:
        table = single_table().bet(TWO_BOXES)
    assert (logs[0]["event"], logs[0]["error"]) == ("engine_fault", "KeyError")
    assert Keyring(KEY).seed(table.state.round).hex() not in repr([logs, table.events])


def test_a_table_stays_halted_until_its_key_is_back():
    table = single_table().bet(TWO_BOXES)

    def restart(keyring):
        table.tables = Tables(keyring)
        for line in table.lines:
            table.tables.absorb(line)
        for answer in table.tables.halt_those_without_key(table.time):
            table.lines += answer.lines

    restart(Keyring(bytes(32)))
    assert table.open().types == ["command_rejected", "table_halted"]
    restart(Keyring(bytes(32), [KEY]))
    assert table.open().types == ["table_resumed"]
