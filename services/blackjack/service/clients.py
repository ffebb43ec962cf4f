"""Short-lived Kafka clients, which close however their work ends."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.admin import AIOKafkaAdminClient

from blackjack_contracts.closing import close_quietly
from blackjack_contracts.connection import Connection

CALL_SECONDS_MAX = 10.0  # aiokafka retries most calls for ever.
RETRY_BACKOFF_MS = 20


@asynccontextmanager
async def admin_client(connection: Connection) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(**connection.options())
    try:
        await in_time(admin.start())
        yield admin
    finally:
        await close_quietly(admin.close())


@asynccontextmanager
async def consumer_client(connection: Connection, **more: Any) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer that reads only what committed, and never moves or stores an offset by itself."""
    settings = {
        "isolation_level": "read_committed",
        "enable_auto_commit": False,
        "auto_offset_reset": "none",
        "retry_backoff_ms": RETRY_BACKOFF_MS,
    }
    consumer = AIOKafkaConsumer(**connection.options(), **(settings | more))
    try:
        await in_time(consumer.start())
        yield consumer
    finally:
        await close_quietly(_stop(consumer))


async def _stop(consumer: AIOKafkaConsumer) -> None:
    try:
        await consumer.stop()
    finally:
        await consumer._client.close()  # In an outage `stop` raises before it gets this far.


async def in_time(call: Awaitable[Any]) -> Any:
    async with asyncio.timeout(CALL_SECONDS_MAX):
        return await call
