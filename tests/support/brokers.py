"""A real cluster, and what can befall its brokers."""

import asyncio
import signal
from contextlib import contextmanager, suppress

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from aiokafka.protocol.admin import AlterPartitionReassignmentsRequest
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.metadata import MetadataRequest

from blackjack.playground.local_kafka.cluster import LocalCluster
from blackjack_contracts import Connection
from blackjack_contracts._kafka.cluster import Cluster

GROUP_OFFSETS = TopicPartition("__consumer_offsets", 0)  # A local Kafka has just the one.


class Brokers:
    def __init__(self, cluster):
        self._nodes, self.address = cluster.brokers, cluster.address

    @classmethod
    @contextmanager
    def running(cls, folder, count, **settings):
        cluster = LocalCluster(folder, count, settings=settings)
        try:
            cluster.start()
            yield cls(cluster)
        finally:
            cluster.kill()

    async def kill(self, *nodes):
        for node in nodes:
            self._nodes[node].kill()

    async def hang(self, node):
        self._nodes[node].process.send_signal(signal.SIGSTOP)

    async def stop(self, *nodes):
        await asyncio.gather(*[asyncio.to_thread(self._nodes[node].stop) for node in nodes])

    async def revive(self):
        """Wake or start them all, and wait until every replica is in sync."""
        started = [broker for broker in self._nodes.values() if not broker.is_running]
        for broker in self._nodes.values():
            if broker in started:
                broker.prepare()
                broker.launch()  # On this thread, with which the broker's life ends.
            else:
                broker.process.send_signal(signal.SIGCONT)
        for broker in started:
            await asyncio.to_thread(broker.wait_until_serving)
        await self._until(lambda _, state: set(state["isr"]) == set(state["replicas"]))

    async def reassign(self, places, nodes):
        topics = [(topic, [(number, nodes, {})], {}) for topic, number in places]
        response = await self._ask(AlterPartitionReassignmentsRequest(30_000, topics, {}))
        assert response.error_code == 0
        await self._until(
            lambda place, state: (
                place not in places or set(state["isr"]) == set(state["replicas"]) == set(nodes)
            )
        )

    async def leader_of(self, place):
        return _states(await self._ask(MetadataRequest()))[place]["leader"]

    async def coordinator_of(self, *, group=None, transactional_id=None):
        request = FindCoordinatorRequest(group or transactional_id, 0 if group else 1)
        return (await self._ask(request)).coordinator_id

    async def _ask(self, request):
        async with Cluster(Connection(self.address)) as cluster:
            return await cluster.ask(request)

    async def _until(self, holds):
        """Of every partition, three times running: a broker that has just woken is out of date."""
        running = 0
        async with asyncio.timeout(120):
            while running < 3:
                is_so = False
                with suppress(KafkaError):
                    metadata = await self._ask(MetadataRequest())
                    is_so = len(metadata.brokers) == len(self._nodes) and all(
                        state["leader"] >= 0 and holds(place, state)
                        for place, state in _states(metadata).items()
                    )
                running = running + 1 if is_so else 0
                await asyncio.sleep(0.1)


def _states(metadata):
    return {
        TopicPartition(topic["topic"], state["partition"]): state
        for topic in metadata.to_object()["topics"]
        for state in topic["partitions"]
    }
