"""The ledger and the screens' database, in memory. Their SQL is real, and runs on the loop."""

import asyncio
import sqlite3
from contextlib import contextmanager, nullcontext, suppress
from functools import cache

from sqlalchemy import StaticPool, create_engine

from blackjack.api.database import Database
from blackjack.gateway.ledger import Ledger
from blackjack.record.follower.projection import Unavailable

_URL = "sqlite:///never-opened.db"


class _Connection(sqlite3.Connection):
    strikes = None  # The world's, while commits may fail.

    def commit(self):
        may_fail = self.in_transaction and self.strikes
        if may_fail and self.strikes("commit failed", "ledger"):
            self.rollback()
            raise sqlite3.OperationalError("the commit failed")
        super().commit()
        if may_fail and self.strikes("commit's answer lost", "ledger"):
            raise sqlite3.OperationalError("the commit's answer was lost")


class Store:
    """One database. Seeds share it, since SQLAlchemy compiles its statements for each engine."""

    def __init__(self, prepare):
        self.raw = sqlite3.connect(":memory:", factory=_Connection)
        self.engine = create_engine(_URL, creator=lambda: self.raw, poolclass=StaticPool)
        with self.engine.begin() as connection:
            prepare(connection)
        self._empty = sqlite3.connect(":memory:")
        self.raw.backup(self._empty)

    def emptied(self):
        self._empty.backup(self.raw)
        self.raw.strikes = None
        return self


@cache
def store(_name, prepare):
    return Store(prepare)


class InlineLedger(Ledger):
    """One replica's view of the ledger. The replica may be killed after any commit."""

    is_shared, name, turn = False, "the ledger", nullcontext()

    def __init__(self, world, replica):
        self.now, self.unpooled = world.now, world.ledger.engine
        self._world, self._replica = world, replica

    async def read(self, work, *arguments):
        await asyncio.sleep(self._world.pause())
        return self._transact(work, arguments)

    async def write(self, work, *arguments):
        world = self._world
        await asyncio.sleep(world.pause())
        if world.strikes("commit after its caller gave up", "ledger", 0.2):
            world.outside.spawn(self._write_later(work, arguments))
            raise Unavailable("no answer")
        before = world.ledger.raw.total_changes
        result = self._transact(work, arguments)
        if world.ledger.raw.total_changes > before:
            await self._replica.step(f"after {work.__name__.strip('_')}")
        return result

    write_once = write

    @contextmanager
    def failures(self):
        if self._world.is_during("ledger down"):
            raise Unavailable("the ledger is down")
        with super().failures():
            yield

    def _transact(self, work, arguments):
        with self.failures(), self.unpooled.begin() as connection:
            return work(connection, *arguments)

    async def _write_later(self, work, arguments):
        await asyncio.sleep(self._world.chance.uniform(0, 3))
        with suppress(Unavailable):
            self._transact(work, arguments)


class InlineDatabase(Database):
    def __init__(self, engine):
        super().__init__(engine.url)
        self.writer = self._readers = self._lone_readers = engine
