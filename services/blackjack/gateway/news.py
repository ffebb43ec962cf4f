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


class News:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiters: dict[int, list[asyncio.Event]] = {}  # By the tag of a name.

    def tell(self, names: Collection[str]) -> None:
        """Any thread may call this."""
        self._tell_tags([tag_of(name) for name in names])

    async def relay(self, ledger: Ledger) -> None:
        """Pass on the other replicas' news, until cancelled."""
        is_over = threading.Event()
        if ledger.is_shared:
            listening = partial(listen, ledger.unpooled, CHANNEL, self._tell_tags, is_over)
            threading.Thread(target=listening, daemon=True).start()
        try:
            await asyncio.Future()
        finally:
            is_over.set()

    async def until(
        self,
        name: str,
        look: Callable[[], Awaitable[_Found]],
        is_enough: Callable[[_Found], object],
    ) -> _Found:
        """Look again at each news of `name`. Return the last find, even if time has run out."""
        deadline = self._loop.time() + WAIT_SECONDS_MAX
        with self.watching(name) as wait:
            while not is_enough(found := await look()) and self._loop.time() < deadline:
                await wait()
        return found

    @contextmanager
    def watching(self, name: str) -> Iterator[Callable[[], Awaitable[None]]]:
        """Give a function that waits for the next news of `name`, or until it is time to poll."""
        tag, has_news = tag_of(name), asyncio.Event()

        async def wait() -> None:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await has_news.wait()
            has_news.clear()

        self._waiters.setdefault(tag, []).append(has_news)
        try:
            yield wait
        finally:
            self._waiters[tag].remove(has_news)
            if not self._waiters[tag]:
                del self._waiters[tag]

    def _tell_tags(self, tags: Collection[int]) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._wake, tags)

    def _wake(self, tags: Collection[int]) -> None:
        for tag in tags:
            for has_news in self._waiters.get(tag, ()):
                has_news.set()
