"""The tables for operations, with how far behind the database and the signed log are."""

from typing import NamedTuple, get_args

from fastapi import APIRouter
from pydantic import TypeAdapter
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from blackjack.api import paging, queries, searches, views
from blackjack.api.office.pages import Id
from blackjack.api.office.signed_log import LogReader, Unread
from blackjack.api.office.visit import TheVisit, Visit
from blackjack.api.queries import LobbyFilter
from blackjack.api.rows import TableRow
from blackjack.common.clock import wall_time
from blackjack.common.wording import counted
from blackjack_contracts.fields import Name, TableStatus

BEHIND_SECONDS_MAX = 10  # Both are updated each second, so a longer delay is shown as a warning.

_FIRST: tuple[TableStatus, ...] = ("halted", "closing", "open")
STATUSES = (*_FIRST, *(each for each in get_args(TableStatus) if each not in _FIRST))
_KEY: TypeAdapter[tuple[TableStatus, str]] = TypeAdapter(tuple[TableStatus, Name])

router = APIRouter(prefix="/office")


class Lag(NamedTuple):
    name: str
    label: str
    tone: str
    says: str


@router.get("/tables")
async def tables(visit: TheVisit, status: TableStatus | None = None) -> Response:
    """Only the first page waits for the signed log."""
    lags = []
    if not visit.given.get("cursor"):
        service, newest = await run_in_threadpool(_service_lag, visit)
        lags = [service, await _log_lag(visit, visit.office.log, newest)]
    return await run_in_threadpool(_tables_page, visit, status, lags)


def _tables_page(visit: Visit, status: TableStatus | None, lags: list[Lag]) -> Response:
    with visit.database.snapshot() as connection:
        rows = _by_status(connection, status, visit.key(_KEY), paging.PAGE_ROWS + 1)
        shown = rows[: paging.PAGE_ROWS]
        listed = list(zip(shown, views.listings(connection, shown, None), strict=True))
    last = (shown[-1].status, shown[-1].table_id) if len(rows) > len(shown) else None
    return visit.render(
        "tables", lags=lags, tables=listed, last=last, chosen=status, statuses=STATUSES
    )


def _by_status(
    connection: Connection,
    only: TableStatus | None,
    after: tuple[TableStatus, str] | None,
    limit: int,
) -> list[TableRow]:
    first, after_id = after or (STATUSES[0], "")
    rows: list[TableRow] = []
    for status in STATUSES[STATUSES.index(first) :]:
        if only in (None, status) and len(rows) < limit:
            wanted = LobbyFilter(reserved=None, mode=None, status=status)
            rows += queries.lobby_rows(connection, wanted, None, after_id, limit - len(rows))
        after_id = ""
    return rows


def _service_lag(visit: Visit) -> tuple[Lag, searches.Page]:
    name = "This service"
    with visit.database.snapshot() as connection:
        time = queries.read_time(connection)
        newest = searches.ended_rounds(connection, searches.RoundFilter(), None, 1)
    if time is None:
        return Lag(name, "Catching up", "warn", "It has not yet read all the events."), newest
    says = f"It has every event up to {visit.period.show(time)}."
    if (behind := wall_time() - time) > 1000 * BEHIND_SECONDS_MAX:
        return Lag(name, f"{_duration(behind)} behind", "warn", says), newest
    return Lag(name, "Up to date", "good", says), newest


async def _log_lag(visit: Visit, log: LogReader | None, latest: searches.Page) -> Lag:
    name, newest = "The signed log", next(iter(latest.rows), None)
    if log is None:
        return Lag(name, "Not known", "plain", "This service was started without --log.")
    try:
        end = await log.end(newest and (newest.table_id, newest.round))
    except Unread as error:
        return Lag(name, "Could not be read", "bad", f"The cause: {error}.")
    size = f"Entries: {end.entries:,}."
    if newest is None:
        return Lag(name, "Not known", "plain", f"This service has no round to look for. {size}")
    if end.has_round:
        return Lag(name, "Up to date", "good", f"It has the latest round that was read. {size}")
    lacks = f"It lacks the round that ended at {visit.period.show(newest.time)}."
    if end.time is None:
        return Lag(name, "Empty", "warn", lacks)
    # At a quiet casino the last entry may be old, though the missing round ended just now.
    since = await run_in_threadpool(_first_end_after, visit, min(end.time, newest.time - 1))
    behind = max(wall_time() - since, 0)
    tone = "warn" if behind > 1000 * BEHIND_SECONDS_MAX else "good"
    says = f"Its last entry is dated {visit.period.show(end.time)}. {lacks} {size}"
    return Lag(name, f"{_duration(behind)} behind", tone, says)


def _first_end_after(visit: Visit, time: int) -> int:
    with visit.database.snapshot() as connection:
        return searches.first_end_after(connection, time) or time


def _duration(milliseconds: int) -> str:
    seconds = milliseconds // 1000
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(seconds // length, unit)
    return counted(seconds, "second")


@router.get("/table")
def table(visit: TheVisit, id_: Id) -> Response:
    wanted = searches.RoundFilter(table=id_, period=visit.period)
    before = visit.key(paging.TIME_KEY)
    with visit.database.snapshot() as connection:
        row = views.find_table(connection, id_)
        (listing,) = views.listings(connection, [row], None)
        rounds = searches.ended_rounds(connection, wanted, before, paging.PAGE_ROWS)
    return visit.render("table", tables=[(row, listing)], rounds=rounds)
