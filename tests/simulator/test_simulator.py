"""A quick fixed set of seeds, and proof that the simulator notices what it is there to notice."""

import json
import re
from collections import Counter
from dataclasses import replace

import pytest

from blackjack.engine.control import _answer_to_open, _decide_rules
from blackjack.serve.runtime.partition import Partition
from blackjack.serve.runtime.tables import Tables
from blackjack.serve.runtime.timers import Timers
from tests.simulator.faults import FAULTS, cut_the_logs, lose_markers_and_crash
from tests.simulator.log import Log
from tests.simulator.verdict import run_seed

SEEDS = range(120)


def test_no_cent_is_lost_and_no_table_is_stuck():
    faults, events = Counter(), []
    for seed in SEEDS:
        world = run_seed(seed)
        faults += world.faults
        events += map(json.loads, world.lines)
    types = {event["type"] for event in events}
    assert faults.keys() == {fault.__name__ for fault in FAULTS} | {"fenced", "refused"}
    assert {"table_halted", "table_resumed", "command_repeated", "bet_cancelled"} <= types
    assert any(each.get("reason") == "too_soon" for each in events)
    assert any((each.get("move"), each.get("by")) == ("hit", "expiry") for each in events)
    assert any(each["type"] == "rules_changed" and "unset" in each["command"] for each in events)
    assert any("defaults" in each and each["seq"] > 1 for each in events)


def test_a_seed_always_gives_the_same_record():
    assert run_seed(7).lines == run_seed(7).lines


def assert_a_seed_fails_with(complaint, seeds=SEEDS):
    """Others may fail first, on whatever the damage leads to."""
    for seed in seeds:
        try:
            run_seed(seed)
        except Exception as error:
            assert f"Seed {seed} failed" in error.__notes__[0]
            if re.search(complaint, str(error)):
                return
    pytest.fail(f"No seed failed with: {complaint}")


def _trusting_the_clock(resume):
    return lambda self, time, now, _: resume(self, time, now, 0)


def _ignoring_outages(take_due):
    return lambda timers, now, steady_since: take_due(timers, now)


def _dating_by_the_reader(handle):
    return lambda tables, envelope: handle(tables, replace(envelope, queued=envelope.time))


def _reopening_as_it_was(table, command, defaults):
    return _answer_to_open(table, command, 1 if table.seq else defaults)


def _ignoring_unset(table, command):
    return _decide_rules(table, command.model_copy(update={"unset": None}))


async def _trusting_the_snapshot(cluster, place, offset, _heads):
    return (cluster.between(place, 0, offset) or [None])[-1]


async def _trusting_the_offsets(_cluster, _partition, committed, *_):
    return {place: max(stored.offset, 0) for place, stored in committed.items()}, []


def _forgetting_half_commands(absorb):
    return lambda tables, line: (absorb(tables, line), tables.unfinished.clear())


@pytest.mark.long
def test_it_finds_the_lost_stakes_of_a_restore_that_proves_nothing(monkeypatch):
    """As the first release restored. One lost marker is enough, and the service notices nothing."""
    monkeypatch.setattr("blackjack.serve.recovery._last_event_of", _trusting_the_snapshot)
    monkeypatch.setattr("blackjack.serve.recovery.proved_offsets", _trusting_the_offsets)
    monkeypatch.setattr("tests.simulator.world.FAULTS", [lose_markers_and_crash])
    assert_a_seed_fails_with("a gap or a fork")


@pytest.mark.long
@pytest.mark.parametrize(
    ("target", "replacement", "complaint"),
    [
        (f"{Log.__module__}.Log.check_epoch", lambda *_: None, "fork|does not follow"),
        ("blackjack.engine.decide.recall", lambda *_: None, "and then"),
        (
            "blackjack.serve.runtime.partition.Partition.resume",
            _trusting_the_clock(Partition.resume),
            "an edge",
        ),
        ("blackjack_contracts.money._withdraws", lambda *_: False, "stuck"),
        ("blackjack.serve.runtime.timers.Timers.watch", lambda *_: None, "stuck"),
        (
            "blackjack.serve.runtime.timers.Timers.take_due",
            _ignoring_outages(Timers.take_due),
            "cost a",
        ),
        ("blackjack.serve.recovery._last_event_of", _trusting_the_snapshot, "gap|Damaged|stuck"),
        ("blackjack.serve.recovery.proved_offsets", _trusting_the_offsets, "an edge|doubled"),
        ("blackjack.serve.input_offsets.offset_in", lambda *_: None, "doubled"),
        ("blackjack_contracts.game.croupier.silent_move", lambda *_: "stand", "silent hand"),
        ("blackjack.engine.croupier._earliest_next_bet", lambda _: None, "not_before"),
        ("blackjack.engine.decide.arrival_of", lambda *_: 2**53, "too soon"),
        (
            "blackjack.serve.runtime.tables.Tables.handle",
            _dating_by_the_reader(Tables.handle),
            "lacks the broker's time",
        ),
        ("blackjack.engine.control._answer_to_open", _reopening_as_it_was, "other rules"),
        ("blackjack.engine.control._decide_rules", _ignoring_unset, "other rules"),
    ],
    ids=[
        "fencing",
        "idempotency",
        "expiry after a restore",
        "withdrawal",
        "timers",
        "outage grace",
        "snapshot proof",
        "offset proof",
        "offsets header",
        "silent chart",
        "not_before",
        "too_soon",
        "broker's time",
        "kept rules",
        "unset",
    ],
)
def test_a_seed_fails_without_a_safeguard(monkeypatch, target, replacement, complaint):
    monkeypatch.setattr(target, replacement)
    assert_a_seed_fails_with(complaint)


@pytest.mark.long
def test_a_seed_fails_if_half_a_command_is_served(monkeypatch):
    monkeypatch.setattr(Tables, "absorb", _forgetting_half_commands(Tables.absorb))
    monkeypatch.setattr("tests.simulator.world.FAULTS", [cut_the_logs])
    assert_a_seed_fails_with("half a command|twice", SEEDS[1::2])  # The others cut no log.
