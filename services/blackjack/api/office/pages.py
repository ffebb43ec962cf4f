"""The search box, and the pages of a player, a pair of `meta` and a command."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query
from sqlalchemy import Connection
from starlette.responses import Response

from blackjack.api import paging, queries, searches
from blackjack.api.answers import Refused
from blackjack.api.office.commands import Told, tell_answer, tell_command, unanswered_verdict
from blackjack.api.office.visit import TheVisit, Visit
from blackjack.api.searches import RoundFilter
from blackjack_contracts.fields import Name, Whole

COMMANDS_MAX = 20  # On a page. Each takes several queries to tell.
_CLOSING = "close-"  # The gateway names a credit or a rollback by this and its debit's id.
_NO_COMMAND = "No command with that id was found in the events read so far."

router = APIRouter(prefix="/office")
Id = Annotated[Name, Query(alias="id")]


class Match(NamedTuple):
    kind: str
    name: str
    link: str


@router.get("/")
def search(visit: TheVisit, q: str = "") -> Response:
    """One match leads straight to its page. With nothing typed, it lists the latest rounds."""
    wanted, before = RoundFilter(period=visit.period), visit.key(paging.TIME_KEY)
    with visit.database.snapshot() as connection:
        # A pasted id often brings a space with it, but an id may have one of its own too.
        matches = list(_matches(connection, visit, q))
        if not matches and q.strip() != q:
            matches = list(_matches(connection, visit, q.strip()))
        if not (matches or q.strip()):
            rounds = searches.ended_rounds(connection, wanted, before, paging.PAGE_ROWS)
            return visit.render("home", rounds=rounds)
    if len(matches) == 1:
        return visit.redirect(matches[0].link)
    return visit.render("matches", typed=q.strip(), pairs=_pairs_in(q.strip()), matches=matches)


def _matches(connection: Connection, visit: Visit, typed: str) -> Iterator[Match]:
    if not typed:
        return
    if _has_bets(connection, RoundFilter(player=typed)) or _has_a_table(connection, typed):
        yield Match("Player", typed, visit.link("player", dated=True, id=typed))
    if queries.round_by_id(connection, typed):
        yield Match("Round", typed, visit.link("round", id=typed))
    if queries.table_seqs(connection, [typed]):
        yield Match("Table", typed, visit.link("table", dated=True, id=typed))
    for id_ in dict.fromkeys([typed, typed.removeprefix(_CLOSING)]):
        is_answered = searches.tables_with_command(connection, id_, None, "", 1)
        if is_answered or searches.withdrawals_of(connection, id_, None, 1).rows:
            yield Match("Command", id_, visit.link("command", id=id_))
    for pair in _pairs_in(typed):
        if _has_bets(connection, RoundFilter(pair=pair)):
            yield Match("Bets with the reference", pair, visit.link("meta", dated=True, pair=pair))


def _pairs_in(typed: str) -> list[str]:
    """The pairs of `meta` that it may mean. `Ticket: 17` is also read as ticket:17."""
    key, colon, value = typed.partition(":")
    readings = dict.fromkeys([typed, f"{key.strip().lower()}{colon}{value.strip()}"])
    return [pair for pair in readings if re.fullmatch(searches.PAIR, pair)]


def _has_bets(connection: Connection, wanted: RoundFilter) -> bool:
    return bool(
        searches.ended_rounds(connection, wanted, None, 1).rows
        or searches.unplayed_commands(connection, wanted, None, 1).rows
        or searches.bets_in_play(connection, wanted, 1).rows
    )


def _has_a_table(connection: Connection, player: str) -> bool:
    reserved = queries.LobbyFilter(reserved=True, mode=None, status=None)
    return bool(queries.lobby_rows(connection, reserved, player, "", 1))


@router.get("/player")
async def player(visit: TheVisit, id_: Id) -> Response:
    wanted = RoundFilter(player=id_, period=visit.period)
    return await visit.in_turn(partial(_bets_page, visit, wanted))


@router.get("/meta")
async def meta(visit: TheVisit, pair: Annotated[str, Query(pattern=searches.PAIR)]) -> Response:
    wanted = RoundFilter(pair=pair, period=visit.period)
    return await visit.in_turn(partial(_bets_page, visit, wanted))


def _bets_page(visit: Visit, wanted: RoundFilter) -> Response:
    before, older = visit.key(paging.TIME_KEY), visit.key(paging.TIME_KEY, "unplayed")
    with visit.database.snapshot() as connection:
        rounds = searches.ended_rounds(connection, wanted, before, paging.PAGE_ROWS)
        unplayed = searches.unplayed_commands(connection, wanted, older, COMMANDS_MAX)
        in_play = searches.bets_in_play(connection, wanted, COMMANDS_MAX)
        totals = wanted.player and searches.totals_of(connection, wanted.player, wanted.period)
    return visit.render(
        "bets",
        wanted=wanted,
        rounds=rounds,
        totals=totals,
        unplayed=_told(visit, unplayed),
        last_unplayed=unplayed.last,
        in_play=_told(visit, in_play),
        has_more_in_play=in_play.last is not None,
    )


def _told(visit: Visit, page: searches.Page) -> list[Told]:
    return [tell_answer(visit.office.backing, row.table_id, row.seq) for row in page.rows]


@router.get("/command")
async def command(
    visit: TheVisit, id_: Id, table: Name | None = None, seq: Whole | None = None
) -> Response:
    return await visit.in_turn(partial(_command_page, visit, id_, table, seq if table else None))


def _command_page(visit: Visit, id_: str, table: str | None, seq: int | None) -> Response:
    after = visit.key(paging.TABLE_KEY) or ""
    tables = [table] if table else []
    if not table:
        with visit.database.snapshot() as connection:
            tables = searches.tables_with_command(connection, id_, None, after, COMMANDS_MAX + 1)
    found = [tell_command(visit.office.backing, each, id_, seq) for each in tables[:COMMANDS_MAX]]
    if not any(found):
        if seq is None and not after:
            return _unanswered_page(visit, id_, table)
        raise Refused(404, _NO_COMMAND)
    if len(tables) == 1 and not after:
        return visit.render("command", command=found[0])
    last = tables[COMMANDS_MAX - 1] if len(tables) > COMMANDS_MAX else None
    return visit.render("commands", id=id_, commands=found, last=last)


def _unanswered_page(visit: Visit, id_: str, table: str | None) -> Response:
    """Show a bet that never reached its table. Its id is known only from its withdrawals."""
    with visit.database.snapshot() as connection:
        found = searches.withdrawals_of(connection, id_, table, COMMANDS_MAX)
    if not (withdrawals := _told(visit, found)):
        raise Refused(404, _NO_COMMAND)
    verdict = unanswered_verdict(visit.office.backing, withdrawals)
    return visit.render("unanswered", id=id_, verdict=verdict, withdrawals=withdrawals)
