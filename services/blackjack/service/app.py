"""The FastStream application: the lifespan of the workers, and HTTP.

The transactional loop runs on aiokafka inside it. FastStream's own subscriber would log a failed
batch and go on, and lose a whole batch to one binary header.
"""

import asyncio
import signal
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

import structlog
import uvicorn
from faststream.asgi import AsgiFastStream, AsgiResponse, get
from faststream.asgi.types import Scope
from faststream.kafka import KafkaBroker

from blackjack.errors import CannotRun
from blackjack.host.keys import Keyring
from blackjack.host.partition import SNAPSHOT_EVERY, Layout
from blackjack.service.kafka_errors import explained
from blackjack.service.logbook import Logbook
from blackjack.service.owner import SESSION_TIMEOUT_MS, Owner
from blackjack.service.pulse import Pulse
from blackjack.service.topics import check_topics
from blackjack.service.worker import Surroundings
from blackjack_contracts.connection import Connection

log = structlog.get_logger()


@dataclass(frozen=True)
class ServiceSettings:
    connection: Connection
    keyring: Keyring
    http_host: str = "127.0.0.1"
    http_port: int = 8000
    session_timeout_ms: int = SESSION_TIMEOUT_MS
    snapshot_every: int = SNAPSHOT_EVERY


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own raises the signal again at the end, but a clean stop should exit with 0."""
        loop = asyncio.get_running_loop()
        for stop in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(stop, self.stop)
        yield

    def stop(self) -> None:
        self.should_exit = True


async def serve(settings: ServiceSettings) -> None:
    """Run the service until SIGTERM or SIGINT."""
    connection = settings.connection
    with explained(connection):
        partitions = await check_topics(connection)
    layout = Layout(connection.topics, partitions, settings.keyring, settings.snapshot_every)
    owner = Owner(Surroundings(connection, layout, Pulse(), Logbook()), settings.session_timeout_ms)
    listener = _listen(settings.http_host, settings.http_port)
    failures: list[BaseException] = []

    @asynccontextmanager
    async def lifespan() -> AsyncIterator[None]:
        serving = asyncio.create_task(owner.run())
        serving.add_done_callback(lambda _: server.stop())
        log.info("service_started", partitions=partitions, http_port=listener.getsockname()[1])
        yield
        serving.cancel()
        await asyncio.wait([serving])
        if not serving.cancelled() and (error := serving.exception()):
            failures.append(error)

    @get
    async def live(scope: Scope) -> AsgiResponse:
        return AsgiResponse(b"live\n", 200)

    @get
    async def ready(scope: Scope) -> AsgiResponse:
        return (
            AsgiResponse(b"ready\n", 200) if owner.is_ready else AsgiResponse(b"not ready\n", 503)
        )

    routes = [("/health/live", live), ("/health/ready", ready)]
    broker = KafkaBroker(connection.bootstrap, logger=None)
    app = AsgiFastStream(broker, asgi_routes=routes, lifespan=lifespan, logger=None)
    server = _Server(uvicorn.Config(app, log_config=None, access_log=False, lifespan="on"))
    await server.serve([listener])
    with explained(connection):
        for failure in failures:
            raise failure
    log.info("service_stopped")


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise CannotRun(
            f"Can't listen on {host}:{port}: {error.strerror}. Choose another --http-port."
        ) from None
