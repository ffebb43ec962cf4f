"""A gateway as a stranger would write it: aiokafka and the contract, and none of our code."""

import asyncio
import json
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError

from tests.support.crowd import lane_of

RETRY_SECONDS = 3


class PlainClient:
    """Reads all events and dead letters in the background, and lets a `crowd` answer them."""

    def __init__(self, bootstrap, prefix):
        self.bootstrap, self.prefix = bootstrap, prefix
        self.lines, self.events, self.dead_letters = [], [], []
        self.sent = {}  # By id.
        self.crowd = None
        self._unanswered = {}  # When each id was last sent.

    async def __aenter__(self):
        both = {"bootstrap_servers": self.bootstrap, "request_timeout_ms": RETRY_SECONDS * 1000}
        self.producer = AIOKafkaProducer(**both, acks="all")
        self._consumer = AIOKafkaConsumer(
            f"{self.prefix}.events",
            f"{self.prefix}.dead-letters",
            **both,
            isolation_level="read_committed",
            auto_offset_reset="earliest",
        )
        await self.producer.start()
        await self._consumer.start()
        self._reading = asyncio.create_task(self._read())
        self._watching = asyncio.create_task(self._bootstrap_when_cut_off())
        return self

    async def __aexit__(self, *_):
        self._reading.cancel()
        self._watching.cancel()
        for closing in (self._consumer.stop(), self.producer.stop()):
            await asyncio.wait([asyncio.ensure_future(closing)], timeout=5)

    async def send(self, command):
        """Send a command, and again until it is answered."""
        self.sent[command["id"]] = command
        self._unanswered[command["id"]] = asyncio.get_running_loop().time()
        topic = f"{self.prefix}.{lane_of(command)}"
        with suppress(KafkaError):
            sending = await self.producer.send(
                topic, json.dumps(command).encode(), command["table"].encode()
            )
            sending.add_done_callback(lambda done: done.cancelled() or done.exception())

    async def ask(self, command):
        """Send a command, and return its events."""
        seen = len(self.events)
        await self.send(command)
        return await self.answer_to(command["id"], seen)

    async def answer_to(self, id_, seen=0):
        def events():
            return [event for event in self.events[seen:] if event["cause"] == id_]

        await self.until(lambda: any(event.get("end") for event in events()))
        return events()

    async def start_playing(self, crowd):
        self.crowd = crowd
        for command in crowd.opening():
            await self.send(command)

    async def finish_playing(self, seconds=120):
        await self.until(lambda: self.crowd.is_done and not self._unanswered, seconds)

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    async def until(self, condition, seconds=90):
        async with asyncio.timeout(seconds):
            while not (result := condition()):
                if self._reading.done():
                    self._reading.result()
                await asyncio.sleep(0.02)
        return result

    async def _bootstrap_when_cut_off(self):
        """aiokafka asks only the brokers that it last heard of, and they may all be down."""
        while True:
            await asyncio.sleep(RETRY_SECONDS)
            for client in (self.producer.client, self._consumer._client):
                if not await client.force_metadata_update():
                    with suppress(KafkaError):
                        await client.bootstrap()

    async def _read(self):
        while True:
            for records in (await self._consumer.getmany(timeout_ms=200)).values():
                for record in records:
                    await self._take(record)
            overdue = asyncio.get_running_loop().time() - RETRY_SECONDS
            for id_ in [id_ for id_, at in self._unanswered.items() if at < overdue]:
                await self.send(self.sent[id_])

    async def _take(self, record):
        message = json.loads(record.value)
        if record.topic.endswith(".dead-letters"):
            self.dead_letters.append(message)
            self._unanswered.pop(message.get("id"), None)
            return
        self.lines.append(record.value)
        self.events.append(message)
        self._unanswered.pop(message["cause"], None)
        for command in self.crowd.react(message) if self.crowd else ():
            await self.send(command)
