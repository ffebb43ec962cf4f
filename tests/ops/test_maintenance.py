"""Which tables `reopen --all` may open, as told from their own events and snapshots."""

import random

import pytest

from blackjack.engine.idempotency import CONTROL_IDS_MAX
from blackjack.ops.maintenance import closing_reasons, mark, may_reopen, undone_close
from blackjack.serve.runtime.snapshot import tables_in, text_of
from tests.support.story import live_table


def stored(story):
    """The table as a snapshot gives it back."""
    return next(tables_in(iter(text_of(story.state).splitlines())))


def close_all(story, seq=None):
    return story.close(reason="maintenance", meta=mark(seq or story.state.seq))


def reopen_all(story, seq=None):
    return story.send({"type": "reopen_table", "meta": mark(seq or story.state.seq)})


def test_a_table_reopens_after_each_of_two_maintenances():
    table = close_all(live_table())
    assert may_reopen(stored(table))
    assert undone_close(stored(reopen_all(table))) is None
    assert may_reopen(stored(close_all(table)))


@pytest.mark.parametrize(
    "fields",
    [{}, {"reason": "maintenance"}, {"reason": "all_at_seq"}, {"meta": {"all_at_seq": "soon"}}],
)
def test_no_reason_passes_for_the_mark(fields):
    assert not may_reopen(stored(live_table().close(**fields)))


def test_an_exclusion_during_the_maintenance_holds_though_it_was_rejected():
    table = close_all(live_table()).close(reason="self-excluded")
    assert table.answer == "table_closed"
    assert not may_reopen(stored(table))
    assert closing_reasons(stored(table)) == ("maintenance", "self-excluded")


def test_an_exclusion_between_two_maintenances_holds():
    table = reopen_all(close_all(live_table())).close(reason="self-excluded")
    assert not may_reopen(stored(table))
    assert closing_reasons(stored(table)) == ("self-excluded",)


def test_an_exclusion_just_before_close_all_arrives_holds_past_a_refused_opening():
    table = live_table().bet({"1": 500})
    read_at = table.state.seq
    assert table.close(reason="self-excluded").reopen().answer == "table_open"
    assert not may_reopen(stored(close_all(table, read_at)))


def test_an_exclusion_that_was_lifted_by_name_no_longer_counts():
    table = close_all(live_table().close(reason="self-excluded").reopen())
    assert may_reopen(stored(table))
    assert closing_reasons(stored(table)) == ("maintenance",)


def test_a_table_that_may_have_forgotten_an_exclusion_stays_closed():
    table = live_table()
    read_at = table.state.seq
    table.close(reason="self-excluded")
    for _ in range(CONTROL_IDS_MAX):
        table.set_rules(decks=8)
    assert not may_reopen(stored(close_all(table, read_at)))


def test_a_table_reopens_after_more_maintenances_than_it_remembers():
    table = live_table()
    for _ in range(CONTROL_IDS_MAX):
        reopen_all(close_all(table))
    assert may_reopen(stored(close_all(table)))


def test_a_close_that_reopen_all_undid_is_found_until_it_is_lifted_by_name():
    table = close_all(live_table())
    read_at = table.state.seq
    reopen_all(table.close(reason="self-excluded"), read_at)
    assert undone_close(stored(table))["reason"] == "self-excluded"
    assert undone_close(stored(table.close().reopen())) is None


@pytest.mark.parametrize("seed", range(20))
def test_however_commands_interleave_an_exclusion_is_known_and_nothing_else_is_one(seed):
    """The commands of --all arrive late, after others that their sender has not seen."""
    chance, table, excluded, on_their_way = random.Random(seed), live_table(), False, []
    for _ in range(50):
        state = stored(table)
        if state.status == "open":
            assert bool(undone_close(state)) == excluded
        elif excluded:
            assert not may_reopen(state)
        match chance.choice(["exclude", "lift", "read", "read", "arrive", "arrive"]):
            case "exclude":
                table.close()
                excluded = True
            case "lift":
                table.reopen()
                excluded = False
            case "read" if state.status == "open" and not undone_close(state):
                on_their_way.append((close_all, state.seq))
            case "read" if state.status != "open" and may_reopen(state):
                on_their_way.append((reopen_all, state.seq))
            case "arrive" if on_their_way:
                send, read_at = on_their_way.pop(chance.randrange(len(on_their_way)))
                send(table, read_at)
