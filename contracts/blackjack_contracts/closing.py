"""Closing an aiokafka client, which may hang or raise while it closes."""

import asyncio
from collections.abc import Awaitable

CLOSE_SECONDS_MAX = 2.0


async def close_quietly(closing: Awaitable[None]) -> bool:
    """Whether it ended in time. In its own task, since it can raise a stray CancelledError."""
    task = asyncio.ensure_future(closing)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([task], timeout=CLOSE_SECONDS_MAX)
    return not task.cancel()
