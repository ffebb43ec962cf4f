"""Ending a transaction that the broker has forgotten.

Fencing should settle the last writer's transaction. But a coordinator that restarts while a
partition has no leader skips that partition's marker, and counts the transaction done (seen on
Kafka 4.4). Its records then hang: readers stop before them, a restore doesn't see them, and the
next writer's first commit would commit them too, which forks the chain. No reader has seen them, so
they are aborted, and their commands are played again.
"""

import asyncio

import structlog
from aiokafka import AIOKafkaConsumer, TopicPartition

from blackjack.host.partition import Layout
from blackjack.service.clients import CALL_SECONDS_MAX, consumer_client, in_time
from blackjack.service.reading import end_of
from blackjack.service.writer import Writer
from blackjack_contracts.connection import Connection

log = structlog.get_logger()


async def sweep(
    connection: Connection, committed: AIOKafkaConsumer, writer: Writer, layout: Layout, number: int
) -> None:
    """Return once all of the partition's events are either committed or aborted."""
    topics = layout.topics
    events = TopicPartition(topics.events, number)
    places = [
        events,
        TopicPartition(topics.snapshots, number),
        TopicPartition(topics.dead_letters, number),
        # Forwards go anywhere. Our abort does nothing to another sender's open transaction.
        *(TopicPartition(topic, n) for topic in topics.commands for n in range(layout.partitions)),
    ]
    async with consumer_client(connection, isolation_level="read_uncommitted") as everything:
        written = await in_time(everything.end_offsets(places))
    settled = await in_time(committed.end_offsets(places))
    if unsettled := [place for place in places if settled[place] < written[place]]:
        await writer.abort_in(unsettled)
    if events in unsettled:
        log.warning("transaction_hanging", partition=number, offset=settled[events])
        async with asyncio.timeout(CALL_SECONDS_MAX):
            while await end_of(committed, events) < written[events]:
                await asyncio.sleep(0.05)
