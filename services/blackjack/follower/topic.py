"""Following the events topic: from the projection's bookmarks, or from an archive's."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaConnectionError

from blackjack.follower.feeder import Feeder
from blackjack.follower.intake import Intake
from blackjack.follower.subscription import Subscription, subscribed
from blackjack.log.archive.reader import Archive
from blackjack.log.lines import NumberedLine
from blackjack.log.progress import IDLE_SECONDS
from blackjack.log.topic import event_partitions, first_offsets, resuming_offsets
from blackjack_contracts._kafka.cluster import Cluster, Offsets
from blackjack_contracts.topics import partition_of

SURVEY_SECONDS = 1  # How often the lag, the partition count and the share are asked for.
STALL_SECONDS = 20  # aiokafka forgets the bootstrap addresses, and may never find a moved broker.


class TopicFeed:
    """One subscription, to the partitions that are this process's now."""

    def __init__(self, feeder: Feeder, cluster: Cluster, archive: str | None) -> None:
        self._feeder, self._cluster, self._archive = feeder, cluster, archive
        self._next: Offsets = {}  # After all that the projection has been given.
        self._moved = time.monotonic()
        self._is_feeding = False

    async def run(self, *, follow: bool) -> bool:
        """True once it has caught up, unless it is to `follow`. False if the share has changed."""
        share = count, places = await self._share()
        if not places:  # Other processes have them all.
            self._feeder.has_caught_up()
            self._feeder.metrics.lag.set(0)
            await self._feeder.call(self._feeder.projection.tick)
            await asyncio.sleep(IDLE_SECONDS)
            return not follow
        self._next = await self._starts(count, places)
        goals, surveyed = await self._cluster.ends(places), 0.0
        handle = partial(self._handle, Intake(self._feeder.projection, count))
        async with subscribed(self._cluster.connection, self._next, handle) as subscription:
            while True:
                goals = {p: end for p, end in goals.items() if not await self._has_read(p, end)}
                if not goals:
                    self._feeder.has_caught_up()
                    if not follow:
                        return True
                if time.monotonic() - surveyed > SURVEY_SECONDS:
                    if await self._share() != share:
                        return False
                    await self._measure_lag(subscription)
                    surveyed = time.monotonic()
                await self._feeder.call(self._feeder.projection.tick)
                await subscription.watch(IDLE_SECONDS)

    async def _share(self) -> tuple[int, list[TopicPartition]]:
        places = await event_partitions(self._cluster)
        ours = await self._feeder.call(partial(self._feeder.projection.share, len(places)))
        return len(places), [place for place in places if place.partition in ours]

    async def _starts(self, count: int, places: list[TopicPartition]) -> Offsets:
        cluster, feeder = self._cluster, self._feeder
        bookmarks = await feeder.call(feeder.projection.bookmarks)
        starts = await resuming_offsets(cluster, places, bookmarks)
        rest = [place for place in places if place not in starts]
        if self._archive and (not bookmarks or any((await cluster.starts(rest)).values())):
            archive = await asyncio.to_thread(Archive, self._archive)
            lacking = {place.partition for place in rest}
            await feeder.feed_record(archive.batches(lambda t: partition_of(t, count) in lacking))
            archived = await resuming_offsets(cluster, rest, archive.bookmarks)
            # That last event is read again, so that the projection gets a bookmark of its own.
            starts |= {place: offset - 1 for place, offset in archived.items()}
        rest = [place for place in places if place not in starts]
        return starts | await first_offsets(cluster, rest, self._archive is not None)

    async def _handle(self, intake: Intake, records: Sequence[ConsumerRecord]) -> None:
        self._is_feeding = True
        fetched: dict[int | None, list[NumberedLine]] = {}
        for number, own in groupby(records, attrgetter("partition")):
            fetched.setdefault(number, []).extend([(r.offset, r.value or b"") for r in own])
        await self._feeder.feed(intake, fetched)
        for partition, lines in fetched.items():
            self._next[TopicPartition(records[0].topic, partition)] = lines[-1][0] + 1
        self._is_feeding, self._moved = False, time.monotonic()

    async def _has_read(self, place: TopicPartition, end: int) -> bool:
        """Markers and aborted events may stand between the last event and the end."""
        if self._is_feeding or self._next[place] >= end:
            return self._next[place] >= end
        async for _ in self._cluster.read(place, self._next[place], end):
            return False
        return True

    async def _measure_lag(self, subscription: Subscription) -> None:
        ends = await self._cluster.ends(self._next)
        position = subscription.consumer.position
        lag = sum([max(0, end - await position(place)) for place, end in ends.items()])
        self._feeder.metrics.lag.set(lag)
        if not lag or self._is_feeding:
            self._moved = time.monotonic()
        elif time.monotonic() - self._moved > STALL_SECONDS:
            raise KafkaConnectionError("events wait, and none has come")
