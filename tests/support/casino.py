"""A fresh set of topics on a real broker, with a key, and `serve` processes to run on them."""

import asyncio
import signal
import subprocess
import urllib.error
import urllib.request
import uuid
from collections import namedtuple
from contextlib import asynccontextmanager, suppress

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from blackjack.ops.topics import create_topics
from blackjack.playground.local_kafka.broker import LOOPBACK, die_with_parent, free_port
from blackjack.serve.runtime.keyfile import create_key_file
from blackjack.serve.topics import required_settings
from blackjack_contracts import Connection
from blackjack_contracts._kafka.cluster import Cluster
from tests.support.plain_client import PlainClient
from tests.support.tools import BLACKJACK, ROOT, blackjack, clean_environment, json_lines, memory_of

Read = namedtuple("Read", "partition offset key value headers")
_NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@asynccontextmanager
async def admin_client(connection):
    admin = AIOKafkaAdminClient(**connection.options(), request_timeout_ms=10_000)
    try:
        await admin.start()
        yield admin
    finally:
        await admin.close()


class Service:
    """One process of `blackjack serve`, or of another command that has HTTP."""

    def __init__(self, launcher, flags, environment, log_file, stderr=None, command=("serve",)):
        self.port, self.log_file = free_port(), log_file
        port = [] if "--http-port" in flags else ["--http-port", str(self.port)]
        with log_file.open("wb") as log:
            self.process = subprocess.Popen(
                [*launcher, *command, *port, *map(str, flags)],
                stderr=stderr or log,
                cwd=log_file.parent,
                env=clean_environment(PYTHONPATH=str(ROOT), **environment),
                preexec_fn=die_with_parent,
            )

    def logs(self, event=None):
        whole_lines = self.log_file.read_bytes().rpartition(b"\n")[0]
        return [line for line in json_lines(whole_lines) if event in (None, line["event"])]

    async def get(self, path):
        """The status and the body; (None, b"") if nothing listens."""

        def fetch():
            try:
                with _NO_PROXY.open(f"http://{LOOPBACK}:{self.port}{path}", timeout=5) as response:
                    return response.status, response.read()
            except urllib.error.HTTPError as error:
                return error.code, error.read()
            except OSError:
                return None, b""

        return await asyncio.to_thread(fetch)

    async def ready(self, seconds=90):
        async with asyncio.timeout(seconds):
            while (await self.get("/health/ready"))[0] != 200:
                assert self.process.poll() is None, self.log_file.read_text()
                await asyncio.sleep(0.1)
        return self

    async def until_it_says(self, path, words, seconds=90):
        """The status and the body, once the body has these words."""
        async with asyncio.timeout(seconds):
            while words not in (answer := await self.get(path))[1]:
                assert self.process.poll() is None, self.log_file.read_text()
                await asyncio.sleep(0.1)
        return answer

    async def until_logged(self, event, seconds=90):
        async with asyncio.timeout(seconds):
            while not (lines := self.logs(event)):
                await asyncio.sleep(0.1)
        return lines

    def peak_megabytes(self):
        return memory_of(self.process.pid, "VmHWM") / 1000

    async def exit_status(self, seconds=60):
        return await asyncio.to_thread(self.process.wait, seconds)

    async def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return await self.exit_status()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Casino:
    def __init__(self, bootstrap, folder, partitions=3):
        self.connection = Connection(bootstrap, f"test-{uuid.uuid4().hex[:12]}")
        self.topics, self.partitions = self.connection.topics, partitions
        self.folder, self.key_file = folder, folder / f"{self.connection.topic_prefix}.key"
        self.services = []
        self.environment = {
            "BLACKJACK_KAFKA_BOOTSTRAP": bootstrap,
            "BLACKJACK_TOPIC_PREFIX": self.connection.topic_prefix,
        }

    async def __aenter__(self):
        create_key_file(self.key_file)
        self.replicas = (await create_topics(self.connection, self.partitions)).replicas
        return self

    async def __aexit__(self, *_):
        for service in self.services:
            service.kill()
        with suppress(Exception):  # The test may have stopped the broker.
            async with asyncio.timeout(5), admin_client(self.connection) as admin:
                await admin.delete_topics(list(self.topics.all))

    def start(self, *flags, launcher=BLACKJACK, stderr=None, command=("serve",), **environment):
        """Start `serve` or a follower, and don't wait for it."""
        usual = {"BLACKJACK_KEY_FILE": str(self.key_file), "BLACKJACK_SESSION_TIMEOUT_MS": "6000"}
        log_file = self.folder / f"{self.connection.topic_prefix}-{len(self.services)}.log"
        environment = self.environment | usual | environment
        self.services.append(Service(launcher, flags, environment, log_file, stderr, command))
        return self.services[-1]

    async def serve(self, *flags, **more):
        return await self.start(*flags, **more).ready()

    def client(self):
        return PlainClient(self.connection.bootstrap, self.connection.topic_prefix)

    async def blackjack(self, *arguments, **more):
        """Run the command, set up for these topics."""
        return await asyncio.to_thread(blackjack, *arguments, **self.environment | more)

    async def doctor(self, *flags, role="service"):
        """Its exit status, and all that it failed."""
        keys = ("--key-file", self.key_file) if role == "service" else ()
        done = await self.blackjack("doctor", "--json", "--role", role, *keys, *flags)
        failed = [each for each in json_lines(done.stdout) if each["status"] == "failed"]
        return done.returncode, " ".join(f"{each['detail']} {each['mend']}" for each in failed)

    async def read(self, topic, *, committed=True):
        """All of a topic's records so far, partition by partition."""
        found = []
        async with Cluster(self.connection) as cluster:
            places = (await cluster.partitions(topic))[topic]
            starts = await cluster.starts(places)
            for place, end in sorted((await cluster.ends(places, committed=committed)).items()):
                async for records in cluster.read(place, starts[place], end, committed=committed):
                    found += [
                        Read(place.partition, r.offset, r.key, r.value, r.headers) for r in records
                    ]
        return found

    async def end_offsets(self):
        places = [
            TopicPartition(each, n) for each in self.topics.all for n in range(self.partitions)
        ]
        async with Cluster(self.connection) as cluster:
            return await cluster.ends(places)

    async def reconfigure(self, topic, **settings):
        """Replace a topic's settings with those that it must have, and these."""
        settings = {name.replace("_", "."): str(value) for name, value in settings.items()}
        usual = {"min.insync.replicas": str(min(2, self.replicas))}
        settings = usual | required_settings(self.topics).get(topic, {}) | settings
        async with admin_client(self.connection) as admin:
            await admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, topic, settings)])

    async def grow(self, *topics):
        """Add a partition to each."""
        async with admin_client(self.connection) as admin:
            await admin.create_partitions(dict.fromkeys(topics, NewPartitions(self.partitions + 1)))

    async def delete_snapshots(self):
        await self.recreate(self.topics.snapshots)

    async def recreate(self, topic):
        async with admin_client(self.connection) as admin:
            await admin.delete_topics([topic])
            while any([topic in await admin.list_topics() for _ in range(3 * self.replicas)]):
                await asyncio.sleep(0.05)
        await create_topics(self.connection, self.partitions)
