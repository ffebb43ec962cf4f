"""The FastStream consumer: events and dead letters in, one SQLite transaction for each batch.

Left alone, FastStream logs a failed batch or a failed poll and reads on, past records that may
have moved money. Here any error that it logs stops the wallet, which resumes from its own position.
"""

import asyncio
import codecs
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from typing import Any, NoReturn

from aiokafka import AIOKafkaConsumer, ConsumerRecord, structs
from aiokafka.errors import KafkaError
from faststream import AckPolicy
from faststream.kafka import KafkaBroker, TopicPartition
from faststream.message import StreamMessage
from faststream.security import BaseSecurity, SASLPlaintext, SASLScram256, SASLScram512

from blackjack_contracts import Connection, DeadLetter, parse_event
from blackjack_contracts.client import Client, ClientError

from .ledger import Delivery, Wallet

BATCH_RECORDS_MAX = 1000  # Gateways wait for the file while a batch is applied.
SILENCE_MS_MAX = 3000  # aiokafka would wait 40 s on a hung broker or a dead connection.
FETCH_BYTES = 1_048_576  # From each broker: little enough to arrive within that time.
POLL_MS = 25  # FastStream sleeps this long again after an empty poll, so keep it short.

_LOGINS = {"PLAIN": SASLPlaintext, "SCRAM-SHA-256": SASLScram256, "SCRAM-SHA-512": SASLScram512}

_Offsets = dict[tuple[str, int], int]  # By topic and partition.

log = logging.getLogger(__name__)


class _Tripwire:
    """FastStream's logger, which is the one place where all its swallowed errors show."""

    def __init__(self) -> None:
        self.error: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()

    def log(self, level: int, message: Any, /, *, exc_info: Any = None, **_: Any) -> None:
        if level >= logging.ERROR and not self.error.done():
            is_error = isinstance(exc_info, BaseException)
            self.error.set_result(exc_info if is_error else RuntimeError(message))


async def follow(wallet: Wallet, connection: Connection) -> NoReturn:
    """Keep the wallet up to date, until cancelled or until an error, which is raised."""
    starts = await _starting_offsets(wallet, connection)
    while True:
        await _follow_until_cut_off(wallet, connection, starts)
        starts = {}
        while not starts:
            with suppress(ClientError):  # Kafka is down, and the wallet waits for it.
                starts = await _starting_offsets(wallet, connection)
            await asyncio.sleep(0 if starts else SILENCE_MS_MAX / 1000)


async def catch_up(wallet: Wallet, connection: Connection, export: Iterable[bytes]) -> None:
    """Apply the trimmed events from an archive's export, and go on where the topic now begins."""
    lines = filter(None, (line.removeprefix(codecs.BOM_UTF8).strip() for line in export))
    while some := list(islice(lines, BATCH_RECORDS_MAX)):
        wallet.catch_up([(parse_event(line), sha256(line).hexdigest()) for line in some], {})
    topic = connection.topics.events
    starts = await _starting_offsets(wallet, connection)
    async with AIOKafkaConsumer(**connection.options()) as consumer:
        places = [structs.TopicPartition(*place) for place in starts if place[0] == topic]
        firsts = await consumer.beginning_offsets(places)
    wallet.catch_up([], {p.partition: max(first, starts[p]) for p, first in firsts.items()})


async def _follow_until_cut_off(wallet: Wallet, connection: Connection, starts: _Offsets) -> None:
    tripwire = _Tripwire()
    broker = KafkaBroker(
        connection.bootstrap.split(","),
        security=_security(connection),
        request_timeout_ms=SILENCE_MS_MAX,
        consumer_only=True,
        allow_auto_create_topics=False,
        apply_types=False,
        logger=tripwire,
    )
    subscriber = broker.subscriber(
        # No group, and no offset in Kafka: the position is the ledger's.
        partitions=[TopicPartition(*place) for place in starts],
        ack_policy=AckPolicy.MANUAL,
        auto_offset_reset="none",
        isolation_level="read_committed",
        fetch_max_bytes=FETCH_BYTES,
        batch=True,
        batch_timeout_ms=POLL_MS,
        max_records=BATCH_RECORDS_MAX,
        parser=_keep_raw,
        decoder=_raw_records,
    )

    @subscriber
    async def apply(records: Sequence[ConsumerRecord]) -> None:
        if not tripwire.error.done():
            wallet.apply(_deliveries(records, connection.topics.events))

    try:
        await broker.start()
        consumer: AIOKafkaConsumer = subscriber.consumer
        for place in consumer.assignment():  # Its first poll comes only when we next wait.
            consumer.seek(place, starts[place])
        while not tripwire.error.done() and await _is_reading(consumer):
            await asyncio.wait([tripwire.error], timeout=SILENCE_MS_MAX / 1000)
        if tripwire.error.done():
            raise tripwire.error.result()
    finally:
        with suppress(ExceptionGroup):  # Only now does it tell of a dead fetcher.
            await broker.stop()


async def _is_reading(consumer: AIOKafkaConsumer) -> bool:
    """aiokafka forgets the bootstrap addresses, and its fetcher can die without a word."""
    try:
        await consumer.topics()
    except KafkaError:
        return False
    return not consumer._fetcher.error_future.done()  # There is no public way to ask.


async def _starting_offsets(wallet: Wallet, connection: Connection) -> _Offsets:
    # The client checks that the topics exist without creating them, and fills in every partition.
    async with Client(connection, start=wallet.position) as client:
        start, topics = client.position, connection.topics
    by_topic = {topics.events: start.events, topics.dead_letters: start.dead_letters}
    return {
        (topic, partition): offset
        for topic, offsets in by_topic.items()
        for partition, offset in offsets.items()
    }


async def _keep_raw(records: Sequence[ConsumerRecord]) -> StreamMessage[Any]:
    """FastStream's own parser would fail a whole batch for one binary header."""
    return StreamMessage(raw_message=records, body=b"")


async def _raw_records(batch: StreamMessage[Any]) -> Any:
    return batch.raw_message


def _deliveries(records: Sequence[ConsumerRecord], events_topic: str) -> Iterator[Delivery]:
    for record in records:
        if record.topic == events_topic:
            digest = sha256(record.value).hexdigest()
            yield Delivery(parse_event(record.value), record.partition, record.offset, digest)
            continue
        try:
            letter = DeadLetter.model_validate_json(record.value)
        except ValueError:  # Nothing is lost: a command that is sent again gets another letter.
            log.warning("Unreadable dead letter at offset %d.", record.offset)
        else:
            yield Delivery(letter, record.partition, record.offset)


def _security(connection: Connection) -> BaseSecurity:
    context = connection.tls.context() if connection.tls else None
    if sasl := connection.sasl:
        login: BaseSecurity = _LOGINS[sasl.mechanism](sasl.username, sasl.password, context)
        return login
    return BaseSecurity(context)
