"""Where a follower goes on in the topic: at its bookmarks, or where a search shows it to be."""

import asyncio
from contextlib import aclosing
from functools import partial

from aiokafka import TopicPartition

from blackjack.record.archive.reader import Archive
from blackjack.record.follower.comparison import Comparison
from blackjack.record.follower.feeder import Feeder
from blackjack.record.topic import first_offsets, line_of, resuming_offsets
from blackjack_contracts._kafka.cluster import Cluster, Offsets
from blackjack_contracts.topics import partition_of


async def starting_offsets(
    feeder: Feeder, cluster: Cluster, places: list[TopicPartition], count: int, url: str | None
) -> Offsets:
    """`count` is the topic's partitions. The archive at `url` is fed first, if it is needed."""
    bookmarks = await feeder.call(feeder.projection.bookmarks)
    resumed = await resuming_offsets(cluster, places, bookmarks)
    if not (rest := {place.partition: place for place in places if place not in resumed}):
        return resumed

    def is_in_the_rest(table: str) -> bool:
        return partition_of(table, count) in rest

    comparison = await feeder.call(partial(Comparison, feeder.projection, is_in_the_rest))
    if comparison.sought:
        await feeder.set_caught_up(False)
    archive, starts = None, {}
    if url and (not bookmarks or any((await cluster.starts(rest.values())).values())):
        archive = await asyncio.to_thread(Archive, url)
        archived = await resuming_offsets(cluster, rest.values(), archive.bookmarks)
        # That last event is read again, so that the projection gets a bookmark of its own.
        starts = {place: offset - 1 for place, offset in archived.items()}
        for table, head in (await asyncio.to_thread(archive.heads)).items():
            place = rest.get(partition_of(table, count))
            if place in archived:  # The topic goes on from the archive here.
                comparison.found(table, head.seq)
            elif place:  # It may not, so it must have what the archive is about to give.
                comparison.sought[table] = max(head.seq, comparison.sought.get(table, 0))
    starts |= await first_offsets(cluster, set(rest.values()) - set(starts), url is not None)
    starts |= await _search(feeder, cluster, comparison, starts)
    if archive:
        await feeder.feed_record(archive.batches(is_in_the_rest))
    return resumed | starts


async def _search(
    feeder: Feeder, cluster: Cluster, comparison: Comparison, starts: Offsets
) -> Offsets:
    """Raises Fork. Returns later starts, so that what is known need not be read twice."""
    later: Offsets = {}
    for place, end in (await cluster.ends(starts)).items():
        async with aclosing(cluster.read(place, starts[place], end)) as fetches:  # type: ignore[type-var]
            while comparison.sought and (records := await anext(fetches, None)):
                lines = [(record.offset, line_of(record)) for record in records]
                await feeder.call(partial(comparison.search, lines, place.partition))
                later[place] = comparison.first_new.get(place.partition, lines[-1][0])
    comparison.finish()
    return later
