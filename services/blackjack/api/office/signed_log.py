"""What the office asks of the signed log. A log that hangs holds up no page for long."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from blackjack.api.evidence import Busy, LogAddress, Workers
from blackjack.common.errors import CannotRun
from blackjack.common.logs import log_error
from blackjack.notary.signed_log.entries import read_entry
from blackjack.notary.signed_log.reader import SignedLog
from blackjack.notary.signed_log.receipts import Claim
from blackjack.reports.explain import signed
from blackjack_contracts.receipts.notes import VerifierKey
from blackjack_contracts.receipts.text import NotProven
from blackjack_contracts.receipts.tree import leaf_hash
from blackjack_contracts.versions import UpgradeNeeded

THREADS = 4  # The office has its own, so that staff never hold up players' pages.
SECONDS_MAX = 5  # Then a page says that the log could not be read.

_Result = TypeVar("_Result")
_TOO_SLOW = "the signed log's host is too slow, or does not answer"


class LogEnd(NamedTuple):
    entries: int
    time: int | None  # That of the last entry's event.
    has_round: bool


class Unread(Exception):
    """The log could not be read, or is not sound. The text says why."""


class LogReader:
    def __init__(self, address: LogAddress) -> None:
        self.address, self._workers = address, Workers(THREADS)

    async def check(self, claim: Claim) -> signed.LogResult:
        try:
            result = await self._run(partial(signed.check_claim, claim, *self.address))
        except Unread as error:
            log_error("receipt_failed", "error", error)
            return signed.UNREADABLE
        log_error("receipt_failed", "error", result.error)
        return result

    async def end(self, round_: tuple[str, int] | None) -> LogEnd:
        """Where the log ends, and whether it has the round of this table and number."""
        return await self._run(partial(self._end, round_))

    def _end(self, round_: tuple[str, int] | None) -> LogEnd:
        log = SignedLog(self.address.location, VerifierKey.parse(self.address.key))
        last = [read_entry(entry)["time"] for entry in log.entries(max(log.size - 1, 0))]
        has_round = False
        for index, entry in log.entries_of(*round_) if round_ else ():
            log.path_to(leaf_hash(entry), index)  # The index is not signed, so prove the entry.
            fields = read_entry(entry)
            has_round |= (fields["table"], fields.get("round")) == round_
        return LogEnd(log.size, last[0] if last else None, has_round)

    async def _run(self, work: Callable[[], _Result]) -> _Result:
        def attempt() -> _Result | Unread:
            """A thread may outlast its request, and then nobody would take its exception."""
            try:
                return work()
            except (CannotRun, NotProven, UpgradeNeeded) as error:
                return Unread(str(error).removesuffix("."))

        try:
            async with asyncio.timeout(SECONDS_MAX):
                result = await self._workers.run(attempt)
        except (TimeoutError, Busy):
            raise Unread(_TOO_SLOW) from None
        if isinstance(result, Unread):
            raise result
        return result
