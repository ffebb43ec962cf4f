"""A partition's worker: it fences, restores, and then polls and commits until it is stopped.

Any error ends the worker, and its tables are dropped. The partition manager starts another.
"""

import asyncio
import time
from collections import deque
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field

from aiokafka import TopicPartition

from blackjack.common.clock import wall_time
from blackjack.serve.hanging import HangingWatch, abort_hanging_transactions
from blackjack.serve.monitor import BrokerMonitor
from blackjack.serve.recovery import restore
from blackjack.serve.runtime.partition import LANES, Batch, Partition, PartitionConfig
from blackjack.serve.telemetry import BatchReport, Telemetry
from blackjack.serve.writer import Writer, fenced_writer
from blackjack_contracts._kafka.cluster import Cluster, Offsets
from blackjack_contracts._kafka.reader import Fetched, Reader
from blackjack_contracts._kafka.tasks import cancel_until_done

POLL_SECONDS = 0.5
FETCH_BYTES = 262_144  # For each topic: about 1,500 commands. This bounds memory under a backlog.
RESTORES_MAX = 8  # At once, in one process. Each holds a few megabytes, and asks much of Kafka.
LAST_COMMIT_SECONDS_MAX = 2  # Stopping sooner is safe: the next worker settles the transaction.
KEEP_ALIVE_SECONDS = 3600  # Kafka forgets a transactional id that is idle for a week.


class OutageDuringExpiry(TimeoutError):
    """The expiries may have got ahead of players who could not reach the broker."""


@dataclass(frozen=True)
class WorkerContext:
    """What the workers of one process share."""

    cluster: Cluster
    config: PartitionConfig
    monitor: BrokerMonitor
    telemetry: Telemetry
    restores: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(RESTORES_MAX))


class Worker:
    def __init__(self, number: int, context: WorkerContext) -> None:
        self.number = number
        self.partition: Partition | None = None  # Once restored.
        self.offsets: Offsets = {}  # As committed.
        self.began = self.last_turn = self._last_commit = time.monotonic()
        self._context = context
        topics = context.config.topics
        self._inputs = {lane: TopicPartition(topics.of(lane), number) for lane in LANES}
        self._committing = asyncio.Lock()
        self._reader: Reader | None = None  # Once restored.
        self.task = asyncio.create_task(self._run(), name=f"partition-{number}")

    async def stop(self) -> None:
        """Let a commit that is under way finish, and end."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_COMMIT_SECONDS_MAX), self._committing:
                pass
        await cancel_until_done([self.task], every=3)
        if not self.task.cancelled():
            self.task.exception()

    async def _run(self) -> None:
        context, cluster = self._context, self._context.cluster
        topics = context.config.topics
        needed = (*topics.commands, topics.events, topics.snapshots)
        while context.monitor.trouble(self.number, needed):
            await asyncio.sleep(0.1)  # So that it keeps no healthy partition from its restore.
        async with AsyncExitStack() as clients:
            async with context.restores:
                writer = await clients.enter_async_context(fenced_writer(cluster, self.number))
                partition = await self._restore(writer)
            reading = cluster.reader(self.offsets, fetch_bytes=FETCH_BYTES)
            self._reader = await clients.enter_async_context(reading)
            await self._serve(self._reader, writer, partition)

    async def _restore(self, writer: Writer) -> Partition:
        context = self._context
        await abort_hanging_transactions(context.cluster, writer, self.number)
        restored = await restore(context.cluster, context.config, self.number)
        partition, self.offsets = restored.partition, restored.commit_point.offsets
        context.telemetry.repairing(restored)
        await writer.begin_at(partition, restored.commit_point, repair=restored.needs_repair)
        bets = self._inputs["bets"]
        bets_end = (await context.cluster.ends([bets], committed=False))[bets]
        report = context.telemetry.new_report(self.number)
        halts = partition.resume(wall_time(), time.monotonic(), bets_end, report.add)
        await self._commit(writer, partition, halts, report, self.offsets)
        await self._catch_up_on_control(writer, partition)
        self.partition = partition
        context.telemetry.recovered(restored, time.monotonic() - self.began)
        return partition

    async def _catch_up_on_control(self, writer: Writer, partition: Partition) -> None:
        """An aborted void revealed its seed, so it must be replayed before any player's command."""
        cluster, tp = self._context.cluster, self._inputs["control"]
        end = (await cluster.ends([tp]))[tp]
        async for records in cluster.read(tp, self.offsets[tp], end):
            offsets = self.offsets | {tp: records[-1].offset + 1}
            await self._play(writer, partition, {tp: records}, offsets)

    async def _serve(self, reader: Reader, writer: Writer, partition: Partition) -> None:
        hanging = HangingWatch(self._context.monitor, self.number)
        while True:
            self.last_turn = time.monotonic()
            if partitions := hanging.due():
                await writer.write_markers(partitions, commit=True)
            fetched = await reader.poll(self._patience(partition))
            await self._play(writer, partition, fetched, reader.positions)

    async def _play(
        self, writer: Writer, partition: Partition, fetched: Fetched, ends: Offsets
    ) -> None:
        """Commit the records, which end at `ends`, in as many batches as they need."""
        waiting = {lane: deque(fetched.get(tp, ())) for lane, tp in self._inputs.items()}
        for records in fetched.values():
            records.clear()  # Each is freed as it is played, and not held through the commit.
        while True:
            report = self._context.telemetry.new_report(self.number)
            batch = partition.process(waiting, wall_time(), report.add)
            rest = {self._inputs[lane]: left[0].offset for lane, left in waiting.items() if left}
            await self._commit(writer, partition, batch, report, ends | rest)
            if not rest:
                return

    def _patience(self, partition: Partition) -> float:
        due = partition.timers.next_due()
        if due is None or self._context.monitor.steady_since(self.number) is None:
            return POLL_SECONDS
        return min(POLL_SECONDS, max(0.001, due - time.monotonic()))

    async def _commit(
        self,
        writer: Writer,
        partition: Partition,
        batch: Batch,
        report: BatchReport,
        offsets: Offsets,
    ) -> None:
        monitor, now = self._context.monitor, time.monotonic()
        if (steady_since := monitor.steady_since(self.number)) is not None:
            partition.add_expiries(batch, now, steady_since)
        # Offsets that only stepped over markers count too, or retention would pass them.
        if not batch and offsets == self.offsets and now < self._last_commit + KEEP_ALIVE_SECONDS:
            return

        def all_written() -> None:
            if batch.expiries and monitor.steady_since(self.number) != steady_since:
                raise OutageDuringExpiry
            if self._reader:  # Any sooner, and what came during this commit would miss the next.
                self._reader.fetch_ahead()

        async with self._committing:
            try:
                await writer.commit(partition, batch, offsets, all_written)
            except Exception:
                self._context.telemetry.aborted(self.number)
                raise
            self.offsets, self._last_commit = offsets, time.monotonic()
            partition.committed(batch, self._last_commit)
            self._context.telemetry.committed(batch, report)
