"""Many partitions, compressed backlogs, open transactions, idle weeks, and an unread log."""

import asyncio
import json
import os

import pytest
from aiokafka import AIOKafkaProducer

from blackjack.playground.local_kafka.broker import LocalKafka
from blackjack_contracts import partition_of
from blackjack_contracts._kafka.batches import BATCH_BYTES_MAX
from tests.support.casino import Casino
from tests.support.manual import assert_documented, total
from tests.support.moves import open_table, send_compressed, show, table_in

pytestmark = pytest.mark.long


async def test_one_process_serves_256_partitions(own_kafka, tmp_path):
    async with Casino(own_kafka.address, tmp_path, 256) as casino, casino.client() as client:
        service = await casino.start().ready(240)
        for number in (0, 100, 255):
            await open_table(client, table_in(number, 256))
        assert total((await service.get("/metrics"))[1], "partitions", state="serving") == 256
        assert service.logs("partition_failed") == []
        assert await service.stop() == 0


@pytest.mark.parametrize("lane", ["control", "bets"])
async def test_a_compressed_backlog_of_1300_megabytes_is_taken_in_under_300(
    bootstrap, tmp_path, lane
):
    async with Casino(bootstrap, tmp_path, 1) as casino:
        await send_compressed(casino, casino.topics.of(lane), "zstd", [2000] * 40)
        service = casino.start()
        all_taken = b'blackjack_dead_letters_total{reason="not_json"} 80000'
        await service.until_it_says("/metrics", all_taken, 240)
        assert service.peak_megabytes() < 300


@pytest.mark.parametrize("codec", ["zstd", "gzip", "lz4"])
async def test_one_batch_past_the_limit_is_refused_undecoded(bootstrap, tmp_path, codec):
    count = 20_000 if codec == "zstd" else BATCH_BYTES_MAX // 16_000 + 1
    async with Casino(bootstrap, tmp_path, 1) as casino, casino.client() as client:
        await send_compressed(casino, casino.topics.control, codec, [count])
        service = await casino.serve()
        await open_table(client, "roma")
        await client.until(lambda: len(client.dead_letters) == count)
        assert service.peak_megabytes() < 300
    assert [letter["offset"] for letter in client.dead_letters] == list(range(count))
    assert f"over {BATCH_BYTES_MAX} bytes" in client.dead_letters[0]["detail"]


async def test_a_senders_open_transaction_is_named_and_shows_as_lag(casino):
    home, topic, held = partition_of("roma", casino.partitions), casino.topics.actions, show("roma")
    where = f"partition {home} of {topic} at offset 0"
    service = await casino.serve()
    options = casino.connection.options() | {"transactional_id": casino.topics.prefix}
    async with casino.client() as client, AIOKafkaProducer(**options) as sender:
        await open_table(client, "roma")
        async with sender.transaction():
            await sender.send_and_wait(topic, json.dumps(held).encode(), b"roma")
            await client.send(behind := show("roma"))
            assert (await service.until_it_says("/health/ready", where.encode()))[0] == 200
            metrics = (await service.get("/metrics"))[1]
            assert total(metrics, "lag_records", topic=topic, partition=str(home)) >= 2
            assert total(metrics, "oldest_open_transaction_seconds") >= 4
            assert (await service.until_logged("partition_frozen"))[0]["topic"] == topic
            for role in ("service", "gateway"):
                status, failed = await casino.doctor(role=role)
                assert (status, where in failed) == (1, True)
            assert client.of("table_shown") == []  # The service's markers don't end it.
        for command in (held, behind):
            await client.answer_to(command["id"])
    assert await casino.doctor() == (0, "")
    assert_documented(service.logs())


@pytest.mark.kafka
async def test_a_partition_whose_transactional_id_has_expired_plays_on(tmp_path):
    forgetful = {
        "transactional.id.expiration.ms": "1000",
        "transaction.remove.expired.transaction.cleanup.interval.ms": "200",
        "producer.id.expiration.ms": "1000",
        "producer.id.expiration.check.interval.ms": "200",
    }
    with LocalKafka(tmp_path / "kafka", settings=forgetful) as kafka:
        async with Casino(kafka.address, tmp_path, 1) as casino, casino.client() as client:
            service = await casino.serve()
            await open_table(client, "roma")
            await asyncio.sleep(4)
            assert (await client.ask(show("roma")))[0]["seq"] == 3
            assert await service.stop() == 0
    assert service.logs("transactional_id_expired") and not service.logs("partition_failed")
    assert_documented(service.logs())


async def test_a_log_that_nobody_reads_stops_neither_play_nor_health_nor_the_exit(casino):
    unread, stderr = os.pipe()
    service = await casino.serve(stderr=stderr)
    async with casino.client() as client:
        for number in range(1000):  # Several times what a pipe holds.
            command = {"type": "open_table", "table": f"t{number}", "mode": "live"}
            await client.send(command | {"id": f"open-{number}", "currency": "EUR"})
        await client.until(lambda: len(client.of("table_opened")) == 1000)
        await client.ask(show("t0"))
    assert await service.get("/health/live") == (200, b"live\n")
    assert await service.stop() == 0
    os.close(stderr)
    with os.fdopen(unread, "rb") as pipe:
        assert 0 < pipe.read().count(b"table_opened") < 1000
