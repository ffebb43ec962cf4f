"""A few threads and a bounded queue for one kind of slow work, so that it holds up no other."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

WAITING_MAX = 256  # A request that waits holds little more than its connection.

_Result = TypeVar("_Result")


class Busy(Exception):
    """The queue is full."""


class Workers:
    """A ThreadPoolExecutor would not do: a process can't exit while one of its threads hangs."""

    def __init__(self, threads: int) -> None:
        self._free = asyncio.Semaphore(threads)
        self._waiting = 0

    async def run(self, work: Callable[[], _Result]) -> _Result:
        """If the caller is cancelled, work that has begun keeps its thread until it ends."""
        if self._waiting >= WAITING_MAX:
            raise Busy
        self._waiting += 1
        try:
            await self._free.acquire()
        finally:
            self._waiting -= 1
        result: Future[_Result] = Future()
        done = asyncio.wrap_future(result)
        done.add_done_callback(lambda _: self._free.release())
        Thread(target=_resolve, args=(result, work), daemon=True).start()
        return await asyncio.shield(done)


def _resolve(result: Future[_Result], work: Callable[[], _Result]) -> None:
    try:
        result.set_result(work())
    except Exception as error:
        result.set_exception(error)
