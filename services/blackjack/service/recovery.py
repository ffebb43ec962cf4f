"""Restoring a partition from what committed: its last snapshot, the events since, its offsets.

It runs only after the partition's writer has started, so nothing is written meanwhile.
"""

import asyncio
from typing import NamedTuple

import structlog
from aiokafka import AIOKafkaConsumer, TopicPartition

from blackjack.errors import CannotRun
from blackjack.host import snapshot
from blackjack.host.partition import Layout, Partition, Undecodable
from blackjack.service.clients import CALL_SECONDS_MAX, admin_client
from blackjack.service.reading import end_of, read_range, start_of
from blackjack.service.writer import Offsets, group_of
from blackjack_contracts.connection import Connection
from blackjack_contracts.topics import partition_of

log = structlog.get_logger()


class Restored(NamedTuple):
    partition: Partition
    events_folded: int
    from_snapshot: bool


class _BadEvents(Exception):
    """The events don't fold."""


async def restore(consumer: AIOKafkaConsumer, layout: Layout, number: int) -> Restored:
    try:
        if start := await _last_snapshot(consumer, TopicPartition(layout.topics.snapshots, number)):
            return await _fold_events(consumer, layout, number, start)
    except (snapshot.UnusableSnapshot, _BadEvents) as error:
        log.warning("snapshot_unusable", partition=number, detail=str(error))
    try:
        return await _fold_events(consumer, layout, number, None)
    except _BadEvents as error:
        raise CannotRun(
            f"Partition {number} of {layout.topics.events} can't be restored: {error}. Run "
            "blackjack audit verify, and restore the topic from its backup."
        ) from None


async def _last_snapshot(
    consumer: AIOKafkaConsumer, place: TopicPartition
) -> snapshot.Snapshot | None:
    """Read backwards from the end, since compaction may be far behind."""
    first, end = await start_of(consumer, place), await end_of(consumer, place)
    span = 2  # One part, and its transaction's marker.
    while True:
        start = max(first, end - span)
        parts = [
            record.value or b""
            async for records in read_range(consumer, place, start, end)
            for record in records
            if not isinstance(record, Undecodable)  # A marker that compaction has emptied.
        ]
        needed = snapshot.label_of(parts[-1]).parts if parts else 1
        if len(parts) >= needed or start == first:
            return snapshot.decode(parts[-needed:]) if parts else None
        span = max(2 * span, needed + 1)


async def _fold_events(
    consumer: AIOKafkaConsumer, layout: Layout, number: int, start: snapshot.Snapshot | None
) -> Restored:
    place = TopicPartition(layout.topics.events, number)
    offset, end = start.events_offset if start else 0, await end_of(consumer, place)
    if not await start_of(consumer, place) <= offset <= end:
        raise _BadEvents(f"the events at offset {offset} are gone")
    partition, folded = Partition(number, layout, start), 0
    async for records in read_range(consumer, place, offset, end):
        for record in records:
            try:
                partition.absorb(b"" if isinstance(record, Undecodable) else record.value)
            except Exception as error:
                raise _BadEvents(f"at offset {record.offset}, {error!r}") from None
        folded += len(records)
    if start is None:
        for table in partition.tables.by_id:
            if partition_of(table, layout.partitions) != number:
                raise _BadEvents(f"table {table!r} belongs elsewhere: the partition count changed")
    return Restored(partition, folded, start is not None)


async def input_offsets(
    connection: Connection, consumer: AIOKafkaConsumer, partition: Partition
) -> Offsets:
    """Where to go on in each command topic. It is never guessed."""
    places = [TopicPartition(topic, partition.number) for topic in connection.topics.commands]
    offsets = await _committed_offsets(connection, places)
    for place in places:
        first, end = await start_of(consumer, place), await end_of(consumer, place)
        if offsets[place] < 0 and not partition.tables.by_id:
            offsets[place] = first
        elif offsets[place] < 0:
            raise offset_lost(connection, place, "has events but no committed offset")
        elif offsets[place] < first:
            raise offset_lost(connection, place, "lost unread commands to retention")
        elif offsets[place] > end:
            raise offset_lost(connection, place, "ends before its committed offset")
    return offsets


async def _committed_offsets(connection: Connection, places: list[TopicPartition]) -> Offsets:
    """With -1 for none. A consumer's `committed` can't tell that from a moving coordinator."""
    async with admin_client(connection) as admin, asyncio.timeout(CALL_SECONDS_MAX):
        while True:
            found = await admin.list_consumer_group_offsets(group_of(connection), partitions=places)
            if len(found) == len(places):
                return {place: found[place].offset for place in places}
            await asyncio.sleep(0.1)


def offset_lost(connection: Connection, place: TopicPartition, cause: str) -> CannotRun:
    return CannotRun(
        f"Partition {place.partition} of {place.topic} {cause}, and the service won't guess "
        f"where to go on. Set the offset of the group {group_of(connection)} yourself, with "
        "kafka-consumer-groups --reset-offsets: see 'Lost offsets' in docs/runbook.md."
    )
