"""The event loop of a command that uses Kafka, and the host of a long-running process."""

import asyncio
import logging
import resource
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

import uvloop

from blackjack.common.kafka_errors import explained
from blackjack.common.signals import on_stop
from blackjack_contracts._kafka.tasks import cancel_until_done
from blackjack_contracts.connection import Connection

LEFTOVERS_SECONDS_MAX = 2.0

_Result = TypeVar("_Result")


def run_on_kafka(connection: Connection, work: Coroutine[Any, Any, _Result]) -> _Result:
    """Run a command's `work`. A failure becomes one sentence, and the libraries log nothing."""
    for library in ("aiokafka", "asyncio"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    with explained(connection):
        return run(work)


def host(serve: Callable[[asyncio.Future[None]], Coroutine[Any, Any, None]]) -> None:
    """Run a service or a follower. `serve` gets a future that SIGTERM or SIGINT completes."""
    from blackjack.common import logs  # Slow to import.

    async def until_stopped() -> None:
        loop = asyncio.get_running_loop()
        stopping: asyncio.Future[None] = loop.create_future()

        def stop() -> None:
            if not stopping.done():
                stopping.set_result(None)

        on_stop(lambda: loop.is_closed() or loop.call_soon_threadsafe(stop))
        await serve(stopping)

    allow_open_files()
    logs.never_wait()
    run(until_stopped())
    logs.rate_limit.summarise()


def run(work: Coroutine[Any, Any, _Result]) -> _Result:
    """Run `work` in a loop of its own, which no task of aiokafka's can keep alive."""
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        try:
            return runner.run(work)
        finally:
            runner.run(_end_leftovers())


async def _end_leftovers() -> None:
    """End the remaining tasks. asyncio would cancel each once, which aiokafka may swallow."""
    with suppress(TimeoutError):
        async with asyncio.timeout(LEFTOVERS_SECONDS_MAX):
            while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
                await cancel_until_done(tasks, every=0.05)


def allow_open_files() -> None:
    """Lift the usual limit of 1,024. A partition has up to eight connections, a stream one."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # macOS refuses its own "unlimited".
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
