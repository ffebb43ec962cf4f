"""A Kafka cluster, as one process sees it: its metadata, its clients, and questions to it.

A question goes to whichever broker answers, and is asked again through a failover.
"""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, Self, TypeVar

from aiokafka import TopicPartition, errors
from aiokafka.client import ConnectionGroup, CoordinationType
from aiokafka.cluster import ClusterMetadata
from aiokafka.protocol.admin import DeleteRecordsRequest, DescribeConfigsRequest
from aiokafka.protocol.commit import OffsetCommitRequest, OffsetFetchRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.offset import OffsetRequest
from aiokafka.structs import OffsetAndMetadata, PartitionMetadata

from blackjack_contracts._kafka.connections import TICK_SECONDS, Connections, Node
from blackjack_contracts._kafka.reader import Reader, Records, by_topic, is_retriable
from blackjack_contracts.connection import Connection

CALL_SECONDS_MAX = 30  # Kafka takes 10 s to replace a broker, and more if it was the controller.
RETRY_SECONDS = 0.05
HEAD_START_SECONDS = 0.25  # For one broker to give the metadata, before the next is asked too.
METADATA_AGE_SECONDS = 10

_LATEST, _EARLIEST = -1, -2
_MISSING = errors.UnknownTopicOrPartitionError.errno
_TOPIC = 2  # Kafka's code for this type of resource.

Offsets = dict[TopicPartition, int]
_Answer = TypeVar("_Answer")


class Cluster:
    """Use it with `async with`, which raises KafkaConnectionError if no address answers."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.metadata = ClusterMetadata(bootstrap_servers=connection.bootstrap)
        self._addresses: list[Node] = [each.nodeId for each in self.metadata.brokers()]
        self.last_answered = self._addresses[0]
        self._topics: set[str] = set()
        self._clients: set[Connections] = set()
        self._own = self.connections()
        self._wanted = asyncio.Event()
        self._next_refresh: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._tasks: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        self._tasks = [asyncio.create_task(run()) for run in (self._keep_metadata, self._watch)]
        try:
            await self._refresh_or_raise()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        for client in list(self._clients):
            await client.close()

    def connections(self) -> Connections:
        """Make connections for requests that must not queue behind others. Close them after."""
        self._clients.add(client := Connections(self))
        return client

    def forget(self, client: Connections) -> None:
        self._clients.discard(client)

    def track(self, topics: Iterable[str]) -> None:
        if not self._topics.issuperset(topics := set(topics)):
            self._topics |= topics
            self.refresh()

    def refresh(self) -> "asyncio.Future[bool]":
        """Ask for the metadata anew. The future says whether a broker gave it."""
        self._wanted.set()
        return asyncio.shield(self._next_refresh)

    def replicas_of(self, tp: TopicPartition) -> PartitionMetadata | None:
        return self.metadata._partitions.get(tp.topic, {}).get(tp.partition)

    async def partitions(self, *topics: str) -> dict[str, list[TopicPartition]]:
        """List each topic's partitions now. One that is missing or hidden from us has none."""
        self.track(topics)
        await self._refresh_or_raise()
        numbers = self.metadata.partitions_for_topic
        return {t: [TopicPartition(t, n) for n in sorted(numbers(t) or ())] for t in topics}

    async def ask(self, request: Any) -> Any:
        """Send the request to any broker, and return its answer."""
        return await retried(lambda: self._own.send(self.last_answered, request))

    async def ask_controller(self, request: Any) -> Any:
        def node() -> Node:
            controller = self.metadata.controller
            return controller.nodeId if controller else self.last_answered

        return await retried(lambda: self._own.send(node(), request))

    async def settings_of(self, topics: Iterable[str]) -> dict[str, dict[str, str]]:
        request = DescribeConfigsRequest([(_TOPIC, topic, None) for topic in topics], False)
        settings = {}
        for code, _, _, topic, entries in (await self.ask(request)).resources:
            if code:
                raise errors.for_code(code)(topic)
            settings[topic] = {name: value for name, value, *_ in entries}
        return settings

    async def starts(self, partitions: Collection[TopicPartition]) -> Offsets:
        return await self._offsets(partitions, _EARLIEST)

    async def ends(
        self, partitions: Collection[TopicPartition], *, committed: bool = True
    ) -> Offsets:
        """Return the last stable offsets, or without `committed` the high watermarks."""
        return await self._offsets(partitions, _LATEST, committed)

    async def span(self, tp: TopicPartition) -> tuple[int, int]:
        return (await self.starts([tp]))[tp], (await self.ends([tp]))[tp]

    async def offset_at(self, tp: TopicPartition, time_ms: int) -> int | None:
        """Return the offset of the first record from that time or later."""
        offset = (await self._offsets([tp], time_ms))[tp]
        return offset if offset >= 0 else None

    async def group_offsets(
        self, group: str, partitions: Collection[TopicPartition]
    ) -> dict[TopicPartition, OffsetAndMetadata]:
        """Return the group's committed offsets, with -1 where it has none."""
        request = OffsetFetchRequest(group, by_topic({p: p.partition for p in partitions}))

        async def once() -> dict[TopicPartition, OffsetAndMetadata]:
            node = await self._own.coordinator_lookup(CoordinationType.GROUP, group)
            response = await self._own.send(node, request)
            rows = [(topic, *row) for topic, rows in response.topics for row in rows]
            for code in filter(None, [response.error_code, *(row[-1] for row in rows)]):
                raise errors.for_code(code)(group)
            return {TopicPartition(*row[:2]): OffsetAndMetadata(*row[2:4]) for row in rows}

        return await retried(once)

    async def set_group_offsets(
        self, group: str, offsets: dict[TopicPartition, OffsetAndMetadata]
    ) -> None:
        """Raises UnknownMemberIdError if the group has members."""
        rows = by_topic({tp: (tp.partition, *offset) for tp, offset in offsets.items()})
        request = OffsetCommitRequest(group, -1, "", -1, rows)

        async def once() -> None:
            node = await self._own.coordinator_lookup(CoordinationType.GROUP, group)
            response = await self._own.send(node, request)
            for code in filter(None, [code for _, rows in response.topics for _, code in rows]):
                raise errors.for_code(code)(group)

        await retried(once)

    async def delete_before(self, tp: TopicPartition, offset: int) -> None:
        self.track([tp.topic])
        wanted = by_topic({tp: (tp.partition, offset)})
        request = DeleteRecordsRequest(wanted, CALL_SECONDS_MAX * 1000)

        async def once() -> None:
            await self.refresh()
            if (leader := self.metadata.leader_for_partition(tp)) in (None, -1):
                raise errors.LeaderNotAvailableError(tp.topic)
            response = await self._own.send(leader, request)
            if code := response.to_object()["topics"][0]["partitions"][0]["error_code"]:
                raise errors.for_code(code)(tp.topic)

        await retried(once)

    @asynccontextmanager
    async def reader(self, starts: Offsets, **options: Any) -> AsyncIterator[Reader]:
        self.track(tp.topic for tp in starts)
        connections = self.connections()
        reader = Reader(connections, starts, **options)
        try:
            yield reader
        finally:
            reader.close()
            await connections.close()

    async def read(
        self, tp: TopicPartition, start: int, end: int, *, committed: bool = True
    ) -> AsyncIterator[Records]:
        """Yield the records from `start` to before `end`, some at a time."""
        self.track([tp.topic])
        reader = Reader(self._own, {tp: start}, committed=committed, wait_ms=0)
        try:
            # The last offset may be a marker, which is no record: only the position shows the end.
            while (position := reader.positions[tp]) < end:
                async with asyncio.timeout(CALL_SECONDS_MAX):
                    fetched = await reader.poll(RETRY_SECONDS)
                    while reader.positions[tp] == position:
                        fetched = await reader.poll(RETRY_SECONDS)
                if records := [each for each in fetched.pop(tp, ()) if each.offset < end]:
                    yield records
        finally:
            reader.close()

    async def _offsets(
        self, partitions: Collection[TopicPartition], time_ms: int, committed: bool = True
    ) -> Offsets:
        self.track(tp.topic for tp in partitions)
        found: Offsets = {}
        async with asyncio.timeout(CALL_SECONDS_MAX):
            while True:
                missing = [tp for tp in partitions if tp not in found]
                found |= await list_offsets(self._own, missing, committed, time_ms)
                if len(found) == len(partitions):
                    return found
                await self.refresh()

    async def _refresh_or_raise(self) -> None:
        if not await self.refresh():
            raise errors.KafkaConnectionError(f"no answer from {self.connection.bootstrap}")

    async def _keep_metadata(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(METADATA_AGE_SECONDS):
                    await self._wanted.wait()
            self._wanted.clear()
            done, self._next_refresh = self._next_refresh, asyncio.Future()
            began = time.process_time()
            if response := await self._fetch_metadata():
                known = {broker.nodeId for broker in self.metadata.brokers()}
                # aiokafka would log an error for each missing topic, each time.
                response.topics = [each for each in response.topics if each[0] != _MISSING]
                self.metadata.update_metadata(response)
                # Kafka has given up on these, so nobody need wait for them.
                if gone := known - {*self._addresses, *(broker[0] for broker in response.brokers)}:
                    for client in self._clients:
                        client.drop(gone)
            done.set_result(response is not None)
            # Thousands of partitions take long to parse, and must leave time for play.
            await asyncio.sleep(min(2 * (time.process_time() - began), 1) + RETRY_SECONDS)

    async def _fetch_metadata(self) -> Any:
        """Take the first answer. The known brokers are asked before the bootstrap addresses."""
        brokers = [b.nodeId for b in self.metadata.brokers() if b.nodeId not in self._addresses]
        nodes = [node for some in (brokers, self._addresses) for node in _shuffled(some)]
        request = MetadataRequest(sorted(self._topics), allow_auto_topic_creation=False)

        async def ask(node: Node) -> Any:
            with suppress(Exception):  # Whatever is wrong with this one, another may answer.
                response = await self._own.send(node, request, group=ConnectionGroup.COORDINATION)
                if response.brokers:
                    self.last_answered = node
                    return response
            return None

        asking: set[asyncio.Task[Any]] = set()
        try:
            while nodes or asking:
                if nodes:
                    asking.add(asyncio.create_task(ask(nodes.pop(0))))
                done, asking = await asyncio.wait(
                    asking, timeout=HEAD_START_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
                for response in filter(None, [task.result() for task in done]):
                    return response
            return None
        finally:
            for task in asking:
                task.cancel()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if sum(client.watch() for client in list(self._clients)):
                self.refresh()


async def list_offsets(
    client: Connections,
    partitions: Iterable[TopicPartition],
    committed: bool,
    time_ms: int = _LATEST,
) -> Offsets:
    """Ask each leader once. Partitions whose leaders don't answer are left out."""
    by_leader: dict[int | None, list[TopicPartition]] = defaultdict(list)
    for tp in partitions:
        by_leader[client.cluster.leader_for_partition(tp)].append(tp)
        if tp.topic in client.cluster.unauthorized_topics:
            raise errors.TopicAuthorizationFailedError(tp.topic)
    asking = [
        offsets_from(client, leader, some, committed, time_ms)
        for leader, some in by_leader.items()
        if leader is not None and leader >= 0
    ]
    answers = filter(None, await asyncio.gather(*asking))
    return {tp: offset for answer in answers for tp, offset in answer.items()}


async def offsets_from(
    client: Connections,
    node: int,
    partitions: Iterable[TopicPartition],
    committed: bool,
    time_ms: int = _LATEST,
) -> Offsets | None:
    """Return the offsets that this broker can give, or None if it does not answer."""
    wanted = by_topic({tp: (tp.partition, time_ms) for tp in partitions})
    try:
        response = await client.send(node, OffsetRequest(-1, int(committed), wanted))
    except errors.KafkaError as error:
        if not is_retriable(error):
            raise
        return None
    found = {}
    for topic, rows in response.topics:
        for number, code, _, offset in rows:
            if not code:
                found[TopicPartition(topic, number)] = offset
            elif is_retriable(failure := errors.for_code(code)(topic)):
                client.force_metadata_update()
            else:
                raise failure
    return found


async def retried(call: Callable[[], Awaitable[_Answer]]) -> _Answer:
    async with asyncio.timeout(CALL_SECONDS_MAX):
        while True:
            try:
                return await call()
            except errors.KafkaError as error:
                if not is_retriable(error):
                    raise
            await asyncio.sleep(RETRY_SECONDS)


def _shuffled(nodes: list[Node]) -> list[Node]:
    return random.sample(nodes, len(nodes))
