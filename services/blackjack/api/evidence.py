"""What proves a round: its extract, its page and a player's receipt.

Only the few threads that build pages and receipts ever hold a whole round, and they never wait for
the signed log. So a crowd of requests takes bounded memory, and a log that hangs stops no page.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from threading import Thread
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from blackjack.api import queries
from blackjack.api.answers import Refused
from blackjack.api.database import Database
from blackjack.api.queries import RoundRow
from blackjack.api.rows import TableRow
from blackjack.api.views import find_round
from blackjack.common.logs import log_error
from blackjack.notary.signed_log.receipts import Claim
from blackjack.record import search
from blackjack.record.gap_marker import gap_marker_line
from blackjack.record.period import Period
from blackjack.reports.explain import signed
from blackjack.reports.explain.narrator import Reader
from blackjack.reports.explain.page import round_page
from blackjack.reports.explain.phrases import say
from blackjack.reports.explain.signed import LogResult
from blackjack.reports.explain.story import Story, tell
from blackjack_contracts.fields import Json

ROUND_EVENTS_MAX = 250_000  # About 100 MB to hold. Only a flood of stale commands makes so many.
BUILD_THREADS = 2  # Each holds one round. With two, one large round does not delay the small ones.
LOG_THREADS = 8  # Each mostly waits for the log's host, for about five files in turn.
LOG_SECONDS_MAX = 8  # The wait for a thread counts. After it, a page says the log was not read.
ANSWER_SECONDS_MAX = 45  # For a whole page or receipt. A proxy usually gives up after 60.
CHUNK_EVENTS = 256  # An extract is sent in parts of about 100 KB, so a slow reader holds no more.
WAITING_MAX = 256  # In each queue. A request that waits holds little more than its connection.

_Result = TypeVar("_Result")


class Busy(Exception):
    """The queue is full."""


class Workers:
    """A few threads and a bounded queue for one kind of slow work, so that it holds up no other.

    A ThreadPoolExecutor would keep the process from exiting while one of its threads hangs.
    """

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


class LogAddress(NamedTuple):
    location: str
    key: str  # The verifier key, which a log does not hold.
    witness_keys: tuple[str, ...] = ()  # Each must have cosigned before a receipt is given out.


class _StoredRound(NamedTuple):
    table: TableRow
    row: RoundRow
    config: Json
    last: int  # The seq of the last event of the command that ended the round.

    @property
    def gap_marker(self) -> bytes:
        return gap_marker_line(self.row.table_id, self.row.first_seq, self.config)


class Evidence:
    def __init__(self, database: Database, log: LogAddress | None) -> None:
        self._database, self._log = database, log
        self._builders, self._log_readers = Workers(BUILD_THREADS), Workers(LOG_THREADS)
        self._extractor = Workers(1)

    async def page(self, round_id: str, player: str | None, language: str | None = None) -> str:
        """With a log, the page says how the round stands in it, and holds the player's receipt.

        `language` is a tag such as `it` or `it-IT`. An unknown language gives English.
        """
        async with _time_limit():
            check = await self._check(round_id, player, self._log) if self._log else None
            return await self._builders.run(partial(self._page, round_id, player, check, language))

    async def receipt(self, round_id: str, player: str) -> str:
        if self._log is None:
            raise Refused(404, "This service has no signed log. Start it with --log and --log-key.")
        async with _time_limit():
            check = await self._check(round_id, player, self._log)
        if check is signed.NOT_SIGNED_YET:
            raise Refused(409, "The round is still open, or not signed yet. Try again.")
        if check is signed.NOT_COSIGNED_YET:
            raise Refused(409, "A required witness has not cosigned the log yet. Try again.")
        if check.standing != "verified":
            raise Refused(503, str(check.says))
        if check.receipt is None:
            raise Refused(404, "The player has no part in this round.", "player")
        return check.receipt

    async def extract(self, round_id: str, player: str | None) -> AsyncIterator[bytes]:
        """Any refusal is raised before the first chunk. A later failure breaks off the answer."""
        async with _time_limit():
            round_ = await self._extractor.run(partial(self._find, round_id, player))
        if player is not None:
            advice = "An extract holds every bettor's bets. A player can have /page and /receipt."
            raise Refused(403, advice, "player")
        return self._chunks(round_)

    async def _chunks(self, round_: _StoredRound) -> AsyncIterator[bytes]:
        yield round_.gap_marker + b"\n"
        for first in range(round_.row.first_seq, round_.last + 1, CHUNK_EVENTS):
            last = min(first + CHUNK_EVENTS - 1, round_.last)
            async with _time_limit():
                lines = await self._extractor.run(partial(self._lines, round_.table, first, last))
            yield b"\n".join([*lines, b""])

    async def _check(self, round_id: str, player: str | None, log: LogAddress) -> LogResult:
        claim = await self._builders.run(partial(self._claim, round_id, player))
        if isinstance(claim, LogResult):
            return claim
        try:
            async with asyncio.timeout(LOG_SECONDS_MAX):
                check = await self._log_readers.run(partial(signed.check_claim, claim, *log))
        except (TimeoutError, Busy):
            late = TimeoutError("the signed log's host is too slow, or does not answer")
            check = replace(signed.UNREADABLE, error=late)
        log_error("receipt_failed", "error", check.error)
        return check

    def _claim(self, round_id: str, player: str | None) -> Claim | LogResult:
        return signed.claim_to_check(self._whole_extract(self._find(round_id, player)), player)

    def _page(
        self, round_id: str, player: str | None, check: LogResult | None, language: str | None
    ) -> str:
        with self._database.snapshot() as connection:
            round_ = _stored(connection, round_id, player)
            table, row = round_.table, round_.row
            late = list(queries.late_lines(connection, table, round_id, player)) if player else []
            commitment = queries.event_at(connection, table, row.first_seq)["commitment"]
            is_seed_reused = queries.is_seed_reused(connection, row, commitment)
        lines = self._whole_extract(round_) + late
        found = search.find_round(enumerate(lines, 1), search.Wanted(round=round_id))
        story = tell(found, Reader(player), Period())
        if is_seed_reused:
            story = _with_reused_seed(story)
        if check is None or self._log is None:
            return round_page(story, language=language)
        story, (_, key, witnesses) = check.applied_to(story), self._log
        return round_page(story, check.receipt, key, witness_keys=witnesses, language=language)

    def _find(self, round_id: str, player: str | None) -> _StoredRound:
        with self._database.snapshot() as connection:
            return _stored(connection, round_id, player)

    def _whole_extract(self, round_: _StoredRound) -> list[bytes]:
        return [round_.gap_marker, *self._lines(round_.table, round_.row.first_seq, round_.last)]

    def _lines(self, table: TableRow, first: int, last: int) -> list[bytes]:
        return list(queries.lines_in_steps(self._database.snapshot, table, first, last))


def _stored(connection: Connection, round_id: str, player: str | None) -> _StoredRound:
    table, row = find_round(connection, round_id, player)
    # One more event follows round_ended in its command: the next round opens, or the table closes.
    last = row.last_seq + 1 if row.last_seq else table.seq
    if last - row.first_seq >= ROUND_EVENTS_MAX:
        advice = "Use 'blackjack audit round' for it."
        raise Refused(422, f"The round has over {ROUND_EVENTS_MAX} events. {advice}")
    rules = queries.rules_at(connection, row.table_id, row.rules_seq)
    config = {"mode": table.mode, "currency": table.currency, "rules": rules}
    return _StoredRound(table, row, config, last)


def _with_reused_seed(story: Story) -> Story:
    """The sentences don't name the other round, since its table may be another player's."""
    judgement = story.judgement if story.standing == "faulty" else say("audit.seed_not_secret")
    findings = [*story.findings, say("audit.seed_reused")]
    return replace(story, standing="faulty", judgement=judgement, findings=findings)


@asynccontextmanager
async def _time_limit() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(ANSWER_SECONDS_MAX):
            yield
    except (TimeoutError, Busy):
        raise Refused(503, "Too many pages, receipts or extracts are waiting. Try again.") from None
