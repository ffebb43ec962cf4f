"""The FastStream application: the lifespan of the workers, and HTTP.

The transactional loop runs on aiokafka inside it. FastStream's own subscriber would log a failed
batch and go on, and lose a whole batch to one binary header.

HTTP and the workers live and die together: whichever ends, for whatever cause, ends the other.
"""

import asyncio
import resource
import signal
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version

import structlog
import uvicorn
from faststream.asgi import AsgiFastStream
from faststream.kafka import KafkaBroker

from blackjack.common import logs
from blackjack.common.errors import CannotRun
from blackjack.common.kafka_errors import explained
from blackjack.runtime.keys import Keyring
from blackjack.runtime.partition import SNAPSHOT_EVERY, PartitionConfig
from blackjack.server.health import Health
from blackjack.server.http import registry_of, routes
from blackjack.server.manager import SESSION_TIMEOUT_MS, PartitionManager
from blackjack.server.monitor import BrokerMonitor
from blackjack.server.telemetry import Telemetry
from blackjack.server.topics import check_topics
from blackjack.server.worker import WorkerContext
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.connection import Connection

log = structlog.get_logger()

# Leaving sooner is safe, since the next owner settles an open transaction. It is only slower.
STOP_SECONDS_MAX = 15  # For the last commits, and the clients' closing.
STOP_SECONDS_IN_OUTAGE = 3


@dataclass(frozen=True)
class ServiceSettings:
    connection: Connection
    keyring: Keyring
    http_host: str = "127.0.0.1"
    http_port: int = 8000
    session_timeout_ms: int = SESSION_TIMEOUT_MS
    snapshot_every: int = SNAPSHOT_EVERY
    log_play: bool = True


async def serve(settings: ServiceSettings) -> None:
    """Run the service until SIGTERM or SIGINT."""
    stopping = asyncio.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(signal_number, stopping.set)
    _allow_open_files()
    logs.never_wait()
    with explained(settings.connection):
        async with AsyncExitStack() as stack:

            async def prepare() -> _Service:
                cluster = await stack.enter_async_context(Cluster(settings.connection))
                return _Service(settings, cluster, await check_topics(cluster))

            preparing, asked = asyncio.create_task(prepare()), asyncio.create_task(stopping.wait())
            await asyncio.wait([preparing, asked], return_when=asyncio.FIRST_COMPLETED)
            preparing.cancel()
            if not asked.done():
                service = preparing.result()
                asked.add_done_callback(lambda _: service.stop())
                await service.run()
                if not stopping.is_set():
                    raise CannotRun("The application stopped by itself: see the lines above.")
    logs.floods.summarise()
    log.info("service_stopped")


def _allow_open_files() -> None:
    """A partition has up to eight connections, and the usual soft limit is 1,024 files."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # macOS refuses its own "unlimited".
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own raises the signal again at the end, but a clean stop should exit with 0."""
        yield


class _Service:
    def __init__(self, settings: ServiceSettings, cluster: Cluster, partitions: int) -> None:
        connection, telemetry = settings.connection, Telemetry(log_play=settings.log_play)
        config = PartitionConfig(
            connection.topics, partitions, settings.keyring, settings.snapshot_every
        )
        context = WorkerContext(cluster, config, BrokerMonitor(cluster, config), telemetry)
        self._manager = PartitionManager(context, settings.session_timeout_ms)
        self._health = Health(self._manager)
        self._about = {"version": version("blackjack"), "key_id": settings.keyring.active_id}
        self._tasks: list[asyncio.Task[None]] = []
        self._listener = _listen(settings.http_host, settings.http_port)
        registry = registry_of(self._health, telemetry.metrics, **self._about)
        # FastStream insists on a broker. One that only consumes, and has no subscriber, never
        # connects: it needs no login or permission, and has no producer for a route to reach.
        broker = KafkaBroker(connection.bootstrap, consumer_only=True, logger=None)
        app = AsgiFastStream(
            broker,
            asgi_routes=routes(self._health, registry, connection.topics),
            lifespan=self._lifespan,
            logger=logs.adopt("faststream"),
        )
        http = uvicorn.Config(
            app,
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        self._server = _Server(http)

    async def run(self) -> None:
        with self._listener, suppress(SystemExit):  # uvicorn's answer to a failed start-up.
            await self._server.serve([self._listener])
        for task in self._tasks:
            if task.done() and not task.cancelled():
                task.result()

    def stop(self) -> None:
        self._server.should_exit = True

    @asynccontextmanager
    async def _lifespan(self) -> AsyncIterator[None]:
        context = self._manager.context
        self._tasks = [
            asyncio.create_task(run()) for run in (self._manager.run, self._health.watch)
        ]
        for task in self._tasks:
            task.add_done_callback(lambda _: self.stop())
        host, port, *_ = self._listener.getsockname()
        log.info(
            "service_started",
            **self._about,
            bootstrap=context.cluster.connection.bootstrap,
            topic_prefix=context.cluster.connection.topic_prefix,
            partitions=context.config.partitions,
            http_host=host,
            http_port=port,
        )
        try:
            yield
        finally:
            self.stop()
            for task in self._tasks:
                task.cancel()
            patience = STOP_SECONDS_MAX if context.monitor.has_broker else STOP_SECONDS_IN_OUTAGE
            await asyncio.wait(self._tasks, timeout=patience)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        cause = getattr(error, "strerror", "no such host")
        raise CannotRun(
            f"Can't listen on {host}:{port}: {cause}. Choose another --http-port or --http-host."
        ) from None
