"""A broker's trouble stays where it is, and is named."""

import asyncio

import pytest
from aiokafka import TopicPartition

from blackjack_contracts import ShowTable, partition_of
from blackjack_contracts.client import Accepted, Client
from tests.faults.storm import FAULTS, TABLES, weather
from tests.support.casino import Casino
from tests.support.manual import assert_documented, total
from tests.support.moves import deal_until_asked, open_table, quiet_answer, table_in
from tests.support.paying import paying_wallet

PARTITIONS = 6
PATIENCE_SECONDS = 35  # Kafka fails over in 10 to 15, and aiokafka alone would wait 40.


@pytest.fixture
async def casino(brokers, tmp_path):
    async with Casino(brokers.address, tmp_path, PARTITIONS) as casino:
        yield casino
        await brokers.revive()


@pytest.mark.parametrize("harm", ["hang", "kill"])
async def test_every_partition_plays_on_without_a_broker_and_none_moves(brokers, casino, harm):
    tables = [table_in(number, PARTITIONS) for number in range(PARTITIONS)]
    services = [await casino.serve() for _ in range(2)]
    async with (
        Client(casino.connection, timeout=PATIENCE_SECONDS) as client,
        paying_wallet(casino.connection) as has_read,
    ):
        for table in tables:
            await client.open_table(table, "single", "EUR")
            await has_read(table, 2)
        await asyncio.gather(*[service.ready() for service in services])
        moves = [len(service.logs("partition_released")) for service in services]
        node = await brokers.coordinator_of(group=f"{casino.topics.prefix}.service")
        await getattr(brokers, harm)(node)
        asking = [asyncio.create_task(client.send(ShowTable(id="s", table=t))) for t in tables]
        await services[0].until_it_says("/health/ready", b"no answer from broker %d" % node)
        assert {type(answer) for answer in await asyncio.gather(*asking)} == {Accepted}
        for table in tables:
            await asyncio.wait_for(has_read(table, 3), PATIENCE_SECONDS)
    assert [len(service.logs("partition_released")) for service in services] == moves
    for service in services:
        await service.ready()
        assert service.logs("partitions_unavailable") and not service.logs("broker_lost")
        assert_documented(service.logs())
    await casino.serve()  # The bootstrap list still has the broker.
    assert (await casino.blackjack("audit", "verify")).returncode == 0


async def test_a_partition_without_a_leader_stops_its_own_timers_alone(brokers, casino):
    cut_off, healthy = table_in(0, PARTITIONS), table_in(1, PARTITIONS)
    await brokers.reassign([TopicPartition(casino.topics.actions, 0)], [3])
    service = await casino.serve()
    async with casino.client() as client:
        waiting = await deal_until_asked(client, cut_off, decision_ms=8000)
        await brokers.stop(3)
        await service.until_it_says("/health/ready", b"partitions [0]: no leader in")
        metrics = (await service.get("/metrics"))[1]
        assert total(metrics, "partitions", state="unavailable") == total(metrics, "broker_up") == 1

        await deal_until_asked(client, healthy, decision_ms=9000)
        (expired, *_) = await client.until(lambda: client.of("window_closed"))
        assert (expired["table"], expired["by"]) == (healthy, "expiry")
        await brokers.revive()
        assert (await client.ask(quiet_answer(waiting)))[0]["type"] == "action_taken"


async def test_too_few_replicas_in_sync_are_named_and_cost_no_decision(brokers, casino):
    await casino.reconfigure(casino.topics.actions, min_insync_replicas=3)
    service = await casino.serve()
    async with casino.client() as client:
        window = await deal_until_asked(client, "roma", decision_ms=8000)
        await brokers.stop(3)
        cause = f"too few replicas in sync in {casino.topics.actions}: 2 of 3 needed".encode()
        for each in (service, casino.start()):
            assert (await each.until_it_says("/health/ready", cause))[0] == 503
        status, failed = await casino.doctor()
        assert (status, "fewer than 3 replicas in sync" in failed) == (1, True)
        await asyncio.sleep(8)
        await brokers.revive()
        assert (await client.ask(quiet_answer(window)))[0]["type"] == "action_taken"


async def test_a_worker_that_fails_starts_again_and_no_other_partition_moves(casino):
    services = [await casino.serve() for _ in range(2)]
    async with casino.client() as client:
        await open_table(client, "roma")
        await asyncio.gather(*[service.ready() for service in services])
        seen = [len(service.logs()) for service in services]

        def since():
            return [line for s, n in zip(services, seen, strict=True) for line in s.logs()[n:]]

        await casino.reconfigure(casino.topics.events, max_message_bytes=100)
        await asyncio.sleep(1)
        asking = asyncio.create_task(client.ask({"type": "show_table", "id": "s", "table": "roma"}))
        await client.until(lambda: [e["event"] for e in since()].count("partition_failed") >= 3)
        await casino.reconfigure(casino.topics.events)
        await asking
    changes = [line for line in since() if line["event"].startswith("partition_")]
    assert {line["partition"] for line in changes} == {partition_of("roma", PARTITIONS)}
    assert "partition_released" not in {line["event"] for line in changes}


@pytest.mark.timeout(2400)
async def test_each_fault_under_play_loses_nothing(brokers, tmp_path):
    totals = await weather(brokers, tmp_path, FAULTS)
    assert totals["rounds"] >= len(TABLES) * (len(FAULTS) + 1)
    assert totals["logged marker_lost"] + totals["logged offsets_repaired"] > 0
