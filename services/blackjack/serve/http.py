"""The HTTP routes. All of them only read: none holds a producer, or takes a request's body."""

import functools

import orjson
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from blackjack.common.http_server import HEADERS, health_routes
from blackjack.common.schema_page import listed_values, schema_page
from blackjack.serve.health import Health
from blackjack_contracts.asyncapi import document
from blackjack_contracts.fields import Json
from blackjack_contracts.topics import Topics


def http_app(health: Health, topics: Topics) -> Starlette:
    def frozen() -> list[str]:
        """No restart or other process would cure a frozen partition, so this one stays ready."""
        return [
            f"but an open transaction holds partition {number} of {topic} at offset {each.offset}"
            for (topic, number), each in health.frozen().items()
        ]

    # These two are not async, so Starlette makes them on a thread while the tables play on.
    def page(_: Request) -> Response:
        return Response(_page(topics), 200, HEADERS, "text/html")

    def asyncapi(_: Request) -> Response:
        return Response(_document(topics), 200, HEADERS, "application/json")

    return Starlette(
        routes=[
            *health_routes(health.why_not_live, health.why_not_ready, health.exposition, frozen),
            Route("/", page),
            Route("/asyncapi", page),
            Route("/asyncapi.json", asyncapi),
        ]
    )


def contract_page(contract: Json) -> str:
    refusals = {}
    for name, message in contract["components"]["messages"].items():
        reason = message["payload"].get("properties", {}).get("reason", {})
        if codes := list(filter(None, listed_values(reason))):  # Other reasons are free text.
            refusals[name] = codes
    return schema_page(__package__, "contract_page.html", contract | {"refusals": refusals})


@functools.cache
def _page(topics: Topics) -> str:
    return contract_page(document(topics))


@functools.cache
def _document(topics: Topics) -> bytes:
    return orjson.dumps(document(topics))
