"""aiokafka's producer and group member, on a cluster's connections. They close in any outage."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Iterable, Iterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.protocol.group import HeartbeatRequest

from blackjack_contracts._kafka.batches import Headers
from blackjack_contracts._kafka.cluster import CALL_SECONDS_MAX, Cluster
from blackjack_contracts._kafka.tasks import cancel_until_done

CLOSE_SECONDS_MAX = 2.0
RETRY_BACKOFF_MS = 20


@asynccontextmanager
async def producer_on(cluster: Cluster, **options: Any) -> AsyncIterator[AIOKafkaProducer]:
    """Start a producer. Whatever it has not sent when the block ends is dropped."""
    producer = AIOKafkaProducer(retry_backoff_ms=RETRY_BACKOFF_MS, **options)
    # It takes no client from outside.
    producer.client = producer._sender.client = connections = cluster.connections()
    producer._metadata = producer._message_accumulator._cluster = cluster.metadata
    try:
        async with asyncio.timeout(CALL_SECONDS_MAX):
            await producer.start()
        yield producer
    except KafkaError:
        # Its sender wraps most errors in a bare KafkaError, and hands that on without the cause.
        sender = producer._sender.sender_task
        failure = sender and sender.done() and not sender.cancelled() and sender.exception()
        if failure and isinstance(failure.__cause__, KafkaError):
            raise failure.__cause__ from None
        raise
    finally:
        await connections.close()
        await _quietly(_abandon(producer))


def add_to_transaction(producer: AIOKafkaProducer, partitions: Iterable[TopicPartition]) -> None:
    """Add partitions that get only the transaction's marker. aiokafka has no public way."""
    for tp in partitions:
        producer._txn_manager.maybe_add_partition_to_txn(tp)


def filled_batches(
    producer: AIOKafkaProducer, records: Iterable[tuple[bytes, bytes, Headers]]
) -> Iterator[BatchBuilder]:
    """Pack each key, value and headers into batches for `send_batch`, in order.

    This fills a batch's compiled builder directly, since aiokafka's wrapper costs as much again.
    """
    batch, count = producer.create_batch(), 0
    for key, value, headers in records:
        while batch._builder.append(count, None, key, value, list(headers)) is None:
            yield batch
            batch, count = producer.create_batch(), 0
        batch._relative_offset = count = count + 1
    if count:
        yield batch


@asynccontextmanager
async def member_on(cluster: Cluster, **options: Any) -> AsyncIterator[AIOKafkaConsumer]:
    """Start a member of a consumer group. It never commits an offset."""
    member = AIOKafkaConsumer(enable_auto_commit=False, **options)
    member._client = connections = cluster.connections()  # It takes no client from outside.
    try:
        await member.start()
        yield member
    finally:
        if coordinator := member._coordinator:  # It expects the metadata to end with it.
            cluster.metadata.remove_listener(coordinator._handle_metadata_update)
        try:
            await _quietly(member.stop())
        finally:
            await connections.close()


async def is_current(member: AIOKafkaConsumer) -> bool:
    """Whether the group still has this member, with the partitions that it last gave it."""
    group = member._coordinator  # Its own heartbeats tell nobody their result.
    request = HeartbeatRequest(group.group_id, group.generation, group.member_id)
    return bool((await group._send_req(request)).error_code == 0)


async def _abandon(producer: AIOKafkaProducer) -> None:
    """Stop the producer. `stop` alone would retry unsent records until a broker takes them."""
    if sender := producer._sender.sender_task:
        await cancel_until_done([sender], every=0.05)
    await producer.stop()


async def _quietly(closing: Awaitable[None]) -> None:
    """Close in a separate task, since closing may hang, or raise a stray CancelledError."""
    task = asyncio.ensure_future(closing)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([task], timeout=CLOSE_SECONDS_MAX)
    task.cancel()
