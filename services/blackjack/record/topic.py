"""Reading the events topic as a record: committed events only, and with no consumer group."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Collection, Mapping
from hashlib import sha256

from aiokafka import TopicPartition

from blackjack.common.errors import CannotRun
from blackjack.common.kafka_errors import explained
from blackjack.record.continuity import Bookmark
from blackjack.record.lines import Batches
from blackjack.record.progress import IDLE_SECONDS, Progress
from blackjack_contracts._kafka.batches import Record, Undecodable
from blackjack_contracts._kafka.cluster import Cluster, Offsets
from blackjack_contracts._kafka.reader import Records
from blackjack_contracts.connection import Connection

Bookmarks = Mapping[int, Bookmark]
_Fetches = AsyncGenerator[Records, None]


class Trimmed(CannotRun):
    def __init__(self, partition: TopicPartition, start: int, *, has_archive: bool) -> None:
        lacking = ", and this archive does not reach so far" if has_archive else ""
        super().__init__(
            f"Partition {partition.partition} of {partition.topic} was trimmed: its events before "
            f"offset {start} are gone from Kafka{lacking}. "
            "Name the archive that has them with --archive."
        )


def read_topic(
    connection: Connection, progress: Progress, *, follow: bool, after: Bookmarks | None = None
) -> Batches:
    """The records' values, numbered in the order read. It starts `after` an archive's bookmarks."""
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    fetches, count = _fetches(connection, progress, follow, after), 0
    with explained(connection), asyncio.Runner() as runner:
        try:
            while (records := runner.run(_next(fetches))) is not None:
                yield list(enumerate(map(line_of, records), count + 1))
                count += len(records)
        finally:
            runner.run(fetches.aclose())


def line_of(record: Record | Undecodable) -> bytes:
    return b"" if isinstance(record, Undecodable) else record.value or b""


async def _next(fetches: _Fetches) -> Records | None:
    return await anext(fetches, None)


async def _fetches(
    connection: Connection, progress: Progress, follow: bool, after: Bookmarks | None
) -> _Fetches:
    async with Cluster(connection) as cluster:
        partitions = await event_partitions(cluster)
        starts = await resuming_offsets(cluster, partitions, after or {})
        starts |= await first_offsets(cluster, set(partitions) - set(starts), after is not None)
        if follow:
            async with cluster.reader(starts) as reader:
                while True:
                    fetched = await reader.poll(IDLE_SECONDS)
                    yield [record for records in fetched.values() for record in records]
        ends = await cluster.ends(partitions)
        done, total = 0, sum(ends.values()) - sum(starts.values())
        for partition in partitions:
            async for records in cluster.read(partition, starts[partition], ends[partition]):
                yield records
                progress.show(done + records[-1].offset - starts[partition], total)
            done += ends[partition] - starts[partition]


async def partitions_of(cluster: Cluster, topic: str, or_else: str) -> list[TopicPartition]:
    """Return the topic's partitions. If it is missing, `or_else` ends the error's advice."""
    if partitions := (await cluster.partitions(topic))[topic]:
        return partitions
    raise CannotRun(
        f"The topic {topic} is missing, or hidden from this user. "
        f"Check --topic-prefix, or {or_else}"
    )


async def event_partitions(cluster: Cluster) -> list[TopicPartition]:
    return await partitions_of(cluster, cluster.connection.topics.events, "name a file of events.")


async def resuming_offsets(
    cluster: Cluster, partitions: Collection[TopicPartition], bookmarks: Bookmarks
) -> Offsets:
    """The offset to resume from, for each partition whose bookmark matches the event there."""
    count = len(await event_partitions(cluster))
    bookmarked = [partition for partition in partitions if partition.partition in bookmarks]
    starts, ends, proved = await cluster.starts(bookmarked), await cluster.ends(bookmarked), {}
    for partition in bookmarked:
        offset, digest, count_then = bookmarks[partition.partition]
        if count_then == count and starts[partition] <= offset < ends[partition]:
            async for (record,) in cluster.read(partition, offset, offset + 1):
                if sha256(line_of(record)).hexdigest() == digest:
                    proved[partition] = offset + 1
    return proved


async def first_offsets(
    cluster: Cluster, partitions: Collection[TopicPartition], has_archive: bool
) -> Offsets:
    """The partitions' first offsets, for a reader that needs every event. Raises Trimmed."""
    starts = await cluster.starts(partitions)
    for partition, start in sorted(starts.items()):
        if start:
            raise Trimmed(partition, start, has_archive=has_archive)
    return starts
