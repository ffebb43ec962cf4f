"""Where a command's `queued` comes from, since the rule min_round_ms rests on it."""

import json
from collections import deque

from blackjack.common.clock import wall_time
from blackjack.serve.runtime.keys import Keyring
from blackjack.serve.runtime.partition import Partition, PartitionConfig
from blackjack_contracts import Topics, partition_of
from tests.simulator.log import Record
from tests.support.moves import bet, open_table
from tests.support.restoring import play_rounds
from tests.support.story import KEY, single_table

HOUR_MS = 3_600_000


def test_a_batch_that_is_played_again_much_later_takes_the_same_bet():
    table = single_table(min_round_ms=5000).bet({"1": 100, "2": 100}).void()
    due = table.last[-1]["not_before"]
    bets = [
        Record(offset, queued, json.dumps(bet("t", table.round_id)).encode())
        for offset, queued in enumerate((due - 1, due))
    ]

    def answers_at(time):
        partition = Partition(0, PartitionConfig(Topics(), 1, Keyring(KEY)))
        for line in table.lines:
            partition.absorb(line)
        batch = partition.process({"bets": deque(bets)}, time)
        events = [json.loads(line) for line in batch.lines]
        return [(each["type"], each.get("reason"), each.get("card")) for each in events]

    assert answers_at(due - 500) == answers_at(due + HOUR_MS)
    assert answers_at(due)[:2] == [
        ("command_rejected", "too_soon", None),
        ("bet_placed", None, None),
    ]


async def test_a_sender_cannot_date_a_bet_even_through_another_partition(casino):
    await casino.serve()
    home = partition_of("t", casino.partitions)
    async with casino.client() as client:
        round_id = await open_table(client, "t", min_round_ms=HOUR_MS)
        round_id = await play_rounds(client, "t", 1, round_id)
        for partition in (home, (home + 1) % casino.partitions):
            early, sent = bet("t", round_id), wall_time()
            await client.producer.send(
                casino.topics.bets,
                json.dumps(early).encode(),
                partition=partition,
                timestamp_ms=sent + 2 * HOUR_MS,
            )
            [answer] = await client.answer_to(early["id"])
            assert (answer["reason"], answer["queued"] < sent + HOUR_MS) == ("too_soon", True)
