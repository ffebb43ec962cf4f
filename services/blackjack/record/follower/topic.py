"""Following the events topic: from the projection's bookmarks, or from an archive's."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaConnectionError

from blackjack.common.clock import wall_time
from blackjack.record.archive.reader import Archive
from blackjack.record.follower.comparison import Comparison
from blackjack.record.follower.feeder import Feeder
from blackjack.record.follower.intake import Intake
from blackjack.record.follower.projection import Projection
from blackjack.record.follower.subscription import Subscription, subscribed
from blackjack.record.lines import NumberedLine
from blackjack.record.progress import IDLE_SECONDS
from blackjack.record.topic import event_partitions, first_offsets, line_of, resuming_offsets
from blackjack_contracts._kafka.cluster import Cluster, Offsets
from blackjack_contracts.topics import partition_of

SURVEY_SECONDS = 1  # How often the lag, the partition count and the share are asked for.
STALL_SECONDS = 20  # aiokafka forgets the bootstrap addresses, and may never find a moved broker.


_Share = tuple[list[TopicPartition], list[TopicPartition]]  # Every partition, and this process's.


class Start(NamedTuple):
    """Where a reading of the topic begins."""

    share: _Share
    offsets: Offsets


async def find_start(feeder: Feeder, cluster: Cluster, archive: str | None) -> Start:
    """Find where to read from, or raise Fork. The `archive` is fed first, if it is needed."""
    share = every, partitions = await _share_of(feeder, cluster)
    return Start(share, await _starting_offsets(feeder, cluster, partitions, len(every), archive))


async def _share_of(feeder: Feeder, cluster: Cluster) -> _Share:
    partitions = await event_partitions(cluster)
    ours = await feeder.call(partial(feeder.projection.share, len(partitions)))
    return partitions, [partition for partition in partitions if partition.partition in ours]


class TopicFeed:
    """One subscription, to the partitions that are this process's now."""

    def __init__(self, feeder: Feeder, cluster: Cluster, start: Start) -> None:
        self._feeder, self._cluster, self._share = feeder, cluster, start.share
        self._next: Offsets = dict(start.offsets)  # After all that the projection has been given.
        self._moved = time.monotonic()
        self._is_feeding = False
        self._earlier_ends: list[tuple[int, Offsets]] = []  # The oldest not reached, with its time.

    async def run(self, *, follow: bool, is_worker: bool = False) -> bool:
        """Feed the projection. Returns True once it has caught up, unless it is to `follow`.

        Returns False if this process's share of the partitions has changed. A worker heeds only
        its own partitions, since its committer knows how the others fare.
        """
        feeder, cluster = self._feeder, self._cluster
        every, partitions = self._share[0], list(self._next)
        feeder.serve_within(0)
        goals, surveyed = await cluster.ends(partitions if is_worker else every), 0.0
        handle = partial(self._handle, Intake(feeder.projection, len(every)))
        gather_ms = feeder.projection.gather_ms if follow else 0
        async with subscribed(cluster.connection, self._next, handle, gather_ms) as subscription:
            while True:
                if goals and not (goals := await self._unreached(goals, len(every))):
                    await feeder.set_caught_up(True)
                if goals.keys().isdisjoint(partitions):
                    feeder.has_caught_up()
                    if not follow:
                        return True
                if time.monotonic() - surveyed > SURVEY_SECONDS:
                    if await _share_of(feeder, cluster) != self._share:
                        return False
                    await self._measure_lag(subscription)
                    if not goals and await self._is_in_doubt():
                        goals = await cluster.ends(every)
                    surveyed = time.monotonic()
                await feeder.call(feeder.projection.tick)
                await subscription.watch(IDLE_SECONDS)

    async def _is_in_doubt(self) -> bool:
        """Another replica may have found a fork, perhaps only because it reads the wrong topic."""
        projection = self._feeder.projection
        return projection.answers_queries and not await self._feeder.call(projection.can_serve)

    async def _unreached(self, goals: Offsets, count: int) -> Offsets:
        """The goals not yet reached. It checks its own partitions before the others'."""
        ours = [partition for partition in goals if partition in self._next]
        reached = {
            partition for partition in ours if await self._has_read(partition, goals[partition])
        }
        if not ours:
            reached = await self._read_by_others(goals, count)
        return {partition: end for partition, end in goals.items() if partition not in reached}

    async def _read_by_others(self, goals: Offsets, count: int) -> set[TopicPartition]:
        feeder, cluster = self._feeder, self._cluster
        bookmarks = await feeder.call(feeder.projection.bookmarks)
        resumed = await resuming_offsets(cluster, goals, bookmarks)
        nexts = dict.fromkeys(goals, 0) | resumed
        kept = [p for p, start in (await cluster.starts(goals)).items() if start <= nexts[p]]
        reached = {
            partition
            for partition in kept
            if await self._is_empty(partition, nexts[partition], goals[partition])
        }
        # A partition with no events gets no bookmark. It may be empty because its tables were lost.
        if empty := {partition.partition for partition in reached - set(resumed)}:
            known = await feeder.call(lambda: _homes_of(feeder.projection, count))
            reached = {
                partition for partition in reached if partition.partition not in empty & known
            }
        return reached

    async def _handle(self, intake: Intake, records: Sequence[ConsumerRecord]) -> None:
        self._is_feeding = True
        fetched: dict[int | None, list[NumberedLine]] = {}
        for number, own in groupby(records, attrgetter("partition")):
            fetched.setdefault(number, []).extend([(r.offset, r.value or b"") for r in own])
        await self._feeder.feed(intake, fetched)
        for partition, lines in fetched.items():
            self._next[TopicPartition(records[0].topic, partition)] = lines[-1][0] + 1
        self._is_feeding, self._moved = False, time.monotonic()

    async def _has_read(self, partition: TopicPartition, end: int) -> bool:
        if self._is_feeding:
            return self._next[partition] >= end
        return await self._is_empty(partition, self._next[partition], end)

    async def _is_empty(self, partition: TopicPartition, start: int, end: int) -> bool:
        """Whether this range holds nothing but transaction markers and aborted events."""
        async for _ in self._cluster.read(partition, start, end):
            return False
        return True

    async def _measure_lag(self, subscription: Subscription) -> None:
        asked = wall_time()
        ends, positions = await self._cluster.ends(self._next), await subscription.positions()
        # The consumer's positions are past a batch that the projection may yet fail to store.
        taken = self._next if self._is_feeding else positions
        lag = sum(max(0, end - taken[partition]) for partition, end in ends.items())
        self._feeder.set_lag(lag)
        if not lag or self._is_feeding:
            self._moved = time.monotonic()
        elif time.monotonic() - self._moved > STALL_SECONDS:
            raise KafkaConnectionError("events wait, and none has come")
        if self._feeder.projection.tracks_time:
            await self._report_time(asked, ends)

    async def _report_time(self, asked: int, ends: Offsets) -> None:
        """A busy follower never has the latest event, so earlier ends count too."""
        self._earlier_ends = [*self._earlier_ends[:1], (asked, ends)]
        reached = None
        while self._earlier_ends and await self._has_taken(self._earlier_ends[0][1]):
            reached, _ = self._earlier_ends.pop(0)
        if reached:
            await self._feeder.call(partial(self._feeder.projection.has_read_to, reached))

    async def _has_taken(self, ends: Offsets) -> bool:
        for partition, end in ends.items():
            if not await self._is_empty(partition, self._next[partition], end):
                return False
            self._next[partition] = max(self._next[partition], end)
        return True


def _homes_of(projection: Projection, count: int) -> set[int]:
    """The partitions of the tables that the projection knows."""
    return {partition_of(table, count) for table, _ in projection.known_seqs()}


async def _starting_offsets(
    feeder: Feeder, cluster: Cluster, partitions: list[TopicPartition], count: int, url: str | None
) -> Offsets:
    """The offset to start each partition from: its bookmark, or one that a search finds.

    `count` is the topic's number of partitions. The archive at `url` is fed first, if it is needed.
    """
    bookmarks = await feeder.call(feeder.projection.bookmarks)
    resumed = await resuming_offsets(cluster, partitions, bookmarks)
    if not (
        rest := {
            partition.partition: partition for partition in partitions if partition not in resumed
        }
    ):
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
        starts = {partition: offset - 1 for partition, offset in archived.items()}
        for table, head in (await asyncio.to_thread(archive.heads)).items():
            partition = rest.get(partition_of(table, count))
            if partition in archived:  # The topic goes on from the archive here.
                comparison.found(table, head.seq)
            elif partition:  # It may not, so it must have what the archive is about to give.
                comparison.sought[table] = max(head.seq, comparison.sought.get(table, 0))
    starts |= await first_offsets(cluster, set(rest.values()) - set(starts), url is not None)
    starts |= await _search(feeder, cluster, comparison, starts)
    if archive:
        await feeder.feed_record(archive.batches(is_in_the_rest))
    return resumed | starts


async def _search(
    feeder: Feeder, cluster: Cluster, comparison: Comparison, starts: Offsets
) -> Offsets:
    """Search the topic for the known events, or raise Fork.

    Returns later starting offsets, so that known events need not be read twice.
    """
    later: Offsets = {}
    for partition, end in (await cluster.ends(starts)).items():
        async with aclosing(cluster.read(partition, starts[partition], end)) as fetches:  # type: ignore[type-var]
            while comparison.sought and (records := await anext(fetches, None)):
                lines = [(record.offset, line_of(record)) for record in records]
                await feeder.call(partial(comparison.search, lines, partition.partition))
                later[partition] = comparison.first_new.get(partition.partition, lines[-1][0])
    comparison.finish()
    return later
