"""The real tables inside your own event loop, for the same client that talks to Kafka."""

import asyncio
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Self

from blackjack.common.errors import CannotRun
from blackjack.engine.inputs import SeedSource
from blackjack.record.lines import lines_in
from blackjack.serve.runtime.house import House
from blackjack.serve.runtime.journal import Journal, own_keyring
from blackjack_contracts.client import ClientError, Position
from blackjack_contracts.client.transport import Received, Transport
from blackjack_contracts.commands import Command
from blackjack_contracts.money import Gap

__all__ = ["InProcess"]


class InProcess:
    """Use it with `async with`, and give each client a `transport()` of its own.

    With a `journal` the events are durable before anyone sees them, the key is kept beside it in
    JOURNAL.key, and a later run goes on from both. All events also stay in memory, in `events`.
    Without `keeps_events` they don't, and a transport gives only dead letters. That suits a long
    run whose readers follow the journal.
    """

    def __init__(
        self,
        journal: str | PathLike[str] | None = None,
        *,
        seeds: SeedSource | None = None,
        keeps_events: bool = True,
    ) -> None:
        self.events: list[bytes] = []
        self.dead_letters: list[bytes] = []
        self._path = Path(journal) if journal else None
        self._seeds, self._keeps_events = seeds, keeps_events
        self._written = asyncio.Event()
        self._next_commit: asyncio.Handle | None = None
        self._is_commit_due = False
        self._failure: str | None = "Use InProcess in an 'async with' block."

    async def __aenter__(self) -> Self:
        with ExitStack() as stack:
            journal = stack.enter_context(Journal(self._path)) if self._path else None
            self._house = House(self._seeds or own_keyring(journal), journal)
            if journal and self._keeps_events:
                self.events = [line for _, line in lines_in(journal.path)]
            self._files = stack.pop_all()
        self._failure = None
        self._commit()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._stop("The in-process tables are closed.")
        self._files.close()

    def transport(self) -> Transport:
        return _InProcessTransport(self)

    def take(self, raw: bytes) -> None:
        """Hand the tables any bytes, as a producer of your own would."""
        self._check()
        if letter := self._house.take(raw):
            self.dead_letters.append(letter.model_dump_json(exclude_none=True).encode())
        if not self._is_commit_due:  # The commands of one turn of the loop share one write.
            self._is_commit_due = True
            self._commit_in(0)

    def _commit_in(self, seconds: float | None) -> None:
        if self._next_commit:
            self._next_commit.cancel()
        if seconds is not None:
            self._next_commit = asyncio.get_running_loop().call_later(seconds, self._commit)

    def _commit(self) -> None:
        self._is_commit_due = False
        try:
            self._house.expire_due_windows()
            written = self._house.commit()
        except CannotRun as error:
            self._stop(str(error))
        else:
            if self._keeps_events:
                self.events += written.splitlines()
            self._commit_in(self._house.seconds_to_next_expiry())
            self._wake()

    def _stop(self, why: str) -> None:
        self._failure = self._failure or why
        self._commit_in(None)
        self._wake()

    def _wake(self) -> None:
        self._written.set()
        self._written.clear()

    def _check(self) -> None:
        if self._failure:
            raise ClientError(self._failure)


class _InProcessTransport:
    """One partition, whose offsets count its records."""

    def __init__(self, tables: InProcess) -> None:
        self._tables = tables
        self._events = self._letters = 0

    async def open(self, start: Position | None, reads_all: bool) -> Position:
        self._tables._check()
        self._events, self._letters = len(self._tables.events), len(self._tables.dead_letters)
        if start is not None:
            if start.events.get(0, 0) > self._events or len(start.events) > 1:
                raise Gap(
                    "The stored position is not for these tables. Check that this is the "
                    "same journal."
                )
            self._events = start.events.get(0, 0)
            self._letters = min(self._letters, start.dead_letters.get(0, 0))  # None is journalled.
        seqs = start.seqs if start else {}
        return Position(events={0: self._events}, dead_letters={0: self._letters}, seqs=seqs)

    async def send(self, command: Command, traceparent: str | None) -> None:
        self._tables.take(command.to_json())

    async def receive(self) -> list[Received]:
        tables = self._tables
        while (self._events, self._letters) == (len(tables.events), len(tables.dead_letters)):
            tables._check()
            await tables._written.wait()
        records = _records(True, tables.events, self._events)
        records += _records(False, tables.dead_letters, self._letters)
        self._events, self._letters = len(tables.events), len(tables.dead_letters)
        return records

    async def close(self) -> None:
        pass


def _records(are_events: bool, log: list[bytes], start: int) -> list[Received]:
    return [Received(are_events, 0, offset, log[offset]) for offset in range(start, len(log))]
