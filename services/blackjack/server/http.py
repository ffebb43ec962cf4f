"""The HTTP routes. All of them only read: none holds a producer, or takes a request's body."""

import asyncio
import functools
from collections.abc import Awaitable, Callable

import orjson
from faststream.asgi import AsgiResponse, get
from faststream.asgi.types import ASGIApp, Scope
from prometheus_client import CollectorRegistry, Info, ProcessCollector
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from blackjack.server.contract_page import contract_page
from blackjack.server.health import Health
from blackjack.server.metrics import Metrics
from blackjack_contracts.asyncapi import document
from blackjack_contracts.topics import Topics

_TEXT = "text/plain; charset=utf-8"
_HTML = "text/html; charset=utf-8"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
}


def registry_of(health: Health, metrics: Metrics, **about: str) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(metrics)
    registry.register(health)
    Info("blackjack", "The version, and the active key.", registry=registry).info(about)
    ProcessCollector(namespace="blackjack", registry=registry)
    return registry


def routes(
    health: Health, registry: CollectorRegistry, topics: Topics
) -> list[tuple[str, ASGIApp]]:
    async def metrics() -> AsgiResponse:
        return _response(generate_latest(registry), CONTENT_TYPE_PLAIN_0_0_4)

    def frozen() -> str:
        """No restart or other process would cure it, so it does not make this one unready."""
        return "".join(
            f"but an open transaction holds partition {number} of {topic} at offset {each.offset}\n"
            for (topic, number), each in health.frozen().items()
        )

    page = _made_once(lambda: contract_page(document(topics)).encode(), _HTML)
    answers = {
        "/health/live": _verdict("live", health.why_not_live),
        "/health/ready": _verdict("ready", health.why_not_ready, frozen),
        "/metrics": metrics,
        "/": page,
        "/asyncapi": page,
        "/asyncapi.json": _made_once(lambda: orjson.dumps(document(topics)), "application/json"),
    }
    return [(path, _route(answer)) for path, answer in answers.items()]


_Answer = Callable[[], Awaitable[AsgiResponse]]


def _route(answer: _Answer) -> ASGIApp:
    @get
    async def handle(scope: Scope) -> AsgiResponse:
        return await answer()

    return handle


def _verdict(
    state: str, why_not: Callable[[], str | None], remarks: Callable[[], str] = str
) -> _Answer:
    async def answer() -> AsgiResponse:
        if cause := why_not():
            return _response(f"not {state}: {cause}\n".encode(), _TEXT, 503)
        return _response(f"{state}\n{remarks()}".encode(), _TEXT)

    return answer


def _made_once(make: Callable[[], bytes], content_type: str) -> _Answer:
    cached = functools.cache(make)

    async def answer() -> AsgiResponse:
        return _response(await asyncio.to_thread(cached), content_type)  # Tables play on meanwhile.

    return answer


def _response(body: bytes, content_type: str, status: int = 200) -> AsgiResponse:
    return AsgiResponse(body, status, {"Content-Type": content_type, **_HEADERS})
