"""The HTTP server of any of our processes, and its health and metrics routes."""

import resource
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import uvicorn
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from blackjack.common.errors import CannotRun

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
}


class HttpServer(uvicorn.Server):
    """It listens from the moment that it is made, and stops when `should_exit` is set."""

    def __init__(self, app: ASGIApp, host: str, port: int) -> None:
        config = uvicorn.Config(
            app,
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)
        self._listener = _listen(host, port)
        self.host, self.port, *_ = self._listener.getsockname()

    async def serve_until_stopped(self) -> None:
        with self._listener:
            await self.serve([self._listener])

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own raises the signal again at the end, but a clean stop should exit with 0."""
        yield


def health_routes(
    why_not_live: Callable[[], str | None],
    why_not_ready: Callable[[], str | None],
    exposition: Callable[[], bytes],
    remarks: Callable[[], list[str]] = list,
) -> list[Route]:
    """`remarks` are lines that follow the word "ready"."""

    async def live(_: Request) -> Response:
        return _verdict("live", why_not_live())

    async def ready(_: Request) -> Response:
        return _verdict("ready", why_not_ready(), *remarks())

    async def metrics(_: Request) -> Response:
        return Response(exposition(), 200, HEADERS, CONTENT_TYPE_PLAIN_0_0_4)

    return [Route("/health/live", live), Route("/health/ready", ready), Route("/metrics", metrics)]


def allow_open_files() -> None:
    """A partition has up to eight connections, a stream one, and the usual soft limit is 1,024."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # macOS refuses its own "unlimited".
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _verdict(state: str, why_not: str | None, *remarks: str) -> Response:
    lines = [f"not {state}: {why_not}"] if why_not else [state, *remarks]
    return Response("\n".join([*lines, ""]), 503 if why_not else 200, HEADERS, "text/plain")


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        cause = getattr(error, "strerror", "no such host")
        raise CannotRun(
            f"Can't listen on {host}:{port}: {cause}. Choose another --http-port or --http-host."
        ) from None
