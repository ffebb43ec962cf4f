"""What the service is measured against, each as a process: python -m tests.benchmarks.peers NAME

Those that play use the same engine, keep their tables in memory, and neither log nor snapshot.
"""

import asyncio
import gc
import os
import pickle
import sys
from pathlib import Path

import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from blackjack.common.clock import wall_time
from blackjack.main import GC_THRESHOLD
from blackjack.serve.runtime.intake import read_command
from blackjack.serve.runtime.keys import Keyring
from blackjack.serve.runtime.tables import Tables
from blackjack.serve.worker import FETCH_BYTES
from blackjack.serve.writer import KAFKA_BATCH_BYTES
from blackjack_contracts import Topics
from blackjack_contracts._kafka.clients import RETRY_BACKOFF_MS
from tests.benchmarks.workload import use_repeatable_rounds
from tests.support.story import KEY

BOOTSTRAP = os.environ["BLACKJACK_KAFKA_BOOTSTRAP"]
TOPICS = Topics(os.environ["BLACKJACK_TOPIC_PREFIX"])
TABLES = Tables(Keyring(KEY))


def answer(raw):
    envelope = read_command(raw)
    envelope.time = envelope.queued = wall_time()
    return TABLES.handle(envelope)


async def send_each(producer, partition, records):
    return [await producer.send(TOPICS.events, line, key, partition) for key, line in records]


async def send_filled_batches(producer, partition, records):
    sent, batch = [], producer.create_batch()
    for key, line in records:
        while not batch.append(timestamp=None, key=key, value=line):
            sent.append(await producer.send_batch(batch, TOPICS.events, partition=partition))
            batch = producer.create_batch()
    return [*sent, await producer.send_batch(batch, TOPICS.events, partition=partition)]


async def relay_one_partition(number, recorded, send):
    """No game: it looks each command's events up. Its clients are set like the service's."""
    both = {"bootstrap_servers": BOOTSTRAP, "retry_backoff_ms": RETRY_BACKOFF_MS}
    name = f"{TOPICS.prefix}.{number}"
    producer = AIOKafkaProducer(**both, transactional_id=name, max_batch_size=KAFKA_BATCH_BYTES)
    consumer = AIOKafkaConsumer(
        **both,
        isolation_level="read_committed",
        auto_offset_reset="earliest",
        max_partition_fetch_bytes=FETCH_BYTES,
    )
    async with producer, consumer:
        consumer._fetcher._prefetch_backoff = 2.0  # No long poll while records wait.
        consumer.assign([TopicPartition(topic, number) for topic in TOPICS.commands])
        while True:
            if fetched := await consumer.getmany(timeout_ms=500):
                commands = [record for records in fetched.values() for record in records]
                events = [(each.key, line) for each in commands for line in recorded[each.value]]
                offsets = {place: records[-1].offset + 1 for place, records in fetched.items()}
                async with producer.transaction():
                    await asyncio.gather(*await send(producer, number, events))
                    await producer.send_offsets_to_transaction(offsets, TOPICS.prefix)


async def relay(send):
    partitions, recorded = pickle.loads(Path(os.environ["RECORDED"]).read_bytes())
    gc.freeze()
    await asyncio.gather(*[relay_one_partition(n, recorded, send) for n in range(partitions)])


def quix():
    from quixstreams import Application

    app = Application(
        BOOTSTRAP,
        consumer_group=TOPICS.prefix,
        processing_guarantee="exactly-once",
        auto_offset_reset="earliest",
        auto_create_topics=False,
        commit_interval=0.1,
        consumer_poll_timeout=0.01,
        consumer_extra_config={"fetch.queue.backoff.ms": 10},
        loglevel="WARNING",
    )
    events = app.topic(TOPICS.events, value_serializer="bytes")
    for topic in TOPICS.commands:
        commands = app.dataframe(app.topic(topic, value_deserializer="bytes"))
        commands.apply(lambda raw: answer(raw).lines, expand=True).to_topic(events)
    app.run()


async def faststream():
    """It waits for its events, and then commits its offset, only at every 100th message."""
    from faststream import AckPolicy, FastStream
    from faststream.kafka import KafkaBroker, KafkaMessage

    broker = KafkaBroker(BOOTSTRAP, logger=None, max_batch_size=KAFKA_BATCH_BYTES, acks="all")

    unconfirmed = []

    async def undecoded(message):
        return message.body

    @broker.subscriber(
        *TOPICS.commands,
        group_id=TOPICS.prefix,
        auto_offset_reset="earliest",
        ack_policy=AckPolicy.MANUAL,
        decoder=undecoded,
        no_reply=True,
    )
    async def handle(raw, message: KafkaMessage):
        record = message.raw_message
        for line in answer(raw).lines:
            sending = broker.publish(line, TOPICS.events, key=record.key, no_confirm=True)
            unconfirmed.append(await sending)
        if record.offset % 100 == 0:
            await asyncio.gather(*unconfirmed)
            unconfirmed.clear()
            await message.ack()

    await FastStream(broker, logger=None).run()


PEERS = {
    "relay": lambda: uvloop.run(relay(send_each)),
    "batch-relay": lambda: uvloop.run(relay(send_filled_batches)),
    "quix": quix,
    "faststream": lambda: uvloop.run(faststream()),
}

if __name__ == "__main__":
    gc.set_threshold(GC_THRESHOLD)
    use_repeatable_rounds()
    PEERS[sys.argv[1]]()
