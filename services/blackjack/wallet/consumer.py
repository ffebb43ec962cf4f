"""The FastStream consumer: events and dead letters in, one SQLite transaction for each batch.

Left alone, FastStream logs a failed batch or a failed poll and reads on, past records that may
have moved money. Here any error that it logs stops the wallet, which resumes from its own position.
"""

import asyncio
import codecs
import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from typing import Any, NoReturn
from uuid import uuid4

from aiokafka import AIOKafkaConsumer, ConsumerRecord, structs
from aiokafka.errors import KafkaConnectionError, KafkaError
from faststream import AckPolicy
from faststream.kafka import KafkaBroker, TopicPartition
from faststream.message import StreamMessage
from faststream.security import BaseSecurity, SASLPlaintext, SASLScram256, SASLScram512

from blackjack_contracts import Connection, DeadLetter, ShowTable, parse_event, partition_of
from blackjack_contracts.client import Client, ClientError, TimedOut
from blackjack_contracts.money import Gap

from .ledger import Delivery, Wallet

BATCH_RECORDS_MAX = 1000  # Gateways wait for the file while a batch is applied.
SILENCE_MS_MAX = 3000  # aiokafka would wait 40 s on a hung broker or a dead connection.
CALL_SECONDS_MAX = 30  # For a call of several requests. Kafka takes 10 s to replace a broker.
ANSWER_SECONDS_MAX = 30  # For the server's answer, which must come before a rewind.
CLOSE_SECONDS_MAX = 2  # Nothing is lost if a connection is not closed in good order.
RETRY_SECONDS = 1  # Between attempts to reach Kafka again.
FETCH_BYTES = 1_048_576  # From each broker: little enough to arrive within that time.
POLL_MS = 25  # FastStream sleeps this long again after an empty poll, so keep it short.
END_MARK = b"END"  # The last line of a whole export, which the operator adds.

_LOGINS = {"PLAIN": SASLPlaintext, "SCRAM-SHA-256": SASLScram256, "SCRAM-SHA-512": SASLScram512}

_Offsets = dict[tuple[str, int], int]  # By topic and partition.

log = logging.getLogger(__name__)


class _ErrorCatcher:
    """FastStream's logger. Every error that FastStream swallows passes through here."""

    def __init__(self) -> None:
        self.error: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()

    def log(self, level: int, message: Any, /, *, exc_info: Any = None, **_: Any) -> None:
        if level >= logging.ERROR and not self.error.done():
            is_error = isinstance(exc_info, BaseException)
            self.error.set_result(exc_info if is_error else RuntimeError(message))


class _CatchUpTarget:
    """The end of the events topic at the wallet's start. Reaching it means having caught up."""

    def __init__(self, wallet: Wallet, rewind: int, ends: _Offsets) -> None:
        self._wallet, self._rewind, self._ends = wallet, rewind, ends

    async def check(self, consumer: AIOKafkaConsumer) -> None:
        """Ask the consumer, since the ledger's position stops before a transaction's marker."""
        for tp, end in self._ends.items():
            if await consumer.position(structs.TopicPartition(*tp)) < end:
                return
        if self._ends:
            self._ends = {}
            advice = " Now list what to book, with --differences."
            is_first = self._wallet.mark_caught_up(self._rewind)
            log.info("The wallet has caught up.%s", advice if is_first else "")


async def follow(wallet: Wallet, connection: Connection) -> NoReturn:
    """Keep the wallet up to date, until cancelled or until an error, which is raised."""
    rewind = wallet.last_rewind  # Before the position, in case another process rewinds meanwhile.
    starts = await _starting_offsets(wallet, connection)
    async with Client(connection) as client:  # It starts at the present end.
        ends = {(connection.topics.events, n): end for n, end in client.position.events.items()}
    if any(starts[tp] > end for tp, end in ends.items()):
        raise Gap("Kafka no longer has the offset that the wallet reads from.")
    target = _CatchUpTarget(wallet, rewind, ends)
    while True:
        await _follow_until_cut_off(wallet, connection, starts, target)
        log.warning("The wallet is cut off from Kafka, and will go on when a broker answers.")
        starts = {}
        while not starts:
            await asyncio.sleep(RETRY_SECONDS)
            with suppress(ClientError):  # Kafka is down, and the wallet waits for it.
                starts = await _starting_offsets(wallet, connection)


async def rewind_for(wallet: Wallet, connection: Connection) -> None:
    """Rewind only once the restore has finished. Before that, payouts would wrongly look lost.

    The server refuses topics that are half restored. So any answer from it, even a dead letter
    for a table that was lost, shows that the restore is over.
    """
    advice = "Finish the restore and start the server before you rewind."
    async with Client(connection) as client:  # It starts at the present end.
        if not any(client.position.events.values()):
            raise ValueError(f"The topic {connection.topics.events} has no events. {advice}")
        tables = wallet.position.seqs or [command.table for command in wallet.held()]
        question = ShowTable(id=uuid4().hex, table=min(tables, default="wallet-rewind"))
        if isinstance(await client.send(question, timeout=ANSWER_SECONDS_MAX), TimedOut):
            raise ValueError(
                f"The server did not answer in {ANSWER_SECONDS_MAX} seconds, "
                f"so the topics may be only half restored. {advice}"
            )
    wallet.rewind()


async def catch_up(wallet: Wallet, connection: Connection, export: Iterable[bytes]) -> None:
    """Apply the trimmed events from an archive's export, and go on where the topic now begins.

    The position moves only if the export reaches the first event that each trimmed partition
    still has, and has each table of those partitions that the wallet has read before. An export
    that is cut short must raise an error: see `whole_export`.
    """
    firsts = await _first_events_after_a_trim(wallet, connection)
    unmet = {sha256(record.value).hexdigest() for record in firsts}
    missing = await _tables_in({record.partition for record in firsts}, wallet, connection)
    lines = _stripped(export)
    while some := list(islice(lines, BATCH_RECORDS_MAX)):
        events = [(parse_event(line), sha256(line).hexdigest()) for line in some]
        wallet.catch_up(events, {})
        unmet.difference_update(digest for _, digest in events)
        missing.difference_update(event.table for event, _ in events)
    if unmet:
        raise ValueError(
            f"The export ends before the topic {connection.topics.events} begins. "
            "Export the whole archive again, and check that it is this topic's archive."
        )
    if lacking := missing.intersection(wallet.position.seqs):
        raise ValueError(
            f"The export lacks the table {min(lacking)!r}. Export the archive with no filter."
        )
    if missing:  # These may be newer than the archive, or may never have existed.
        log.warning(
            "Money is held at the table %r, which the export lacks. "
            "If the export was filtered, catch up again with a whole one.",
            min(missing),
        )
    wallet.catch_up([], {record.partition: record.offset for record in firsts})


async def _tables_in(partitions: set[int], wallet: Wallet, connection: Connection) -> set[str]:
    """The tables of these partitions that the wallet has read, or holds money at."""
    starts = await _starting_offsets(wallet, connection)
    count = sum(topic == connection.topics.events for topic, _ in starts)
    known = {*wallet.position.seqs, *(command.table for command in wallet.held())}
    return {table for table in known if partition_of(table, count) in partitions}


def whole_export(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the lines before END. Without that line, a failed export would look whole."""
    line = b""
    for line in _stripped(lines):
        if line != END_MARK:
            yield line
    if line != END_MARK:
        raise ValueError(
            "The export may be cut short, since its last line is not END. Run: (blackjack audit "
            "export ARCHIVE && echo END) | python -m blackjack.wallet FILE --catch-up -"
        )


def _stripped(lines: Iterable[bytes]) -> Iterator[bytes]:
    return filter(None, (line.removeprefix(codecs.BOM_UTF8).strip() for line in lines))


async def _first_events_after_a_trim(
    wallet: Wallet, connection: Connection
) -> list[ConsumerRecord]:
    """The oldest event of each partition that was trimmed past the wallet's position."""
    starts, topic = await _starting_offsets(wallet, connection), connection.topics.events
    partitions = [structs.TopicPartition(*tp) for tp in starts if tp[0] == topic]
    consumer = AIOKafkaConsumer(
        **connection.options(),
        request_timeout_ms=SILENCE_MS_MAX,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
    )
    try:
        async with asyncio.timeout(CALL_SECONDS_MAX):
            await consumer.start()
            beginnings = await consumer.beginning_offsets(partitions)
            trimmed = [tp for tp in partitions if beginnings[tp] > starts[tp]]
            consumer.assign(trimmed)
            return [await consumer.getone(tp) for tp in trimmed]
    except TimeoutError:
        raise ClientError(f"Kafka did not give the first events of {topic} in time.") from None
    finally:
        await _close(consumer.stop())


async def _follow_until_cut_off(
    wallet: Wallet, connection: Connection, starts: _Offsets, target: _CatchUpTarget
) -> None:
    catcher = _ErrorCatcher()
    broker = KafkaBroker(
        connection.bootstrap.split(","),
        security=_security(connection),
        request_timeout_ms=SILENCE_MS_MAX,
        consumer_only=True,
        allow_auto_create_topics=False,
        apply_types=False,
        logger=catcher,
    )
    subscriber = broker.subscriber(
        # No group, and no offset in Kafka: the position is the ledger's.
        partitions=[TopicPartition(*tp) for tp in starts],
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
        if not catcher.error.done():
            wallet.apply(_deliveries(records, connection.topics.events))

    async def check_target() -> None:
        try:
            if not catcher.error.done():
                await target.check(consumer)
        except Exception as error:  # FastStream would start its polling again.
            catcher.log(logging.ERROR, "", exc_info=error)

    try:
        try:
            async with asyncio.timeout(CALL_SECONDS_MAX):
                await broker.start()
        except (KafkaConnectionError, TimeoutError):
            return
        consumer: AIOKafkaConsumer = subscriber.consumer
        for tp in consumer.assignment():  # Its first poll comes only when we next wait.
            consumer.seek(tp, starts[tp])
        _before_each_poll(consumer, check_target)
        while not catcher.error.done() and await _is_reading(consumer):
            await asyncio.wait([catcher.error], timeout=SILENCE_MS_MAX / 1000)
        if catcher.error.done():
            raise catcher.error.result()
    finally:
        await _close(broker.stop())


def _before_each_poll(consumer: AIOKafkaConsumer, hook: Callable[[], Awaitable[None]]) -> None:
    """Run `hook` when all before the consumer's position is applied. FastStream has no way."""
    poll = consumer.getmany

    async def hook_and_poll(**options: Any) -> Any:
        await hook()
        return await poll(**options)

    consumer.getmany = hook_and_poll


async def _is_reading(consumer: AIOKafkaConsumer) -> bool:
    """Check the consumer: aiokafka forgets the bootstrap addresses, and its fetcher can die."""
    try:
        async with asyncio.timeout(CALL_SECONDS_MAX):
            await consumer.topics()
    except (KafkaError, TimeoutError):
        return False
    return not consumer._fetcher.error_future.done()  # There is no public way to ask.


async def _close(closing: Awaitable[None]) -> None:
    """Close in a separate task, since closing may hang, or raise a dead fetcher's error."""
    task = asyncio.ensure_future(closing)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([task], timeout=CLOSE_SECONDS_MAX)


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
            log.warning(
                "The dead letter at offset %d is unreadable, and was skipped.", record.offset
            )
        else:
            yield Delivery(letter, record.partition, record.offset)


def _security(connection: Connection) -> BaseSecurity:
    context = connection.tls.context() if connection.tls else None
    if sasl := connection.sasl:
        login: BaseSecurity = _LOGINS[sasl.mechanism](sasl.username, sasl.password, context)
        return login
    return BaseSecurity(context)
