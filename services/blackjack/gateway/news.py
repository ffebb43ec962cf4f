"""Waking whoever waits for a change in the ledger. News is only a hint, so waiters also poll."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

from blackjack.api.postgres import listen, tag_of
from blackjack.gateway.ledger import Ledger

CHANNEL = "blackjack_gateway"
MONEY_DUE = "money due"  # Other news is named by the id of its request or its table.
POLL_SECONDS = 0.5
WAIT_SECONDS_MAX = 5  # How long a request waits for a table to answer.

_Found = TypeVar("_Found")


class Watch:
    """One waiter's interest in one name."""

    def __init__(self) -> None:
        self.has_news = asyncio.Event()

    async def wait(self) -> None:
        """Wait for the next news, or until it is time to poll."""
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await self.has_news.wait()
        self.has_news.clear()

    async def until(
        self,
        found: _Found,
        look: Callable[[], Awaitable[_Found]],
        is_enough: Callable[[_Found], object],
    ) -> _Found:
        """Call `look` after each piece of news, and return its first result that `is_enough`.

        If time runs out, this returns the latest result.
        """
        now = asyncio.get_running_loop().time
        deadline = now() + WAIT_SECONDS_MAX
        while not is_enough(found) and now() < deadline:
            await self.wait()
            found = await look()
        return found


class News:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiters: dict[int, list[Watch]] = {}  # By the tag of a name.

    def tell(self, names: Collection[str]) -> None:
        """Any thread may call this."""
        self._tell_tags([tag_of(name) for name in names])

    async def relay(self, ledger: Ledger) -> None:
        """Pass on the other replicas' news, until cancelled."""
        is_over = threading.Event()
        if ledger.is_shared:
            listening = partial(
                listen, ledger.unpooled, CHANNEL, ledger.sender, self._tell_tags, is_over
            )
            threading.Thread(target=listening, daemon=True).start()
        try:
            await asyncio.Future()
        finally:
            is_over.set()

    @contextmanager
    def watching(self, name: str) -> Iterator[Watch]:
        """Begin to watch before you cause the change, so that its news can't be missed."""
        tag, watch = tag_of(name), Watch()
        self._waiters.setdefault(tag, []).append(watch)
        try:
            yield watch
        finally:
            self._waiters[tag].remove(watch)
            if not self._waiters[tag]:
                del self._waiters[tag]

    def _tell_tags(self, tags: Collection[int]) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._wake, tags)

    def _wake(self, tags: Collection[int]) -> None:
        for tag in tags:
            for watch in self._waiters.get(tag, ()):
                watch.has_news.set()
