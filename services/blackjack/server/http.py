"""The HTTP routes. All of them only read: none holds a producer, or takes a request's body."""

import functools

import orjson
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from blackjack.server.contract_page import contract_page
from blackjack.server.health import Health
from blackjack_contracts.asyncapi import document
from blackjack_contracts.topics import Topics

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
}


def http_app(health: Health, topics: Topics) -> Starlette:
    async def live(_: Request) -> Response:
        return _verdict("live", health.why_not_live())

    async def ready(_: Request) -> Response:
        # No restart or other process would cure these, so they don't make this one unready.
        frozen = [
            f"but an open transaction holds partition {number} of {topic} at offset {each.offset}"
            for (topic, number), each in health.frozen().items()
        ]
        return _verdict("ready", health.why_not_ready(), *frozen)

    async def metrics(_: Request) -> Response:
        return Response(health.exposition(), 200, _HEADERS, CONTENT_TYPE_PLAIN_0_0_4)

    # These two are not async, so Starlette makes them on a thread while the tables play on.
    def page(_: Request) -> Response:
        return Response(_page(topics), 200, _HEADERS, "text/html")

    def asyncapi(_: Request) -> Response:
        return Response(_document(topics), 200, _HEADERS, "application/json")

    return Starlette(
        routes=[
            Route("/health/live", live),
            Route("/health/ready", ready),
            Route("/metrics", metrics),
            Route("/", page),
            Route("/asyncapi", page),
            Route("/asyncapi.json", asyncapi),
        ]
    )


def _verdict(state: str, why_not: str | None, *remarks: str) -> Response:
    lines = [f"not {state}: {why_not}"] if why_not else [state, *remarks]
    return Response("\n".join([*lines, ""]), 503 if why_not else 200, _HEADERS, "text/plain")


@functools.cache
def _page(topics: Topics) -> str:
    return contract_page(document(topics))


@functools.cache
def _document(topics: Topics) -> bytes:
    return orjson.dumps(document(topics))
