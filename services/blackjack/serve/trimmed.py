"""The events of a partition that Kafka no longer has, from the archive."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import orjson
from aiokafka import TopicPartition

from blackjack.record.archive.reader import Archive
from blackjack.record.topic import Trimmed, resuming_offsets
from blackjack.serve.runtime.partition import PartitionConfig
from blackjack_contracts._kafka.batches import Undecodable
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.topics import partition_of


class EarlierEvents(NamedTuple):
    lines: AsyncIterator[bytes]
    offset: int  # Where the topic goes on from them.


async def earlier_events(
    cluster: Cluster, config: PartitionConfig, tp: TopicPartition, first: int, end: int | None
) -> EarlierEvents:
    """Read the trimmed events. Raises Trimmed unless the archive is proved to reach the topic.

    An archive that stops short could lack a whole table, which would then begin a second chain.
    """
    if config.archive is None:
        raise Trimmed(tp, first, has_archive=False)
    archive = await asyncio.to_thread(Archive, config.archive)
    if not (proved := await resuming_offsets(cluster, [tp], archive.bookmarks)):
        raise Trimmed(tp, first, has_archive=True)
    offset = min(proved[tp], end or proved[tp]) - 1
    in_the_topic = await _first_seqs(cluster, tp, offset)
    is_here = cache(lambda table: partition_of(table, config.partitions) == tp.partition)

    async def lines() -> AsyncIterator[bytes]:
        batches = archive.batches(is_here)
        while batch := await asyncio.to_thread(lambda: next(batches, None)):
            for _, line in batch:
                event = orjson.loads(line)
                if event["seq"] < in_the_topic.get(event["table"], event["seq"] + 1):
                    yield line

    return EarlierEvents(lines(), offset)


async def _first_seqs(cluster: Cluster, tp: TopicPartition, offset: int) -> dict[str, int]:
    """Return each table's first seq from `offset` on. The archive may have these events too."""
    seqs: dict[str, int] = {}
    async for records in cluster.read(tp, offset, (await cluster.ends([tp]))[tp]):
        for record in records:
            if not isinstance(record, Undecodable):
                with suppress(ValueError, KeyError, TypeError):  # The fold will name the damage.
                    event = orjson.loads(record.value or b"")
                    seqs.setdefault(event["table"], int(event["seq"]))
    return seqs
