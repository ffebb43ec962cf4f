"""A partition's one writer, and its commit.

Starting a writer fences the partition's last one, and settles that one's open transaction. A
writer that has failed is never used again, not even to abort: its successor does that.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from hashlib import sha256
from typing import Any

import structlog
from aiokafka import AIOKafkaProducer, TopicPartition

from blackjack.serve.commit_point import CommitPoint, EventsEnd, offsets_header, with_metadata
from blackjack.serve.runtime import snapshot
from blackjack.serve.runtime.partition import Batch, Partition
from blackjack.serve.topics import COUNT_HEADER
from blackjack_contracts._kafka.batches import Headers
from blackjack_contracts._kafka.clients import add_to_transaction, filled_batches, producer_on
from blackjack_contracts._kafka.cluster import (
    CALL_SECONDS_MAX,
    RETRY_SECONDS,
    Cluster,
    Offsets,
    list_offsets,
)
from blackjack_contracts.connection import Connection
from blackjack_contracts.topics import trace_headers

log = structlog.get_logger()

TRANSACTION_TIMEOUT_MS = 15_000  # The longest that a dead writer can hold up readers.
KAFKA_BATCH_BYTES = 512_000  # Half of what a broker takes by default.
MARKER_SECONDS = 1.0  # A marker takes milliseconds. After this it counts as lost.

_Sent = asyncio.Future[Any]


class EventsMoved(Exception):
    """The events topic does not end where this writer left it."""


def group_of(connection: Connection) -> str:
    return f"{connection.topic_prefix}.service"


def transactional_id(connection: Connection, partition: int) -> str:
    # One for each partition: aiokafka can't fence by the group's generation.
    return f"{group_of(connection)}.{partition}"


def transactional_producer(
    cluster: Cluster, name: str, **options: Any
) -> AbstractAsyncContextManager[AIOKafkaProducer]:
    """Starting this producer fences any earlier one of the same name."""
    return producer_on(cluster, transactional_id=name, max_batch_size=KAFKA_BATCH_BYTES, **options)


class TransactionalWriter:
    """The transactions of one producer, for a partition's writer and for `archive restore`."""

    def __init__(self, cluster: Cluster, producer: AIOKafkaProducer) -> None:
        self._cluster, self._producer = cluster, producer
        self._group = group_of(cluster.connection)

    async def write_markers(self, partitions: Iterable[TopicPartition], *, commit: bool) -> None:
        """End whatever this transactional id has left open in those partitions."""
        async with self._transaction(commit=commit):
            add_to_transaction(self._producer, partitions)

    @asynccontextmanager
    async def _transaction(self, *, commit: bool = True) -> AsyncIterator[None]:
        """After an error nothing more is sent: the next writer aborts what was left open."""
        producer = self._producer
        # Kafka can't tell which transaction a late commit was meant for. A new writer's epoch can.
        if producer.client.has_stray_commit:
            raise TimeoutError("a commit was sent twice, and its first copy could end this one")
        async with asyncio.timeout(CALL_SECONDS_MAX):
            await producer.begin_transaction()
            yield
            await (producer.commit_transaction() if commit else producer.abort_transaction())


class Writer(TransactionalWriter):
    def __init__(self, cluster: Cluster, producer: AIOKafkaProducer, number: int) -> None:
        super().__init__(cluster, producer)
        self.commit_point = CommitPoint(EventsEnd(), {})  # As committed.
        self._events = TopicPartition(cluster.connection.topics.events, number)
        self._next_offset = 0  # In the events, past the markers that are known.

    async def begin_at(
        self, partition: Partition, commit_point: CommitPoint, *, repair: bool
    ) -> None:
        """Go on from `commit_point`. A repair first commits its offsets, and any snapshot owed."""
        self.commit_point, self._next_offset = commit_point, commit_point.events.offset
        if not repair:
            return
        wanted, again_at = with_metadata(commit_point, commit_point), 0.0
        async with asyncio.timeout(CALL_SECONDS_MAX):
            while True:
                if time.monotonic() >= again_at:  # Their marker can be lost like any other.
                    await self.commit(partition, Batch(), commit_point.offsets, lambda: None)
                    again_at = time.monotonic() + MARKER_SECONDS
                if await self._cluster.group_offsets(self._group, wanted) == wanted:
                    return
                await asyncio.sleep(RETRY_SECONDS)

    async def commit(
        self, partition: Partition, batch: Batch, offsets: Offsets, confirm: Callable[[], None]
    ) -> None:
        """Return once readers can see the events. `confirm` runs last, and raises to abort."""
        before, producer = self.commit_point, self._producer
        async with self._transaction():
            # 1. Send the records, and wait for each: aiokafka would commit without one that failed.
            events = await self._send_events(partition, batch, offsets)
            await all_sent([*events, *await self._send_others(partition, batch)])
            end = await self._end_of(batch, events) if events else before.events
            # 2. A snapshot says where its events end, so it follows them.
            await all_sent(await self._send_snapshot(partition, end))
            # 3. The input offsets. Sent beside the records, they make the broker refuse those once.
            commit_point = CommitPoint(end, offsets)
            await producer.send_offsets_to_transaction(
                with_metadata(commit_point, before), self._group
            )
            # 4. Leaving this block commits.
            confirm()
        self.commit_point = commit_point
        # 5. Wait for the events' marker, so that no more than one batch can ever be lost.
        if events:
            await self._await_marker(end.offset)

    async def _await_marker(self, end: int) -> None:
        tp, pause, waited = self._events, 0.001, 0.0
        async with asyncio.timeout(CALL_SECONDS_MAX):
            while True:
                await asyncio.sleep(pause := min(2 * pause, RETRY_SECONDS))
                stable = await list_offsets(self._producer.client, [tp], committed=True)
                if tp not in stable:
                    self._cluster.refresh()
                elif stable[tp] >= end:
                    self._next_offset = stable[tp]
                    return
                elif (waited := waited + pause) >= MARKER_SECONDS:
                    log.warning("marker_lost", partition=tp.partition, offset=stable[tp])
                    await self.write_markers([tp], commit=True)
                    waited = 0

    async def _end_of(self, batch: Batch, events: list[_Sent]) -> EventsEnd:
        await self._check_follows(first := events[0].result().offset)
        return EventsEnd(first + len(batch.lines), sha256(batch.lines[-1]).hexdigest())

    async def _check_follows(self, first: int) -> None:
        """Kafka may have truncated the log, or the restore may have read from a former leader."""
        if first < self._next_offset:
            raise EventsMoved(f"the events were cut back to offset {first}")
        if first > self._next_offset:  # Markers and aborted events may lie between.
            async for _ in self._cluster.read(self._events, self._next_offset, first):
                raise EventsMoved(f"there are unknown events before offset {first}")

    async def _send_events(
        self, partition: Partition, batch: Batch, offsets: Offsets
    ) -> list[_Sent]:
        """Fill whole Kafka batches, which costs a tenth as much as a `send` for each event."""
        if not batch.lines:
            return []
        headers: list[Headers] = [()] * len(batch.lines)
        for index, traceparent in batch.line_traces.items():
            headers[index] = trace_headers(traceparent)
        headers[0] = [(COUNT_HEADER, b"%d" % partition.config.partitions), *headers[0]]
        headers[-1] = [*headers[-1], offsets_header(offsets)]
        (topic, number), producer = self._events, self._producer
        records = zip(batch.keys, batch.lines, headers, strict=True)
        return [
            await producer.send_batch(each, topic, partition=number)
            for each in filled_batches(producer, records)
        ]

    async def _send_others(self, partition: Partition, batch: Batch) -> list[_Sent]:
        send, sent = self._producer.send, []
        for index, letter in enumerate(batch.dead_letters):
            value = letter.model_dump_json(exclude_none=True).encode()
            key = letter.table.encode() if letter.table else None
            topic = partition.config.topics.dead_letters
            headers = trace_headers(batch.letter_traces.get(index))
            sent.append(await send(topic, value, key, partition.number, headers=headers))
        for topic, number, table, value, own in (*batch.forwards, *batch.expiries):
            sent.append(await send(topic, value, table.encode(), number, headers=list(own)))
        return sent

    async def _send_snapshot(self, partition: Partition, end: EventsEnd) -> list[_Sent]:
        topic = partition.config.topics.snapshots
        return [
            await self._producer.send(topic, part, snapshot.key_of(index), partition.number)
            for index, part in enumerate(partition.snapshot_if_due(end.offset))
        ]


async def all_sent(sends: Iterable[_Sent]) -> None:
    await asyncio.gather(*sends)


@asynccontextmanager
async def fenced_writer(cluster: Cluster, number: int) -> AsyncIterator[Writer]:
    name = transactional_id(cluster.connection, number)
    async with transactional_producer(
        cluster, name, transaction_timeout_ms=TRANSACTION_TIMEOUT_MS
    ) as producer:
        yield Writer(cluster, producer, number)
