"""Each test with `transport` runs twice: over in-process tables, and over Kafka."""

import asyncio
import uuid

import pytest

from blackjack.embedded.in_process import InProcess
from blackjack_contracts.client.kafka import KafkaTransport
from tests.support.casino import Casino
from tests.support.scripted import LAUNCHER, Scripted


@pytest.fixture(scope="module")
def served(bootstrap, tmp_path_factory):
    """One service for a whole file of tests, each of which has tables of its own."""
    casino = Casino(bootstrap, tmp_path_factory.mktemp("served"))
    asyncio.run(casino.__aenter__())
    try:
        asyncio.run(casino.serve(launcher=LAUNCHER))
        yield casino
    finally:
        asyncio.run(casino.__aexit__())


@pytest.fixture(params=["in_process", pytest.param("kafka", marks=pytest.mark.kafka)])
def casino_or_none(request):
    return request.getfixturevalue("served") if request.param == "kafka" else None


@pytest.fixture
async def transport(casino_or_none):
    """Makes a new transport to the same tables."""
    if casino_or_none:
        yield lambda: KafkaTransport(casino_or_none.connection)
    else:
        async with InProcess(seeds=Scripted()) as tables:
            yield tables.transport


@pytest.fixture
def name():
    return f"table-{uuid.uuid4().hex[:8]}"
