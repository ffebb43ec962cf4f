"""Whether players can reach each partition, and since when. Timers run only while they can."""

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from blackjack.serve.runtime.partition import PartitionConfig
from blackjack_contracts._kafka.cluster import Cluster, Offsets, list_offsets, offsets_from

HEARTBEAT_SECONDS = 0.5
OUTAGE_SECONDS = 2.0  # A longer silence, a broker's or this process's own, is an outage.
SURVEY_SECONDS = 2.0
SURVEYED_A_SECOND = 200  # Partitions: a survey of thousands comes less often.


class Frozen(NamedTuple):
    """An open transaction keeps readers at this offset of a partition."""

    offset: int
    seconds: float


class BrokerMonitor:
    def __init__(self, cluster: Cluster, config: PartitionConfig) -> None:
        self.config = config
        self.ends: Offsets = {}  # After all that was written, as of the last beat.
        self.frozen: dict[TopicPartition, Frozen] = {}  # As of the last survey.
        self._cluster = cluster
        self._played_on = (*config.topics.commands, config.topics.events)
        self._in_sync_min: dict[str, int] = {}
        self._answered: dict[int, float] = {}  # When each broker last did.
        self._since: dict[int, float] = {}

    @property
    def has_broker(self) -> bool:
        return not all(self._is_silent(each.nodeId) for each in self._cluster.metadata.brokers())

    def steady_since(self, number: int) -> float | None:
        """When the partition's last outage ended, on the monotonic clock; None during one."""
        if self.trouble(number, self._played_on):
            self._since.pop(number, None)
            return None
        return self._since.setdefault(number, time.monotonic())

    def trouble(self, number: int, topics: Collection[str] = ()) -> str | None:
        """Say why the partition can't be written, in the given topics or by default in any."""
        for topic in topics or self.config.topics.all:
            state = self._cluster.replicas_of(TopicPartition(topic, number))
            if state is None:
                return f"the topic {topic} is missing"
            if state.leader < 0:
                return f"no leader in {topic}"
            least = min(self._in_sync_min.get(topic, 1), len(state.replicas))
            if len(state.isr) < least:
                return f"too few replicas in sync in {topic}: {len(state.isr)} of {least} needed"
            # A write waits for every replica in sync, so a silent follower stops it too.
            if silent := [node for node in state.isr if self._is_silent(node)]:
                return f"no answer from broker {' or '.join(map(str, sorted(silent)))}"
        return None

    async def run(self, watched: Callable[[], Collection[int]]) -> None:
        await asyncio.gather(self._send_heartbeats(watched), self._keep_surveying(watched))

    def _is_silent(self, node: int) -> bool:
        """A broker that the cluster has only just named counts as having answered."""
        now = time.monotonic()
        return now - self._answered.setdefault(node, now) > OUTAGE_SECONDS

    async def _send_heartbeats(self, watched: Callable[[], Collection[int]]) -> None:
        """Ask each broker separately, so that a hung one delays no other's answer."""
        client, metadata = self._cluster.connections(), self._cluster.metadata
        heartbeats: dict[int, asyncio.Task[None]] = {}

        def look() -> None:
            if None in [self.steady_since(number) for number in watched()]:
                self._cluster.refresh()

        async def heartbeat(node: int) -> None:
            partitions = [
                TopicPartition(t, number) for t in self._played_on for number in watched()
            ]
            led = [tp for tp in partitions if metadata.leader_for_partition(tp) == node]
            with suppress(KafkaError):
                if (ends := await offsets_from(client, node, led, committed=False)) is not None:
                    if self._is_silent(node):
                        look()  # So that an outage which nobody looked at still counts.
                    self._answered[node] = time.monotonic()
                    self.ends |= ends

        try:
            while True:
                nodes = {broker.nodeId for broker in metadata.brokers()}
                self._answered = {n: at for n, at in self._answered.items() if n in nodes}
                for node in nodes:
                    if node not in heartbeats or heartbeats[node].done():
                        heartbeats[node] = asyncio.create_task(heartbeat(node))
                await asyncio.sleep(HEARTBEAT_SECONDS)
                look()
        finally:
            for task in heartbeats.values():
                task.cancel()

    async def _keep_surveying(self, watched: Callable[[], Collection[int]]) -> None:
        """Look for open transactions, on behalf of all the workers.

        Every command partition is surveyed, since a worker may forward a command to any of them.
        """
        client = self._cluster.connections()
        topics, count = self.config.topics, self.config.partitions
        held_since: dict[tuple[TopicPartition, int], float] = {}
        while True:
            partitions = {TopicPartition(t, number) for t in topics.all for number in watched()}
            partitions |= {
                TopicPartition(t, number) for t in topics.commands for number in range(count)
            }
            with suppress(KafkaError, TimeoutError):
                written = await list_offsets(client, partitions, committed=False)
                stable, now = await list_offsets(client, written, committed=True), time.monotonic()
                held = [(tp, at) for tp, at in stable.items() if at < written[tp]]
                held_since = {each: held_since.get(each, now) for each in held}
                self.frozen = {
                    tp: Frozen(offset, now - since)
                    for (tp, offset), since in held_since.items()
                    if since < now
                }
                for topic, settings in (await self._cluster.settings_of(self._played_on)).items():
                    self._in_sync_min[topic] = int(settings.get("min.insync.replicas") or 1)
            await asyncio.sleep(SURVEY_SECONDS + count / SURVEYED_A_SECOND)
