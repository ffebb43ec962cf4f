"""The FastStream subscriber: committed events in batches, from given offsets, with no group.

Left alone, FastStream logs a failed batch or poll and reads on. Here either ends the subscription.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord
from aiokafka.errors import KafkaConnectionError
from faststream import AckPolicy
from faststream.kafka import KafkaBroker, TopicPartition
from faststream.message import StreamMessage
from faststream.security import BaseSecurity, SASLPlaintext, SASLScram256, SASLScram512

from blackjack_contracts._kafka.cluster import CALL_SECONDS_MAX, Offsets
from blackjack_contracts.connection import Connection

BATCH_RECORDS_MAX = 5000  # About a tenth of a second's work.
SILENCE_MS_MAX = 5000  # aiokafka would wait 40 s on a hung broker.
FETCH_BYTES = 4_194_304  # From each broker: little enough to arrive within that time.
FETCH_WAIT_MS = 500  # For a fetch that finds nothing. It is answered as soon as an event comes.
POLL_MS = 1000  # For a poll that finds nothing. It too ends as soon as an event comes.
PAUSE_MS = 10  # FastStream sleeps this long after an empty poll.
GATHERED_BYTES = 262_144  # A fetch that waits for more events ends early at this size: about 700.

_LOGINS = {"PLAIN": SASLPlaintext, "SCRAM-SHA-256": SASLScram256, "SCRAM-SHA-512": SASLScram512}

Handler = Callable[[Sequence[ConsumerRecord]], Awaitable[None]]


class Subscription:
    """A running subscription. It is also FastStream's logger, where swallowed errors show."""

    def __init__(self) -> None:
        self.consumer: AIOKafkaConsumer = None
        self._failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()

    @property
    def has_failed(self) -> bool:
        return self._failure.done()

    def fail(self, error: BaseException) -> None:
        if not self.has_failed:
            self._failure.set_result(error)

    def log(self, level: int, message: Any, /, *, exc_info: Any = None, **_: Any) -> None:
        if level >= logging.ERROR:
            self.fail(exc_info if isinstance(exc_info, BaseException) else RuntimeError(message))

    async def watch(self, seconds: float) -> None:
        """Wait up to `seconds`, and raise any error that ends the subscription."""
        await asyncio.wait([self._failure], timeout=seconds)
        if self.has_failed:
            raise self._failure.result()
        if self.consumer and self.consumer._fetcher.error_future.done():  # It has no public way.
            raise KafkaConnectionError("the fetcher has ended")

    async def positions(self) -> Offsets:
        partitions = self.consumer.assignment() if self.consumer else ()
        async with asyncio.timeout(CALL_SECONDS_MAX):
            return {partition: await self.consumer.position(partition) for partition in partitions}


@asynccontextmanager
async def subscribed(
    connection: Connection, starts: Offsets, handle: Handler, gather_ms: int
) -> AsyncIterator[Subscription]:
    """With `gather_ms`, a broker waits up to that long for enough events to fill a fetch."""
    subscription = Subscription()
    if not starts:  # Other processes have every partition.
        yield subscription
        return
    broker = KafkaBroker(
        connection.bootstrap.split(","),
        security=_security_of(connection),
        request_timeout_ms=SILENCE_MS_MAX,
        allow_auto_create_topics=False,
        consumer_only=True,
        logger=subscription,
        apply_types=False,
    )
    subscriber = broker.subscriber(
        partitions=[TopicPartition(*partition) for partition in starts],
        isolation_level="read_committed",
        auto_offset_reset="none",
        ack_policy=AckPolicy.MANUAL,
        batch=True,
        max_records=BATCH_RECORDS_MAX,
        batch_timeout_ms=PAUSE_MS,
        fetch_min_bytes=GATHERED_BYTES if gather_ms else 1,
        fetch_max_wait_ms=gather_ms or FETCH_WAIT_MS,
        fetch_max_bytes=FETCH_BYTES,
        max_partition_fetch_bytes=FETCH_BYTES,  # A batch of fewer tables costs less to store.
        parser=_unparsed,
        decoder=_records_of,
    )

    @subscriber
    async def on_batch(records: Sequence[ConsumerRecord]) -> None:
        if not subscription.has_failed:
            await handle(records)

    try:
        async with asyncio.timeout(CALL_SECONDS_MAX):
            await broker.start()
        consumer: AIOKafkaConsumer = subscriber.consumer
        subscription.consumer = consumer
        for partition in consumer.assignment():  # Its first poll comes only when we next wait.
            consumer.seek(partition, starts[partition])
        _poll_patiently(consumer)
        yield subscription
    finally:
        subscription.fail(asyncio.CancelledError())
        with suppress(ExceptionGroup, TimeoutError):  # A dead fetcher's error, or a hung broker.
            async with asyncio.timeout(CALL_SECONDS_MAX):
                await broker.stop()


def _poll_patiently(consumer: AIOKafkaConsumer) -> None:
    """FastStream has one setting for a poll and for the sleep after it, and we want them apart."""
    poll = consumer.getmany
    consumer.getmany = lambda timeout_ms, max_records: poll(
        timeout_ms=POLL_MS, max_records=max_records
    )


async def _unparsed(records: Sequence[ConsumerRecord]) -> StreamMessage[Any]:
    """FastStream's own parser would fail a whole batch for one binary header."""
    return StreamMessage(raw_message=records, body=b"")


async def _records_of(batch: StreamMessage[Any]) -> Any:
    return batch.raw_message


def _security_of(connection: Connection) -> BaseSecurity:
    tls, sasl = connection.tls.context() if connection.tls else None, connection.sasl
    return _LOGINS[sasl.mechanism](sasl.username, sasl.password, tls) if sasl else BaseSecurity(tls)
