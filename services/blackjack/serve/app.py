"""The `serve` process, which has a worker for each of its partitions, and an HTTP server.

The transactional loop runs on aiokafka. FastStream's subscriber would log a failed batch and go on,
and lose a whole batch to one binary header.

If the HTTP server or the workers end, for whatever cause, the whole process ends.
"""

import asyncio
import math
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

import structlog

from blackjack.common.errors import CannotRun, sentence_of
from blackjack.common.event_loop import host
from blackjack.common.http_server import HttpServer
from blackjack.common.kafka_errors import explained
from blackjack.serve.digest import digest_of, file_hashes
from blackjack.serve.health import Health
from blackjack.serve.http import http_app
from blackjack.serve.manager import SESSION_TIMEOUT_MS, PartitionManager
from blackjack.serve.metrics import Metrics
from blackjack.serve.monitor import BrokerMonitor
from blackjack.serve.runtime.keys import Keyring
from blackjack.serve.runtime.partition import SNAPSHOT_EVERY, PartitionConfig
from blackjack.serve.telemetry import Telemetry
from blackjack.serve.topics import check_topics
from blackjack.serve.worker import WorkerContext
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.connection import Connection

log = structlog.get_logger()

# Leaving sooner is safe, since the next owner settles an open transaction. It is only slower.
STOP_SECONDS_MAX = 8  # For the last commits, and the clients' closing.
STOP_SECONDS_IN_OUTAGE = 3
DIGEST_EVERY_SECONDS = 86_400  # Test labs ask for a digest at least once a day.


@dataclass(frozen=True)
class ServiceSettings:
    connection: Connection
    keyring: Keyring
    http_host: str = "127.0.0.1"
    http_port: int = 8000
    session_timeout_ms: int = SESSION_TIMEOUT_MS
    snapshot_every: int = SNAPSHOT_EVERY
    log_play: bool = True
    archive: str | None = None


def serve(settings: ServiceSettings) -> None:
    """Run the service until SIGTERM or SIGINT."""
    host(partial(_serve, settings))
    log.info("service_stopped")


async def _serve(settings: ServiceSettings, stopping: asyncio.Future[None]) -> None:
    with explained(settings.connection):
        async with AsyncExitStack() as stack:

            async def prepare() -> _Service:
                cluster = await stack.enter_async_context(Cluster(settings.connection))
                return _Service(settings, cluster, await check_topics(cluster))

            preparing = asyncio.create_task(prepare())
            either: list[asyncio.Future[Any]] = [preparing, stopping]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            preparing.cancel()
            if not stopping.done():
                service = preparing.result()
                stopping.add_done_callback(lambda _: service.stop())
                await service.run()
                if not stopping.done():
                    raise CannotRun("The server stopped by itself. The lines above give the cause.")


async def watch_digest(at_start: str, metrics: Metrics) -> None:
    """Read the software from the disk each day. Play goes on whatever is found."""
    while True:
        await asyncio.sleep(DIGEST_EVERY_SECONDS)
        try:
            digest = digest_of(await asyncio.to_thread(file_hashes))
        except OSError as error:
            metrics.digest_changed.set(math.nan)
            log.warning("digest_unreadable", detail=sentence_of(error))
            continue
        metrics.digest_changed.set(digest != at_start)
        if digest == at_start:
            log.info("digest_checked", digest=digest)
        else:
            log.warning("digest_changed", digest=digest, at_start=at_start)


class _Service:
    def __init__(self, settings: ServiceSettings, cluster: Cluster, partitions: int) -> None:
        topics = settings.connection.topics
        self._about = {
            "version": version("blackjack"),
            "key_id": settings.keyring.active_id,
            "digest": digest_of(file_hashes()),
        }
        self._metrics = Metrics(**self._about)
        telemetry = Telemetry(self._metrics, log_play=settings.log_play)
        config = PartitionConfig(
            topics, partitions, settings.keyring, settings.snapshot_every, settings.archive
        )
        self._context = WorkerContext(cluster, config, BrokerMonitor(cluster, config), telemetry)
        self._manager = PartitionManager(self._context, settings.session_timeout_ms)
        self._health = Health(self._manager)
        app = http_app(self._health, topics)
        self._server = HttpServer(app, settings.http_host, settings.http_port)

    async def run(self) -> None:
        daily = watch_digest(self._about["digest"], self._metrics)
        tasks = list(map(asyncio.create_task, (self._manager.run(), self._health.watch(), daily)))
        for task in tasks:
            task.add_done_callback(lambda _: self.stop())
        self._log_start()
        try:
            await self._server.serve_until_stopped()
        finally:
            for task in tasks:
                task.cancel()
            is_outage = not self._context.monitor.has_broker
            await asyncio.wait(
                tasks, timeout=STOP_SECONDS_IN_OUTAGE if is_outage else STOP_SECONDS_MAX
            )
        for task in tasks:
            if task.done() and not task.cancelled():
                task.result()

    def stop(self) -> None:
        self._server.should_exit = True

    def _log_start(self) -> None:
        connection = self._context.cluster.connection
        log.info(
            "service_started",
            **self._about,
            bootstrap=connection.bootstrap,
            topic_prefix=connection.topic_prefix,
            partitions=self._context.config.partitions,
            http_host=self._server.host,
            http_port=self._server.port,
        )
