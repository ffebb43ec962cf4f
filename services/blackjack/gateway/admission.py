"""Admission control: a crowd waits before its work begins, and not in the middle of it.

The ledger serves its callers in order. If a whole crowd could queue there, a debit that the wallet
has answered would wait behind it, miss its time limit, and be rolled back.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from blackjack.api.answers import Refused
from blackjack.common.logs import Kind, log

ADMITTED_MAX = 32  # Enough to keep the ledger busy, and few enough for it to serve in a moment.
# All of a live table's players ask for their money or the games at the same moment. This is enough
# to keep the ledger's threads busy, and so few that a bet or a decision hardly waits behind them.
LOOKUPS_MAX = 8
WAIT_SECONDS_MAX = 10
_FEW_LINES = Kind(lines_max=3)


class Admission:
    """One kind of work. Each kind has its own queue, so that a crowd of one delays no other."""

    def __init__(self, work: str, places: int | None = None) -> None:
        self._work, self._places = work, asyncio.Semaphore(places or ADMITTED_MAX)

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(WAIT_SECONDS_MAX):
                await self._places.acquire()
        except TimeoutError:
            raise busy(self._work) from None
        try:
            yield
        finally:
            self._places.release()


def busy(work: str) -> Refused:
    log.warning("gateway_busy", work=work, rate_limit=_FEW_LINES)
    return Refused(503, "This process is busy, and nothing was done. Try again.")
