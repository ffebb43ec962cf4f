"""The one Kafka reader: partitions from given offsets, with no group.

It sends its own fetches. aiokafka's consumer decodes without bound, drops what it had gathered
when it meets one unreadable record, and has a fetcher that can die without a word.
"""

import asyncio
import random
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from aiokafka import TopicPartition, errors
from aiokafka.protocol.fetch import FetchRequest

from blackjack_contracts._kafka.batches import Batches, Record, Undecodable
from blackjack_contracts._kafka.connections import Connections

RESPONSE_BYTES_MAX = 8_388_608  # From one broker at a time, however many partitions it leads.
RETRY_SECONDS = 0.02

Records = list[Record | Undecodable]
Fetched = dict[TopicPartition, Records]


class Reader:
    def __init__(
        self,
        client: Connections,
        starts: Mapping[TopicPartition, int],
        *,
        committed: bool = True,
        fetch_bytes: int = 1_048_576,
        wait_ms: int = 500,
    ) -> None:
        self.positions = dict(starts)  # After all that `poll` has given.
        self._client = client
        self._committed, self._fetch_bytes, self._wait_ms = committed, fetch_bytes, wait_ms
        self._fetches: dict[asyncio.Task[None], list[TopicPartition]] = {}
        self._buffered: dict[TopicPartition, Batches] = {}
        self._added = asyncio.get_running_loop().create_future()

    async def poll(self, seconds: float) -> Fetched:
        """Wait up to `seconds` for records. If only markers came, it returns sooner with none."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds
        await asyncio.sleep(0)  # A long backlog must not shut out the process's other work.
        self._fetch()
        while not self._buffered and (left := deadline - loop.time()) > 0:
            either = [*self._fetches, self._added]
            await asyncio.wait(either, timeout=left, return_when=asyncio.FIRST_COMPLETED)
            self._fetch()
        fetched = {}
        for tp, batches in list(self._buffered.items()):
            if records := batches.take():
                fetched[tp] = records
            self.positions[tp] = batches.position
            if batches.is_done:
                del self._buffered[tp]
        return fetched

    def add(self, starts: Mapping[TopicPartition, int]) -> None:
        """Read more partitions. A broker answers in order, so a long poll under way is dropped."""
        leaders = {self._client.cluster.leader_for_partition(tp) for tp in starts}
        for task, partitions in list(self._fetches.items()):
            if (
                self._client.cluster.leader_for_partition(partitions[0]) in leaders
                and task.cancel()
            ):
                del self._fetches[task]
        self._client.drop(leader for leader in leaders if leader is not None)
        self.positions |= starts
        self._added.set_result(None)
        self._added = asyncio.get_running_loop().create_future()

    def close(self) -> None:
        for task in self._fetches:
            if not task.cancel():
                task.exception()

    def _fetch(self) -> None:
        for task in [task for task in self._fetches if task.done()]:
            del self._fetches[task]
            task.result()
        self.fetch_ahead()

    def fetch_ahead(self) -> None:
        """Fetch now what the next `poll` will give. Records that come later wait one more poll.

        A broker answers in order, so a long poll of its quiet partitions would hold up a busy one.
        Each broker is therefore asked again only when all that it gave has been taken.
        """
        by_leader: dict[int | None, list[TopicPartition]] = defaultdict(list)
        for tp in self.positions:
            by_leader[self._client.cluster.leader_for_partition(tp)].append(tp)
        busy = set(self._buffered).union(*self._fetches.values())
        for leader, partitions in by_leader.items():
            if busy.isdisjoint(partitions):
                self._fetches[asyncio.create_task(self._fetch_from(leader, partitions))] = (
                    partitions
                )

    async def _fetch_from(self, leader: int | None, partitions: list[TopicPartition]) -> None:
        if leader is None or leader < 0:
            for tp in partitions:
                if tp.topic in self._client.cluster.unauthorized_topics:
                    raise errors.TopicAuthorizationFailedError(tp.topic)
            await self._client.force_metadata_update()
            return
        random.shuffle(partitions)  # The answer may have no room for the last.
        wanted = {p: (p.partition, self.positions[p], self._fetch_bytes) for p in partitions}
        limits = (self._wait_ms, 1, RESPONSE_BYTES_MAX, int(self._committed))
        try:
            response = await self._client.send(leader, FetchRequest(*limits, by_topic(wanted)))
        except errors.KafkaError as error:
            if not is_retriable(error):
                raise
            await asyncio.sleep(RETRY_SECONDS)
            return
        if not self._keep(response):
            await self._client.force_metadata_update()
        elif not self._wait_ms and not self._buffered:
            await asyncio.sleep(RETRY_SECONDS)

    def _keep(self, response: Any) -> bool:
        """Buffer a response, and say whether the broker still leads all that it was asked for."""
        is_leader = bool(response.topics)
        for topic, rows in response.topics:
            for number, code, *details, data in rows:
                tp = TopicPartition(topic, number)
                if code:
                    error = errors.for_code(code)(f"partition {number} of {topic}")
                    if not is_retriable(error):
                        raise error
                    is_leader = False
                elif data:
                    aborted = details[-2 if response.API_VERSION >= 11 else -1]
                    self._buffered[tp] = Batches(data, self.positions[tp], aborted or [])
        return is_leader


def by_topic(values: Mapping[TopicPartition, Any]) -> list[tuple[str, list[Any]]]:
    """Group the values by topic, which is how Kafka's requests list partitions."""
    topics = defaultdict(list)
    for tp, value in values.items():
        topics[tp.topic].append(value)
    return list(topics.items())


def is_retriable(error: errors.KafkaError) -> bool:
    """Whether to try again. aiokafka has no names for the newer errors of a change of leader."""
    return bool(error.retriable) or isinstance(error, errors.UnknownError)
