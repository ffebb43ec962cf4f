"""What only Kafka can do to a client."""

import asyncio

import pytest
from aiokafka import AIOKafkaProducer

from blackjack.playground.local_kafka.broker import LOOPBACK, free_port
from blackjack_contracts import Connection, DeadLetter, PlaceBet, ShowTable, partition_of
from blackjack_contracts.client import Accepted, Client, ClientError, TimedOut
from blackjack_contracts.client.kafka import KafkaTransport
from tests.support.story import single_table


async def test_aborted_events_are_never_read(casino):
    story, heard = single_table().show(), asyncio.Queue()
    aborted = story.lines[0].replace(b'"table":"t"', b'"table":"aborted"')
    partition, options = partition_of("t", casino.partitions), casino.connection.options()
    writer = AIOKafkaProducer(**options, transactional_id=casino.topics.prefix)
    async with Client(casino.connection, on_message=heard.put_nowait), writer:
        await writer.begin_transaction()
        await writer.send_and_wait(casino.topics.events, aborted, partition=partition)
        await writer.abort_transaction()
        async with writer.transaction():
            await writer.send_and_wait(casino.topics.events, story.lines[0], partition=partition)
        assert (await asyncio.wait_for(heard.get(), 60)).table == "t"


async def test_a_stray_copys_dead_letter_is_no_answer(served, name):
    class StrayCopyFirst(KafkaTransport):
        async def send(self, command, traceparent):
            if isinstance(command, PlaceBet):
                await self._producer.send(served.topics.actions, command.to_json(), name.encode())
                await buried.wait()
            await super().send(command, traceparent)

    def hear(message):
        if isinstance(message, DeadLetter) and message.reason == "wrong_topic":
            buried.set()

    buried = asyncio.Event()
    async with Client(StrayCopyFirst(served.connection), on_message=hear, timeout=90) as client:
        seat = await (await client.open_table(name, "single", "EUR")).seat("ada")
        assert isinstance(await seat.bet({"1": 100, "2": 100}, client_seed=""), Accepted)


async def test_with_no_service_a_command_times_out_and_is_answered_once_there_is_one(casino):
    async with Client(casino.connection) as client:
        unanswered = await client.send(ShowTable(id="s1", table="roma"), timeout=0.3)
        assert isinstance(unanswered, TimedOut)
        casino.start()
        assert (await client.send(unanswered.command, timeout=90)).reason == "unknown_table"


async def test_missing_topics_are_named(bootstrap):
    with pytest.raises(ClientError, match=r"never-made\.events is missing"):
        async with Client(Connection(bootstrap, "never-made")):
            pass


@pytest.mark.parametrize("address", ["kafka:99999", "kafka:port", "a:1,b:0", ["kafka:99999"]])
async def test_an_impossible_address_is_refused_before_any_connection(address):
    with pytest.raises(ClientError, match="HOST:PORT"):
        await Client(Connection(address)).__aenter__()


@pytest.mark.parametrize("count", [1, 3])
async def test_each_broker_that_is_not_there_is_named(count):
    addresses = [f"{LOOPBACK}:{free_port()}" for _ in range(count)]
    named = ".*".join(f"{address}: nothing listens there" for address in addresses)
    with pytest.raises(ClientError, match=named):
        async with Client(Connection(",".join(addresses))):
            pass


async def test_a_client_that_hears_nothing_else_reads_only_its_tables_partitions(served):
    class Watched(KafkaTransport):
        async def receive(self):
            records = await super().receive()
            read.update(record.partition for record in records)
            return records

    read, homes = (
        set(),
        {partition_of(f"own-{n}", served.partitions): f"own-{n}" for n in range(30)},
    )
    async with Client(Watched(served.connection), timeout=90) as client:
        mine = await client.open_table(homes.pop(0), "single", "EUR")
        async with Client(served.connection, timeout=90) as other:
            for table in homes.values():
                await other.open_table(table, "single", "EUR")
        await mine.close()
    assert homes
    assert read == {0}
