"""The transport over Kafka: one producer, and one reader that belongs to no group."""

import asyncio
from collections import defaultdict
from contextlib import AsyncExitStack

from aiokafka import TopicPartition, errors

from blackjack_contracts._kafka.batches import Undecodable
from blackjack_contracts._kafka.clients import producer_on
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts._kafka.diagnostics import diagnose
from blackjack_contracts.client.answers import ClientError
from blackjack_contracts.client.table import log
from blackjack_contracts.client.transport import Position, Received
from blackjack_contracts.commands import Command
from blackjack_contracts.connection import Connection, is_bootstrap
from blackjack_contracts.money import Gap
from blackjack_contracts.topics import lane_of, partition_of, trace_headers


class KafkaTransport:
    def __init__(self, connection: Connection, *, reads_events: bool = True) -> None:
        """A sender that follows the events by itself needs only the dead letters."""
        self._connection, self._reads_events = connection, reads_events
        self._topics = connection.topics
        self._clients = AsyncExitStack()
        self._seeking: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def open(self, start: Position | None, reads_all: bool) -> Position:
        bootstrap = self._connection.bootstrap
        if not (isinstance(bootstrap, str) and is_bootstrap(bootstrap)):
            raise ClientError(
                f"{bootstrap!r} is not HOST:PORT, or several of those separated by commas."
            )
        enter = self._clients.enter_async_context
        try:
            self._cluster = await enter(Cluster(self._connection))
            # Not idempotent, which would take one more ACL: a command's id makes copies harmless.
            self._producer = await enter(producer_on(self._cluster, acks="all"))
            return await self._seek(start, reads_all)
        except (errors.KafkaConnectionError, TimeoutError) as error:
            diagnosis = await diagnose(self._connection)
            silence = f"Kafka at {bootstrap} did not answer in time."
            raise ClientError(diagnosis.detail if diagnosis else silence) from error
        except errors.KafkaError as error:
            raise self._refusal(error) from error

    async def send(self, command: Command, traceparent: str | None) -> None:
        topic = self._topics.of(lane_of(command))
        try:
            if not self._cluster.metadata.partitions_for_topic(topic):
                await self._partitions_of(topic)
            await self._read_answers_of(command.table)
            key, headers = command.table.encode(), trace_headers(traceparent)
            await self._producer.send_and_wait(topic, command.to_json(), key, headers=headers)
        except (errors.KafkaError, TimeoutError) as error:
            if isinstance(error, errors.KafkaError) and not _is_retriable(error):
                raise self._refusal(error) from error
            log.warning(
                "Command %r could not be sent, and will be tried again: %s", command.id, error
            )

    async def receive(self) -> list[Received]:
        try:
            fetched = await self._reader.poll(1)
        except errors.OffsetOutOfRangeError as error:
            raise Gap(
                f"Kafka no longer holds the position to read from: {error}. "
                "The topic was trimmed past it, or restored, which changes every offset."
            ) from error
        except errors.KafkaError as error:
            raise self._refusal(error) from error
        return [
            Received(
                tp.topic == self._topics.events,
                tp.partition,
                each.offset,
                b"" if isinstance(each, Undecodable) else each.value or b"",
            )
            for tp, records in fetched.items()
            for each in records
        ]

    async def close(self) -> None:
        await self._clients.aclose()

    async def _seek(self, start: Position | None, reads_all: bool) -> Position:
        events = await self._partitions_of(self._topics.events)
        letters = await self._partitions_of(self._topics.dead_letters)
        offsets = await self._cluster.ends(events + letters)
        if start is not None:
            if max(start.events, default=0) >= len(events):
                raise Gap(
                    f"The stored position is not for {self._topics.events}, which has fewer "
                    "partitions. Check the topic prefix, and whether the topics were "
                    "restored."
                )
            offsets |= {tp: start.events.get(tp.partition, 0) for tp in events}
            # Dead letters expire, and no money rests on an old one.
            for tp, oldest in (await self._cluster.starts(letters)).items():
                offsets[tp] = max(oldest, start.dead_letters.get(tp.partition, 0))
        wanted = offsets if self._reads_events else {tp: offsets[tp] for tp in letters}
        reading = self._cluster.reader(wanted if reads_all else {})
        self._reader = await self._clients.enter_async_context(reading)
        self._partition_count, self._reads_all = len(events), reads_all
        return Position(
            events={tp.partition: offsets[tp] for tp in events},
            dead_letters={tp.partition: offsets[tp] for tp in letters},
            seqs=start.seqs if start else {},
        )

    async def _read_answers_of(self, table: str) -> None:
        """Read the table's partition from its present end. Find that end before sending."""
        if self._reads_all:
            return
        number = partition_of(table, self._partition_count)
        partitions = [
            TopicPartition(t, number) for t in (self._topics.events, self._topics.dead_letters)
        ]
        if partitions[0] not in self._reader.positions:
            async with self._seeking[number]:  # A thousand tables may be asked for at once.
                if partitions[0] not in self._reader.positions:
                    self._reader.add(await self._cluster.ends(partitions))

    async def _partitions_of(self, topic: str) -> list[TopicPartition]:
        if not (partitions := (await self._cluster.partitions(topic))[topic]):
            raise ClientError(
                f"The topic {topic} is missing, or hidden from this user. Check the topic prefix "
                "and the ACLs, or run: blackjack topics create --partitions N"
            )
        return partitions

    def _refusal(self, error: errors.KafkaError) -> ClientError:
        if isinstance(error, errors.TopicAuthorizationFailedError):
            return ClientError(f"Kafka denied access ({error}). Check this user's ACLs.")
        return ClientError(f"Kafka at {self._connection.bootstrap} failed: {error}.")


def _is_retriable(error: errors.KafkaError) -> bool:
    return bool(error.retriable) or isinstance(error, errors.KafkaTimeoutError)
