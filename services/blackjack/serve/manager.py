"""Which partitions this process serves.

The consumer group only assigns the partitions, and its consumer reads nothing. Each partition has a
worker with its own connections, so it plays on through a rebalance, and its failure disturbs no
other. Safety rests on the writers' fencing, and never on the group.
"""

import asyncio
import time
from contextlib import AbstractAsyncContextManager, suppress

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.range import RangePartitionAssignor
from aiokafka.errors import KafkaError

from blackjack.common.errors import CannotRun
from blackjack.common.kafka_errors import raise_if_forbidden
from blackjack.common.logs import CHATTER_LINES_MAX, Kind
from blackjack.serve.topics import check_topic_settings
from blackjack.serve.worker import Worker, WorkerContext
from blackjack.serve.writer import group_of
from blackjack_contracts._kafka.clients import is_current, member_on

log = structlog.get_logger()

SESSION_TIMEOUT_MS = 10_000
HEARTBEAT_MS = 500  # How soon the others learn that a member has come or gone.
RETRY_SECONDS = 0.5
RESTART_SECONDS = 1.0  # The least time from one start of a partition's worker to the next.

_REPETITIVE = Kind(CHATTER_LINES_MAX)


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    """This only notes the assignment.

    aiokafka sends no heartbeat meanwhile, and swallows errors.
    """

    def __init__(self, consumer: AIOKafkaConsumer, changed: asyncio.Event) -> None:
        self.assigned: set[int] | None = None  # Unknown while the group rebalances.
        self._consumer = consumer
        self._changed = changed

    def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        self.assigned = None

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        self.assigned = {tp.partition for tp in assigned}
        self._changed.set()


class PartitionManager:
    def __init__(self, context: WorkerContext, session_timeout_ms: int) -> None:
        self.context = context
        self.workers: dict[int, Worker] = {}
        self._session_timeout_ms = session_timeout_ms
        self.assigned: set[int] | None = None  # The last assignment that was acted on.
        self._not_before: dict[int, float] = {}
        self._changed = asyncio.Event()

    @property
    def restoring(self) -> list[int]:
        """The partitions that the group gave this process, and that it does not serve yet."""
        workers = self.workers.values()
        serving = {each.number for each in workers if each.partition and not each.task.done()}
        return sorted((self.assigned or set()) - serving)

    async def run(self) -> None:
        """Serve until cancelled, or until something needs an operator."""
        tasks = [
            asyncio.create_task(self.context.monitor.run(lambda: self.assigned or [0])),
            asyncio.create_task(self._stay_in_the_group()),
        ]
        try:
            (ended, *_), _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            ended.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(self._release(set(self.workers)), *tasks, return_exceptions=True)

    async def _stay_in_the_group(self) -> None:
        """Join anew if the member fails, since aiokafka's does not recover from all its errors."""
        while True:
            try:
                async with self._new_member() as member:
                    await self._follow_the_group(member)
            except (KafkaError, TimeoutError) as error:
                raise_if_forbidden(error)
                log.warning("kafka_unavailable", error=repr(error), rate_limit=_REPETITIVE)
            await asyncio.sleep(RETRY_SECONDS)

    def _new_member(self) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
        cluster = self.context.cluster
        return member_on(
            cluster,
            group_id=group_of(cluster.connection),
            auto_offset_reset="latest",  # It needs a position, but never reads or commits.
            partition_assignment_strategy=[RangePartitionAssignor],
            session_timeout_ms=self._session_timeout_ms,
            heartbeat_interval_ms=HEARTBEAT_MS,
        )

    async def _follow_the_group(self, member: AIOKafkaConsumer) -> None:
        listener = _Listener(member, self._changed)
        # All three, since a group keeps its offsets only for the topics that it subscribes to.
        member.subscribe(self.context.config.topics.commands, listener=listener)
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(RETRY_SECONDS):
                    await self._changed.wait()
            self._changed.clear()
            self._drop_failed_workers()
            if (assigned := listener.assigned) is not None:
                self.assigned = assigned
                await self._release(self.workers.keys() - assigned)
                await self._start_workers(member, listener)
            with suppress(TimeoutError):  # It waits while the group rebalances.
                async with asyncio.timeout(0.1):
                    await member.getmany()  # Shows that we are alive, and raises its errors.

    def _drop_failed_workers(self) -> None:
        for worker in [worker for worker in self.workers.values() if worker.task.done()]:
            del self.workers[worker.number]
            self._not_before[worker.number] = worker.began + RESTART_SECONDS
            task = worker.task
            error = asyncio.CancelledError() if task.cancelled() else task.exception()
            if isinstance(error, CannotRun):
                raise error
            raise_if_forbidden(error)
            self.context.telemetry.failed(worker.number, error or RuntimeError())

    async def _start_workers(self, member: AIOKafkaConsumer, listener: _Listener) -> None:
        """A new worker fences the last, so the group must first confirm our assignment."""
        context, assigned, now = self.context, listener.assigned, time.monotonic()
        idle = (assigned or set()) - self.workers.keys()
        if not (numbers := [n for n in sorted(idle) if self._not_before.get(n, 0) <= now]):
            return
        try:
            if await check_topic_settings(context.cluster) != context.config.partitions:
                raise CannotRun("The topics' partition count has changed. Start the server again.")
            if not await is_current(member) or listener.assigned is not assigned:
                return
        except (KafkaError, TimeoutError) as error:
            raise_if_forbidden(error)
            log.warning("kafka_unavailable", error=repr(error), rate_limit=_REPETITIVE)
            return
        for number in numbers:
            context.telemetry.assigned(number)
            self.workers[number] = worker = Worker(number, context)
            worker.task.add_done_callback(lambda _: self._changed.set())

    async def _release(self, numbers: set[int]) -> None:
        await asyncio.gather(*[self.workers[number].stop() for number in numbers])
        for number in sorted(numbers & self.workers.keys()):
            del self.workers[number]
            self.context.telemetry.released(number)
