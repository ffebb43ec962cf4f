"""The transport over Kafka: one producer, and one consumer that belongs to no group.

aiokafka may create a topic by asking for it by name, so both only ever ask for all topics. The
broker answers with those that this user may see.
"""

import asyncio
import logging

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition, errors
from aiokafka.conn import collect_hosts

from blackjack_contracts.client.answers import ClientError
from blackjack_contracts.client.transport import Position, Record
from blackjack_contracts.closing import close_quietly
from blackjack_contracts.commands import Command
from blackjack_contracts.connection import Connection
from blackjack_contracts.money import Gap
from blackjack_contracts.obstacles import find_obstacle
from blackjack_contracts.topics import lane_of

CONNECT_SECONDS_MAX = 20.0  # aiokafka retries most calls for ever.

log = logging.getLogger("blackjack_contracts.client")


def check_address(bootstrap: str) -> None:
    """Some event loops would wrap a port that is too high round to another."""
    try:
        is_sound = all(0 < port < 2**16 for _, port, _ in collect_hosts(bootstrap))
    except ValueError:
        is_sound = False
    if not is_sound:
        raise ClientError(f"{bootstrap!r} is not of the form HOST:PORT.")


class KafkaTransport:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._topics = connection.topics

    async def open(self, start: Position | None) -> Position:
        check_address(self._connection.bootstrap)
        # Not idempotent, which would take one more ACL: a command's id makes its copies harmless.
        self._producer = AIOKafkaProducer(**self._connection.options(), acks="all")
        self._consumer = AIOKafkaConsumer(
            **self._connection.options(),
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="none",
            retry_backoff_ms=20,
        )
        try:
            async with asyncio.timeout(CONNECT_SECONDS_MAX):
                await self._producer.start()
                await self._consumer.start()
                await self._producer.client.force_metadata_update()
                await self._consumer._client.force_metadata_update()  # There is no public way.
                return await self._seek(start)
        except (errors.KafkaConnectionError, TimeoutError) as error:
            obstacle = await find_obstacle(self._connection)
            silence = f"Kafka at {self._connection.bootstrap} did not answer in time."
            raise ClientError(obstacle.detail if obstacle else silence) from error
        except errors.KafkaError as error:
            raise self._refusal(error) from error

    async def send(self, command: Command) -> None:
        topic = self._topics.of(lane_of(command))
        if not self._producer.client.cluster.partitions_for_topic(topic):
            await self._producer.client.force_metadata_update()
            self._places(topic)
        try:
            await self._producer.send_and_wait(topic, command.to_json(), command.table.encode())
        except errors.KafkaError as error:
            if not (error.retriable or isinstance(error, errors.KafkaTimeoutError)):
                raise self._refusal(error) from error
            log.warning("Command %r was not sent, and will be again: %s", command.id, error)

    async def receive(self) -> list[Record]:
        try:
            fetched = await self._consumer.getmany(timeout_ms=1000)
        except errors.OffsetOutOfRangeError as error:
            raise Gap(f"Kafka no longer holds the position to read from: {error}.") from error
        except errors.KafkaError as error:
            raise self._refusal(error) from error
        return [
            Record(place.topic == self._topics.events, place.partition, each.offset, each.value)
            for place, records in fetched.items()
            for each in records
        ]

    async def close(self) -> None:
        if hasattr(self, "_consumer"):
            await asyncio.gather(close_quietly(self._consumer.stop()), self._stop_producer())

    async def _seek(self, start: Position | None) -> Position:
        events, letters = self._places(self._topics.events), self._places(self._topics.dead_letters)
        offsets = await self._consumer.end_offsets(events + letters)
        if start is not None:
            if max(start.events, default=0) >= len(events):
                raise Gap(f"The position is not one of {self._topics.events}: partitions differ.")
            offsets |= {place: start.events.get(place.partition, 0) for place in events}
            # Dead letters expire, and no money rests on an old one.
            for place, oldest in (await self._consumer.beginning_offsets(letters)).items():
                offsets[place] = max(oldest, start.dead_letters.get(place.partition, 0))
        self._consumer.assign(list(offsets))
        self._consumer._client.set_topics([])
        for place, offset in offsets.items():
            self._consumer.seek(place, offset)
        return Position(
            events={place.partition: offsets[place] for place in events},
            dead_letters={place.partition: offsets[place] for place in letters},
            seqs=start.seqs if start else {},
        )

    def _places(self, topic: str) -> list[TopicPartition]:
        numbers = self._producer.client.cluster.partitions_for_topic(topic)
        if not numbers:
            raise ClientError(
                f"The topic {topic} is missing, or hidden from this user. Check the topic prefix "
                "and the ACLs, or run: blackjack topics create --partitions N"
            )
        return [TopicPartition(topic, number) for number in sorted(numbers)]

    def _refusal(self, error: errors.KafkaError) -> ClientError:
        if isinstance(error, errors.TopicAuthorizationFailedError):
            return ClientError(f"Kafka denied access ({error}). Check this user's ACLs.")
        return ClientError(f"Kafka at {self._connection.bootstrap} failed: {error}.")

    async def _stop_producer(self) -> None:
        if not await close_quietly(self._producer.stop()):  # It holds records that no broker takes.
            await close_quietly(self._producer._sender.close())
            await close_quietly(self._producer.client.close())
