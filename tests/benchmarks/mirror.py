"""A bare Kafka relay beside `serve`. It reads the same commands, and plays no game.

It answers each command with one short record in a topic of its own. Like `serve`, it commits each
partition's answers and offsets in one transaction.
"""

import asyncio
import sys
import time
from contextlib import AsyncExitStack

import orjson
import uvloop
from aiokafka import TopicPartition
from aiokafka.admin import NewTopic

from blackjack_contracts import Connection
from blackjack_contracts._kafka.clients import producer_on
from blackjack_contracts._kafka.cluster import Cluster
from tests.support.casino import admin_client
from tests.support.tools import ROOT

WARM_UP_SECONDS = 5


async def answer_times(casino, seconds):
    """For each side: the seconds from the broker's taking a command to our reading its answer."""
    connection, numbers = casino.connection, range(casino.partitions)
    sides = {casino.topics.events: "serve", _topic_of(connection): "relay"}
    async with admin_client(connection) as admin:
        await admin.create_topics([NewTopic(_topic_of(connection), casino.partitions, 1)])
    arguments = [connection.bootstrap, connection.topic_prefix, str(casino.partitions)]
    relay = await asyncio.create_subprocess_exec(
        sys.executable, "-m", __name__, *arguments, cwd=ROOT, stdout=asyncio.subprocess.PIPE
    )
    times = {side: [] for side in sides.values()}
    try:
        if not await asyncio.wait_for(relay.stdout.readline(), 60):
            raise AssertionError("the relay did not start")
        await asyncio.sleep(WARM_UP_SECONDS)
        async with Cluster(connection) as cluster:
            ends = await cluster.ends([TopicPartition(t, n) for t in sides for n in numbers])
            async with cluster.reader(ends) as reader:
                began = time.time()
                while time.time() < began + seconds:
                    fetched, now = await reader.poll(1), time.time()
                    for place, records in fetched.items():
                        answers = (orjson.loads(each.value) for each in records)
                        taken = (each.get("queued", 0) / 1000 for each in answers)
                        times[sides[place.topic]] += [now - at for at in taken if at >= began]
    finally:
        relay.kill()
        await relay.wait()
    return times


def _topic_of(connection):
    return f"{connection.topic_prefix}.relayed"


async def _relay(connection, partitions):
    async with AsyncExitStack() as stack:
        enter, topic, work = stack.enter_async_context, _topic_of(connection), []
        cluster = await enter(Cluster(connection))
        await cluster.partitions(topic)
        for number in range(partitions):
            places = [TopicPartition(each, number) for each in connection.topics.commands]
            producer = await enter(producer_on(cluster, transactional_id=f"{topic}.{number}"))
            reader = await enter(cluster.reader(await cluster.ends(places)))
            work.append(_relay_one(reader, producer, topic, number))
        print("ready", flush=True)
        await asyncio.gather(*work)


async def _relay_one(reader, producer, topic, number):
    while True:
        if fetched := await reader.poll(1):
            commands = [record for records in fetched.values() for record in records]
            answers = [orjson.dumps({"queued": each.timestamp}) for each in commands]
            offsets = {place: records[-1].offset + 1 for place, records in fetched.items()}
            async with producer.transaction():
                await asyncio.gather(
                    *[await producer.send(topic, each, partition=number) for each in answers]
                )
                await producer.send_offsets_to_transaction(offsets, topic)


if __name__ == "__main__":
    uvloop.run(_relay(Connection(*sys.argv[1:3]), int(sys.argv[3])))
