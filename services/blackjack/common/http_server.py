"""The HTTP server of any of our processes, and its health and metrics routes."""

import asyncio
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ipaddress import ip_address

import uvicorn
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Scope
from uvicorn.protocols.http.h11_impl import H11Protocol

from blackjack.common.errors import CannotRun

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
}

STALL_SECONDS_MAX = 30  # A client that takes nothing of its answer for so long has stopped reading.
HEAD_SECONDS_MAX = 10  # For a request's line and headers, from the connection or the last answer.
_KERNEL_UNSENT_BYTES_MAX = 65_536  # Linux would queue 4 MB for each client that does not read.
# A Python that was built for old versions of Linux, as conda-forge's is, lacks the option's name.
_TCP_NOTSENT_LOWAT: int = getattr(socket, "TCP_NOTSENT_LOWAT", 25)


class _Connection(H11Protocol):
    """This drops a client that stops reading, or sends no request. uvicorn would wait for ever."""

    _stall_timer: asyncio.TimerHandle | None = None
    _head_timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)  # Writing pauses whenever anything is left unsent.
        self.app_state = self.app_state | {"reset_connection": self._reset}
        self._expect_a_request()

    def on_response_complete(self) -> None:
        self._head_timer.cancel()
        self._expect_a_request()  # Any byte would end uvicorn's own keep-alive timer.
        super().on_response_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._watch(None)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop_watching()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_watching()
        self._head_timer.cancel()
        self.app_state = {}  # It refers to this connection, which would wait for a collection.

    def _expect_a_request(self) -> None:
        self._head_timer = self.loop.call_later(HEAD_SECONDS_MAX, self._close_if_at, self.cycle)

    def _close_if_at(self, last_request: object) -> None:
        if self.cycle is last_request:
            self.transport.close()

    def _watch(self, unsent_before: int | None) -> None:
        if (unsent := self.transport.get_write_buffer_size()) == unsent_before:
            self._reset()
        else:
            self._stall_timer = self.loop.call_later(STALL_SECONDS_MAX, self._watch, unsent)

    def _stop_watching(self) -> None:
        if self._stall_timer:
            self._stall_timer.cancel()

    def _reset(self) -> None:
        if self in self.connections:
            no_linger = struct.pack("ii", 1, 0)  # The kernel too forgets what is unsent.
            connected = self.transport.get_extra_info("socket")
            connected.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
            self.transport.abort()


def reset_connection(scope: Scope) -> None:
    """End a request's connection at once, with whatever is unsent. ASGI has no message for it."""
    scope["state"]["reset_connection"]()


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower().removesuffix(".") == "localhost"


class HttpServer(uvicorn.Server):
    """The server listens as soon as it is made, and stops when `should_exit` is set."""

    def __init__(self, app: ASGIApp, host: str, port: int) -> None:
        config = uvicorn.Config(
            app,
            lifespan="on",
            http=_Connection,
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
        """Leave signals alone. uvicorn would raise one again, but a clean stop exits with 0."""
        yield


def health_routes(
    why_not_live: Callable[[], str | None],
    why_not_ready: Callable[[], str | None],
    exposition: Callable[[], bytes],
    remarks: Callable[[], list[str]] = list,
) -> list[Route]:
    """Make the health and metrics routes. `remarks` gives lines that follow the word "ready"."""

    async def live(_: Request) -> Response:
        return _verdict("live", why_not_live())

    async def ready(_: Request) -> Response:
        return _verdict("ready", why_not_ready(), *remarks())

    async def metrics(_: Request) -> Response:
        return Response(exposition(), 200, HEADERS, CONTENT_TYPE_PLAIN_0_0_4)

    return [Route("/health/live", live), Route("/health/ready", ready), Route("/metrics", metrics)]


def _verdict(state: str, why_not: str | None, *remarks: str) -> Response:
    lines = [f"not {state}: {why_not}"] if why_not else [state, *remarks]
    return Response("\n".join([*lines, ""]), 503 if why_not else 200, HEADERS, "text/plain")


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        cause = getattr(error, "strerror", "no such host")
        raise CannotRun(
            f"Can't listen on {host}:{port}: {cause}. Choose another --http-port or --http-host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, _KERNEL_UNSENT_BYTES_MAX)
    return listener
