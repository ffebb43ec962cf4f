"""Which partitions this process serves.

The consumer group only deals the partitions out; its consumer reads nothing. Each partition has a
worker with clients of its own, so one that stays through a rebalance plays on, and one that fails
disturbs no other. Safety never rests on the group: the writers' fencing gives it.
"""

import asyncio
from contextlib import AbstractAsyncContextManager, suppress

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.range import RangePartitionAssignor
from aiokafka.errors import KafkaError

from blackjack.errors import CannotRun
from blackjack.service.clients import consumer_client
from blackjack.service.kafka_errors import raise_if_forbidden
from blackjack.service.topics import check_topics
from blackjack.service.worker import Surroundings, Worker
from blackjack.service.writer import group_of

log = structlog.get_logger()

SESSION_TIMEOUT_MS = 10_000
HEARTBEAT_MS = 500  # How soon the others learn that a member has come or gone.
METADATA_AGE_MS = 10_000  # How soon a changed partition count is noticed.
RETRY_SECONDS = 0.5


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    """Takes note and no more: no heartbeat runs in here, and errors are swallowed."""

    def __init__(self, consumer: AIOKafkaConsumer, news: asyncio.Event) -> None:
        self.assigned: set[int] | None = None  # Unknown while the group rebalances.
        self._consumer = consumer
        self._news = news

    def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        self.assigned = None

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        self.assigned = {place.partition for place in assigned}
        self._news.set()


class Owner:
    def __init__(self, surroundings: Surroundings, session_timeout_ms: int) -> None:
        self.surroundings = surroundings
        self.workers: dict[int, Worker] = {}
        self._session_timeout_ms = session_timeout_ms
        self._assigned: set[int] | None = None  # The last assignment that was acted on.
        self._news = asyncio.Event()

    @property
    def is_ready(self) -> bool:
        """Whether it has a broker, and has restored all that the group gave it."""
        return (
            self.surroundings.pulse.steady_since is not None
            and self._assigned == self.workers.keys()
            and all(worker.partition and not worker.task.done() for worker in self.workers.values())
        )

    async def run(self) -> None:
        """Serve until cancelled, or until something needs an operator."""
        around = self.surroundings
        tasks = [
            asyncio.create_task(around.pulse.run(around.connection, self._places)),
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
        """After any failure, join anew. Healthy workers play on meanwhile.

        To simply start a failed worker again could fence the partition's true owner. And the
        member is a new one, since aiokafka's does not recover from all of its own errors.
        """
        while True:
            try:
                async with self._new_member() as member:
                    await self._follow_the_group(member)
            except (KafkaError, TimeoutError) as error:
                raise_if_forbidden(error)
                log.warning("kafka_unavailable", error=repr(error))
            await asyncio.sleep(RETRY_SECONDS)

    def _new_member(self) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
        connection = self.surroundings.connection
        return consumer_client(
            connection,
            group_id=group_of(connection),
            auto_offset_reset="latest",  # It needs a position, but never reads or commits.
            partition_assignment_strategy=[RangePartitionAssignor],
            session_timeout_ms=self._session_timeout_ms,
            heartbeat_interval_ms=HEARTBEAT_MS,
            metadata_max_age_ms=METADATA_AGE_MS,
            retry_backoff_ms=100,
        )

    async def _follow_the_group(self, member: AIOKafkaConsumer) -> None:
        """Returns when a worker has failed."""
        listener = _Listener(member, self._news)
        # All three, since a group keeps its offsets only for the topics that it subscribes to.
        member.subscribe(self.surroundings.layout.topics.commands, listener=listener)
        self._drop_failed_workers()
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self._news.wait()
            self._news.clear()
            if self._drop_failed_workers():
                return
            if listener.assigned is not None:
                await self._match(listener)
            with suppress(TimeoutError):  # It waits while the group rebalances.
                async with asyncio.timeout(0.1):
                    await member.getmany()  # Shows that we are alive, and raises its errors.

    def _drop_failed_workers(self) -> bool:
        failed = [worker for worker in self.workers.values() if worker.task.done()]
        for worker in failed:
            del self.workers[worker.number]
            task = worker.task
            error = asyncio.CancelledError() if task.cancelled() else task.exception()
            if isinstance(error, CannotRun):
                raise error
            raise_if_forbidden(error)
            self.surroundings.logbook.failed(worker.number, error or RuntimeError())
        return bool(failed)

    async def _match(self, listener: _Listener) -> None:
        assigned = listener.assigned or set()
        await self._release(self.workers.keys() - assigned)
        if gained := assigned - self.workers.keys():
            around = self.surroundings
            if await check_topics(around.connection) != around.layout.partitions:
                raise CannotRun("The topics' partition count has changed. Start the service again.")
            if listener.assigned is not assigned:
                return  # The group has moved on meanwhile.
            for number in sorted(gained):
                around.logbook.assigned(number)
                self.workers[number] = worker = Worker(number, around)
                worker.task.add_done_callback(lambda _: self._news.set())
        self._assigned = assigned

    async def _release(self, numbers: set[int]) -> None:
        await asyncio.gather(*[self.workers[number].stop() for number in numbers])
        for number in sorted(numbers & self.workers.keys()):
            del self.workers[number]
            self.surroundings.logbook.released(number)

    def _places(self) -> list[TopicPartition]:
        topics = self.surroundings.layout.topics.commands
        return [TopicPartition(topic, number) for topic in topics for number in self.workers or [0]]
