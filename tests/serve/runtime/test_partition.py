"""The order of a batch, and its timers."""

import json
from collections import deque

from blackjack.serve.runtime.keys import Keyring
from blackjack.serve.runtime.partition import BATCH_RECORDS_MAX, Partition, PartitionConfig
from blackjack.serve.runtime.timers import RESEND_SECONDS, Timers
from blackjack_contracts import Topics
from tests.simulator.log import Record
from tests.support.moves import bet, show
from tests.support.story import KEY, live_table, single_table


def records(*commands):
    return deque(Record(0, 1, json.dumps(command).encode()) for command in commands)


def test_a_batch_takes_control_then_actions_then_bets():
    opening = {"type": "open_table", "id": "o", "table": "t", "mode": "live", "currency": "EUR"}
    partition = Partition(0, PartitionConfig(Topics(), 1, Keyring(KEY)))
    batch = partition.process(
        {
            "bets": records(bet("t", "r")),
            "actions": records(show("t")),
            "control": records(opening),
        },
        time=1,
    )
    taken = [each["command"]["type"] for each in map(json.loads, batch.lines) if "command" in each]
    assert taken == ["open_table", "show_table", "place_bet"]


def test_a_full_batch_leaves_the_rest_waiting_and_no_lane_overtakes_it():
    waiting = {"actions": records(*[show("t")] * (BATCH_RECORDS_MAX + 1)), "bets": records({})}
    batch = Partition(0, PartitionConfig(Topics(), 1, Keyring(KEY))).process(waiting, time=1)
    assert len(batch.dead_letters) == BATCH_RECORDS_MAX
    assert (len(waiting["actions"]), len(waiting["bets"])) == (1, 1)


def test_a_round_that_was_never_committed_gets_another_seed_the_next_time():
    table, again = single_table(), single_table()
    again.time += 1
    assert table.void().last[-1]["commitment"] != again.void().last[-1]["commitment"]


def betting_window():
    timers = Timers()
    timers.watch(live_table(bet_ms=10_000).bet({"1": 100}).state, now=100)
    return timers


def test_an_expiry_goes_through_the_topic_that_it_cuts_off_again_and_again():
    timers = betting_window()
    assert timers.take_due(109.9) == []
    assert [expiry.lane for expiry in timers.take_due(110)] == ["bets"]
    assert timers.take_due(111) == []
    assert len(timers.take_due(110 + RESEND_SECONDS)) == 1


def test_after_an_outage_a_window_has_its_full_length_again():
    timers = betting_window()
    assert timers.take_due(117.9, steady_since=108) == []
    assert len(timers.take_due(118, steady_since=108)) == 1


def test_timers_of_closed_windows_do_not_pile_up():
    timers, table = Timers(), live_table()
    for now in range(500):
        timers.watch(table.bet({"1": 100}).state, now)
        table.void()
    assert len(timers._queue) < 100
    timers.watch(table.state, 500)
    assert timers.next_due() is None
