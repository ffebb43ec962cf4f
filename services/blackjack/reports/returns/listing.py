"""A list that counts all its entries, and keeps only so many."""

from heapq import heappush, heappushpop

from blackjack_contracts.fields import Json


class Listing:
    """It keeps those of the highest rank, and among equals the earliest."""

    def __init__(self, limit: int) -> None:
        self._limit, self._count = limit, 0
        self._kept: list[tuple[int, int, int, Json]] = []

    def add(self, entry: Json, time: int, rank: int = 0) -> None:
        self._count += 1
        push = heappush if len(self._kept) < self._limit else heappushpop
        push(self._kept, (rank, -time, -self._count, entry))

    def summary(self) -> Json:
        return {"count": self._count, "listed": [kept[-1] for kept in sorted(self._kept)[::-1]]}
