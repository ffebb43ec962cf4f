"""blackjack dead-letters"""

import json

import pytest
from aiokafka import AIOKafkaProducer

from blackjack.common.clock import wall_time
from blackjack.serve.runtime.intake import Refusal
from tests.support.tools import json_lines

pytestmark = pytest.mark.long


async def test_it_shows_what_the_service_refused_as_safe_text(casino):
    assert (await casino.blackjack("dead-letters")).returncode == 0
    await casino.serve()
    async with casino.client() as client:
        await client.producer.send_and_wait(casino.topics.bets, b"\x1b[2J\xff" + "\u202e".encode())
        await client.send({"type": "show_table", "id": "c1", "table": "nowhere"})
        await client.until(lambda: len(client.dead_letters) == 2)
    done = await casino.blackjack("dead-letters")
    assert done.returncode == 1
    assert rb"\x1b[2J\xff\u202e" in done.stdout
    assert b"2 dead letters" in done.stderr
    [found] = json_lines((await casino.blackjack("dead-letters", "--id", "c1", "--json")).stdout)
    assert (found["v"], found["reason"], found["table"]) == (1, "unknown_table", "nowhere")


async def test_it_picks_the_newest_across_partitions_and_survives_a_strangers_record(casino):
    topic, now = casino.topics.dead_letters, wall_time()
    async with AIOKafkaProducer(**casino.connection.options()) as producer:
        for hours in (5, 4, 3, 2):
            letter = Refusal("empty", "None.").dead_letter(json.dumps({"id": f"{hours}h"}).encode())
            value, time = letter.model_dump_json().encode(), now - hours * 3_600_000
            await producer.send_and_wait(topic, value, partition=hours % 3, timestamp_ms=time)
        await producer.send_and_wait(topic, b'{"id":"stray"}', partition=0)

    async def ids(*flags):
        done = await casino.blackjack("dead-letters", "--json", *flags)
        return [letter["id"] for letter in json_lines(done.stdout)]

    assert await ids("--last", 3) == ["3h", "2h", "stray"]
    assert await ids("--since", "200m", "--reason", "empty") == ["3h", "2h"]
    assert await ids("--all") == ["3h", "stray", "4h", "5h", "2h"]


async def test_a_missing_topic_and_a_bad_time_are_named(casino):
    for flags, words in [
        (["--topic-prefix", f"{casino.topics.prefix}-none"], b"is missing"),
        (["--since", "yesterday"], b"such as 30s"),
    ]:
        done = await casino.blackjack("dead-letters", *flags)
        assert done.returncode == 2
        assert words in done.stderr
