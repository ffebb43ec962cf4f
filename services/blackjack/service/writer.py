"""A partition's one writer, and its commit.

Starting a writer fences the partition's last one, and settles that one's open transaction. A
writer that has failed is never used again, not even to abort: its successor does that.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaProducer, TopicPartition

from blackjack.host.partition import Batch, Headers, Partition
from blackjack.service.clients import CALL_SECONDS_MAX, RETRY_BACKOFF_MS, in_time
from blackjack.service.topics import COUNT_HEADER
from blackjack_contracts.closing import close_quietly
from blackjack_contracts.connection import Connection

TRANSACTION_TIMEOUT_MS = 15_000  # The longest that a dead writer can hold up readers.
KAFKA_BATCH_BYTES = 512_000  # Half of what a broker takes by default.

Offsets = dict[TopicPartition, int]
_Sent = asyncio.Future[Any]


def group_of(connection: Connection) -> str:
    return f"{connection.topic_prefix}.service"


def transactional_id(connection: Connection, partition: int) -> str:
    # One for each partition: aiokafka can't fence by the group's generation.
    return f"{group_of(connection)}.{partition}"


class Writer:
    def __init__(self, producer: AIOKafkaProducer, group: str) -> None:
        self._producer = producer
        self._group = group
        self._last_batch_size = 0

    async def commit(
        self, partition: Partition, batch: Batch, offsets: Offsets, confirm: Callable[[], None]
    ) -> None:
        """Commit all of it or none. `confirm` may still raise, once all is written."""
        async with asyncio.timeout(CALL_SECONDS_MAX):
            await self._producer.begin_transaction()
            # 1. Send the records, and wait for each: aiokafka would commit without one that failed.
            events = await self._send_events(partition, batch)
            await all_sent([*events, *await self._send_others(partition, batch)])
            # 2. A snapshot says where its events end, so it follows them.
            if events:
                await all_sent(await self._send_snapshot(partition, events[-1]))
            # 3. The input offsets. Sent beside the records, they make the broker refuse those once.
            await self._producer.send_offsets_to_transaction(offsets, self._group)
            # 4. Commit.
            confirm()
            await self._producer.commit_transaction()

    async def abort_in(self, places: Iterable[TopicPartition]) -> None:
        """Write an abort marker to each, which ends whatever earlier writers left open there."""
        await self._producer.begin_transaction()
        for place in places:
            self._producer._txn_manager.maybe_add_partition_to_txn(place)  # With no record.
        await in_time(self._producer.abort_transaction())

    async def _send_events(self, partition: Partition, batch: Batch) -> list[_Sent]:
        """Whole Kafka batches are filled here, at a tenth of the cost of a `send` for each."""
        producer, layout, sent = self._producer, partition.layout, []
        headers: Headers = [(COUNT_HEADER, b"%d" % layout.partitions)]
        builder = producer.create_batch()
        for answer in batch.answers:
            key = answer.table.id.encode()
            for line in answer.lines:
                while not builder.append(timestamp=None, key=key, value=line, headers=headers):
                    sent.append(await self._send_batch(builder, partition))
                    builder = producer.create_batch()
                headers = []
        if batch.answers:
            sent.append(await self._send_batch(builder, partition))
            self._last_batch_size = builder.record_count()
        return sent

    async def _send_batch(self, builder: Any, partition: Partition) -> _Sent:
        topic = partition.layout.topics.events
        sent: _Sent = await self._producer.send_batch(builder, topic, partition=partition.number)
        return sent

    async def _send_others(self, partition: Partition, batch: Batch) -> list[_Sent]:
        send, sent = self._producer.send, []
        for letter in batch.dead_letters:
            value = letter.model_dump_json(exclude_none=True).encode()
            key = letter.table.encode() if letter.table else None
            topic = partition.layout.topics.dead_letters
            sent.append(await send(topic, value, key, partition.number))
        for topic, number, table, value, headers in (*batch.forwards, *batch.expiries):
            sent.append(await send(topic, value, table.encode(), number, headers=list(headers)))
        return sent

    async def _send_snapshot(self, partition: Partition, last_events: _Sent) -> list[_Sent]:
        events_offset = last_events.result().offset + self._last_batch_size
        topic = partition.layout.topics.snapshots
        return [
            await self._producer.send(topic, part, b"part-%d" % index, partition.number)
            for index, part in enumerate(partition.snapshot_if_due(events_offset))
        ]


async def all_sent(sends: Iterable[_Sent]) -> None:
    await asyncio.gather(*sends)


@asynccontextmanager
async def fenced_writer(connection: Connection, partition: int) -> AsyncIterator[Writer]:
    producer = AIOKafkaProducer(
        **connection.options(),
        transactional_id=transactional_id(connection, partition),
        transaction_timeout_ms=TRANSACTION_TIMEOUT_MS,
        max_batch_size=KAFKA_BATCH_BYTES,
        retry_backoff_ms=RETRY_BACKOFF_MS,
    )
    try:
        await in_time(producer.start())
        yield Writer(producer, group_of(connection))
    finally:
        await close_quietly(_abandon(producer))


async def _abandon(producer: AIOKafkaProducer) -> None:
    """Stop at once. Left to itself, `stop` retries unsent records until a broker takes them."""
    sender = producer._sender.sender_task  # There is no public way.
    while sender is not None and not sender.done():
        sender.cancel()
        await asyncio.wait([sender], timeout=0.05)
    await producer.stop()
