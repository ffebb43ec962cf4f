"""A wallet whose books are right, and whose answers can't be relied on."""

import asyncio
from collections import Counter

from tests.gateway.books import START, Books

LATE_SECONDS = (5.5, 14)  # The gateway has given up by then, and may have rolled back.


class FaultyWallet:
    def __init__(self, chance, fault_rate):
        self.books, self.confirmed, self.faults = Books(), set(), Counter()
        self.fault_rate, self.is_down, self.under_way = fault_rate, False, 0
        self._chance = chance

    async def answer(self, name, call):
        """Return the status. The caller must not cancel this when it stops waiting."""
        self.books.calls.append((name, call))
        self.under_way += 1
        if self.is_down:
            status = await self._chance.choice((self.fails, self.hangs))(name, call)
        elif name != "balance" and self._chance.random() < self.fault_rate:
            fault = self._chance.choice(FAULTS)
            self.faults[f"wallet {fault.__name__.replace('_', ' ')}"] += 1
            status = await fault(self, name, call)
        else:
            status = self.books.apply(name, call)
        if (name, status) == ("debit", 200):
            self.confirmed.add(call["transaction"])
        self.under_way -= 1
        return status

    def seen(self):
        """The wallet's part of the checker's `History`."""
        books = self.books
        gains = {account: balance - START for account, balance in books.balances.items()}
        about = {"calls": books.calls, "confirmed": self.confirmed, "gains": gains}
        return about | {"taken": dict(books.debits), "closed": set(books.closes)}

    async def fails(self, name, call):
        return self._chance.choice((500, 503, 409 if name == "debit" else 403))

    async def hangs(self, _name, _call):
        await asyncio.sleep(LATE_SECONDS[0])
        return 504

    async def applies_and_fails(self, name, call):
        self.books.apply(name, call)
        return 500

    async def answers_slowly(self, name, call):
        await asyncio.sleep(self._chance.uniform(0.5, 4.9))
        return self.books.apply(name, call)

    async def answers_too_late(self, name, call):
        status = self.books.apply(name, call)
        await asyncio.sleep(self._chance.uniform(*LATE_SECONDS))
        return status

    async def applies_too_late(self, name, call):
        await asyncio.sleep(self._chance.uniform(*LATE_SECONDS))
        return self.books.apply(name, call)


FAULTS = (
    FaultyWallet.fails,
    FaultyWallet.hangs,
    FaultyWallet.applies_and_fails,
    FaultyWallet.answers_slowly,
    FaultyWallet.answers_too_late,
    FaultyWallet.applies_too_late,
)
