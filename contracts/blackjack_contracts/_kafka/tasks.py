"""Ending tasks that run aiokafka, which swallows a cancellation now and then."""

import asyncio
from collections.abc import Collection
from typing import Any


async def cancel_until_done(tasks: Collection[asyncio.Task[Any]], *, every: float) -> None:
    """Cancel the tasks until all have ended. Each try leaves them `every` seconds to clean up."""
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=every)
