"""A quick fixed set of seeds, and proof that the simulator notices what it is there to notice."""

import json
from collections import Counter

import pytest

from blackjack.host.timers import Timers
from tests.simulator.faults import FAULTS
from tests.simulator.log import Log
from tests.simulator.verdict import run_seed

SEEDS = range(120)


def test_no_cent_is_lost_and_no_table_is_stuck():
    faults, types = Counter(), set()
    for seed in SEEDS:
        world = run_seed(seed)
        faults += world.faults
        types |= {json.loads(line)["type"] for line in world.lines}
    assert faults.keys() == {fault.__name__ for fault in FAULTS} | {"fenced"}
    assert {"table_halted", "table_resumed", "command_repeated", "bet_cancelled"} <= types


def test_a_seed_always_gives_the_same_record():
    assert run_seed(7).lines == run_seed(7).lines


def _ignoring_outages(take_due):
    return lambda timers, now, steady_since: take_due(timers, now)


@pytest.mark.parametrize(
    ("target", "replacement", "complaint"),
    [
        (f"{Log.__module__}.Log.check_epoch", lambda *_: None, "fork|does not follow"),
        ("blackjack.engine.answers.recall", lambda *_: None, "and then"),
        ("blackjack.host.timers.Timers.watch", lambda *_: None, "stuck"),
        ("blackjack.host.timers.Timers.take_due", _ignoring_outages(Timers.take_due), "cost a"),
    ],
    ids=["fencing", "id memory", "timers", "outage grace"],
)
def test_a_seed_fails_without_a_safeguard(monkeypatch, target, replacement, complaint):
    monkeypatch.setattr(target, replacement)
    with pytest.raises(Exception, match=complaint) as failure:
        for seed in SEEDS:
            run_seed(seed)
    assert f"Seed {seed} failed" in failure.value.__notes__[0]
