"""A connection that asks for nothing must not keep an open file for ever."""

import asyncio

import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from blackjack.common import http_server
from blackjack.playground.local_kafka.broker import LOOPBACK

LIMIT = 0.5
HEAD = b"GET / HTTP/1.1\r\nHost: localhost\r\n"


@pytest.fixture
async def connection(monkeypatch):
    async def slow(_):
        await asyncio.sleep(2 * LIMIT)
        return Response("done")

    monkeypatch.setattr(http_server, "HEAD_SECONDS_MAX", LIMIT)
    server = http_server.HttpServer(Starlette(routes=[Route("/", slow)]), LOOPBACK, 0)
    serving = asyncio.create_task(server.serve_until_stopped())
    reader, writer = await asyncio.open_connection(LOOPBACK, server.port)
    yield reader, writer
    writer.close()
    server.should_exit = True
    await serving


@pytest.mark.parametrize("sent", [b"", HEAD])
async def test_a_connection_without_a_whole_request_is_closed(connection, sent):
    reader, writer = connection
    writer.write(sent)
    assert await asyncio.wait_for(reader.read(), 30) == b""


async def test_slow_answers_are_given_and_then_half_a_request_is_not_waited_for(connection):
    reader, writer = connection
    writer.write((HEAD + b"\r\n") * 2)
    for _ in range(2):
        await reader.readuntil(b"done")
    writer.write(HEAD)
    assert await asyncio.wait_for(reader.read(), 30) == b""
