"""Running a command's work on Kafka."""

import asyncio
import logging
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

import uvloop

from blackjack.common.kafka_errors import explained
from blackjack_contracts.connection import Connection

LEFTOVERS_SECONDS_MAX = 2.0

_Result = TypeVar("_Result")


def run_on_kafka(connection: Connection, work: Coroutine[Any, Any, _Result]) -> _Result:
    """Run `work` for a person: a failure is one sentence, without the client library's chatter."""
    for library in ("aiokafka", "asyncio"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    with explained(connection):
        return run(work)


def run(work: Coroutine[Any, Any, _Result]) -> _Result:
    """Run `work` in a loop of its own, which no task of aiokafka's can keep alive."""
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        try:
            return runner.run(work)
        finally:
            runner.run(_end_leftovers())


async def _end_leftovers() -> None:
    """asyncio would cancel each task once and then wait, but aiokafka swallows cancellations."""
    deadline = time.monotonic() + LEFTOVERS_SECONDS_MAX
    while (tasks := asyncio.all_tasks() - {asyncio.current_task()}) and time.monotonic() < deadline:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=0.05)
