"""A table that was packed while idle goes on as if it had not been."""

import pytest

from blackjack.serve.runtime import table_store
from tests.support.desk import Desk
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record


@pytest.mark.parametrize("seed", range(3))
def test_packing_after_every_command_changes_no_event(seed, monkeypatch):
    plain = play_record(seed, kind=ModernCrowd, rounds=12, mischief=0.3)
    monkeypatch.setattr(table_store, "IDLE_UNPACKED_MAX", 0)
    packed = play_record(seed, kind=ModernCrowd, rounds=12, mischief=0.3)
    assert packed.house.tables.by_id.packed_counts.total() == 2
    assert packed.lines == plain.lines


def test_an_idle_table_is_packed_after_a_minute_and_still_counted():
    desk = Desk().open("roma").open("solo", "single").open("busy")
    (*_, last) = desk.send(desk.bet("b1", "busy"))
    gauges = [line for line in desk.metrics().splitlines() if b"_tables{" in line]
    desk.send(at=last["time"] + table_store.IDLE_MS)
    store = desk.partition.tables.by_id
    assert list(store.unpacked) == ["busy"]
    assert max(map(len, store._packed.values())) < 600
    assert gauges
    assert gauges == [line for line in desk.metrics().splitlines() if b"_tables{" in line]
