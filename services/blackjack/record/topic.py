"""The events topic as a record: only what has committed, and with no consumer group."""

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
    def __init__(self, place: TopicPartition, start: int, *, has_archive: bool) -> None:
        lacking = ", and this archive does not reach so far" if has_archive else ""
        super().__init__(
            f"Partition {place.partition} of {place.topic} was trimmed: its events before offset "
            f"{start} are gone from Kafka{lacking}. Name the archive that has them with --archive."
        )


def read_topic(
    connection: Connection, progress: Progress, *, follow: bool, after: Bookmarks | None = None
) -> Batches:
    """The records' values, numbered in the order read. `after` is an archive's bookmarks."""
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
        places = await event_partitions(cluster)
        starts = await resuming_offsets(cluster, places, after or {})
        starts |= await first_offsets(cluster, set(places) - set(starts), after is not None)
        if follow:
            async with cluster.reader(starts) as reader:
                while True:
                    fetched = await reader.poll(IDLE_SECONDS)
                    yield [record for records in fetched.values() for record in records]
        ends = await cluster.ends(places)
        done, total = 0, sum(ends.values()) - sum(starts.values())
        for place in places:
            async for records in cluster.read(place, starts[place], ends[place]):
                yield records
                progress.show(done + records[-1].offset - starts[place], total)
            done += ends[place] - starts[place]


async def partitions_of(cluster: Cluster, topic: str, or_else: str) -> list[TopicPartition]:
    """`or_else` is the advice for one whose prefix is right."""
    if places := (await cluster.partitions(topic))[topic]:
        return places
    raise CannotRun(
        f"The topic {topic} is missing, or hidden from this user. "
        f"Check --topic-prefix, or {or_else}"
    )


async def event_partitions(cluster: Cluster) -> list[TopicPartition]:
    return await partitions_of(cluster, cluster.connection.topics.events, "name a file of events.")


async def resuming_offsets(
    cluster: Cluster, places: Collection[TopicPartition], bookmarks: Bookmarks
) -> Offsets:
    """Where to go on in those of `places` whose bookmarks this topic bears out."""
    count = len(await event_partitions(cluster))
    marked = [place for place in places if place.partition in bookmarks]
    starts, ends, proved = await cluster.starts(marked), await cluster.ends(marked), {}
    for place in marked:
        offset, digest, partitions = bookmarks[place.partition]
        if partitions == count and starts[place] <= offset < ends[place]:
            async for (record,) in cluster.read(place, offset, offset + 1):
                if sha256(line_of(record)).hexdigest() == digest:
                    proved[place] = offset + 1
    return proved


async def first_offsets(
    cluster: Cluster, places: Collection[TopicPartition], has_archive: bool
) -> Offsets:
    """For a reader that needs all of their events. Raises Trimmed."""
    starts = await cluster.starts(places)
    for place, start in sorted(starts.items()):
        if start:
            raise Trimmed(place, start, has_archive=has_archive)
    return starts
