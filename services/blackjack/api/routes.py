"""The routes under /v1. A route that is not async runs on a thread, since the database blocks."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Query, Request
from fastapi.responses import HTMLResponse, PlainTextResponse, Response, StreamingResponse
from pydantic import BeforeValidator
from starlette.convertors import PathConvertor, register_url_convertor

from blackjack.api import answers, paging, queries, searches, views
from blackjack.api.answers import Refused, bad_parameter
from blackjack.api.database import Database
from blackjack.api.evidence import Evidence
from blackjack.api.feeds import Feeds
from blackjack.api.folds import Folds
from blackjack.api.frames import Viewpoint
from blackjack.api.streams import EventStream
from blackjack_contracts.fields import Mode, Name, TableStatus, Whole
from blackjack_contracts.limits import NAME_CHARS_MAX


class _AnyText(PathConvertor):
    regex = r"[\s\S]+"  # Starlette's own pattern stops at a line feed.


register_url_convertor("id", _AnyText())


class _JsonLines(StreamingResponse):
    media_type = "application/jsonl"


@dataclass(frozen=True, slots=True)
class Backing:
    """What the routes are served from. All requests share one."""

    database: Database
    feeds: Feeds
    folds: Folds
    evidence: Evidence


async def _backing(request: Request) -> Any:
    return request.app.state.backing


async def refuse_unknown_parameters(request: Request) -> None:
    """If a misspelt `player` were ignored, the answer would have everybody's rounds."""
    known = {field.alias for field in request.scope["route"].dependant.query_params}
    for name in request.query_params.keys() - known:
        raise bad_parameter(name[:NAME_CHARS_MAX], "this route has no such parameter")


_Backed = Annotated[Backing, Depends(_backing)]
RoundId = Annotated[Name, Path(description="The round's id.")]
_Viewer = Annotated[Name | None, Query(description="Whose view it is. With none, the public's.")]
_TableInPath = Annotated[Name, Path(description="The table's id, percent-encoded.")]
_Table = Annotated[Name, Query(description="The table's id.")]
After = Annotated[Whole | None, Query(description="Begin after this `seq`.")]
LastIdHeader = Annotated[
    Whole | None, Header(alias="Last-Event-ID", description="The same. It outranks the others.")
]
LastId = Annotated[
    Whole | None,
    BeforeValidator(lambda given: given or None),  # Polyfills send it empty at first.
    Query(alias="lastEventId", description="The same, as polyfills send it. It outranks `after`."),
]
Limit = Annotated[int, Query(ge=1, le=paging.PAGE_ROWS_MAX, description="The most on a page.")]
Cursor = Annotated[
    str | None, Query(max_length=paging.CURSOR_CHARS_MAX, description="As `next_cursor` gives it.")
]

_FRAME = {
    "schema": {
        "type": "object",
        "properties": {"id": {"type": "string"}, "data": {"type": "string"}},
    }
}
STREAM: dict[str, Any] = {
    "response_class": EventStream,
    "status_code": 200,
    "openapi_extra": {"responses": {"200": {"content": {EventStream.media_type: _FRAME}}}},
}


router = APIRouter(dependencies=[Depends(refuse_unknown_parameters)])


@router.get("/v1/tables", summary="The lobby")
def lobby(
    backing: _Backed,
    request: Request,
    status: Annotated[TableStatus | None, Query(description="Only such tables.")] = None,
    mode: Annotated[Mode | None, Query(description="Only tables of this game.")] = None,
    player: Annotated[
        Name | None, Query(description="Leave out the tables that are reserved for others.")
    ] = None,
    reserved: Annotated[
        bool | None, Query(description="Only reserved ones, or only shared.")
    ] = None,
    limit: Limit = paging.PAGE_ROWS,
    cursor: Cursor = None,
) -> answers.Lobby:
    """Each table's status, limits, open round and latest results."""
    after = "" if cursor is None else paging.key_in(cursor, paging.TABLE_KEY)
    wanted = queries.LobbyFilter(reserved, mode, status)
    with backing.database.snapshot() as connection:
        rows = queries.lobby_rows(connection, wanted, player, after, limit + 1)
        tables = views.listings(connection, rows[:limit], player)
    last = tables[-1].table if len(rows) > limit else None
    return answers.Lobby(tables=tables, **paging.next_page(request, last))


@router.get("/v1/screen", summary="One table, for a screen that reconnects")
def table_screen(backing: _Backed, table: _Table, player: _Viewer = None) -> answers.Screen:
    """The open round and the last one. Stream from its `seq`, and nothing is missed."""
    return views.screen(backing.database, backing.folds, table, player)


@router.get("/v1/tables/{table:id}", summary="The same screen, with the id in the path")
def screen(backing: _Backed, table: _TableInPath, player: _Viewer = None) -> answers.Screen:
    """A browser or a proxy may rewrite an id that holds slashes or dots, so prefer `/v1/screen`."""
    return table_screen(backing, table, player)


@router.get("/v1/stream", summary="A table's events, as they happen", **STREAM)
def table_stream(
    backing: _Backed,
    table: _Table,
    player: _Viewer = None,
    after: After = None,
    last_id: LastId = None,
    last_id_header: LastIdHeader = None,
) -> EventStream:
    """Server-sent events, with `seq` as the id and one event's JSON as the data.

    Other bettors' events are left out, so ids may skip. With no `seq` given it begins now. A
    reader whose `seq` is past the table's end gets an event named `restart`, and the stream ends.
    """
    start = next((seq for seq in (last_id_header, last_id, after) if seq is not None), None)
    with backing.database.snapshot() as connection:
        row = views.find_table(connection, table, player)
        seq = row.seq if start is None else min(start, row.seq)
        reservation = queries.reservation_at(connection, row, seq) if player else ()
    return EventStream(backing.feeds, table, row.seq, Viewpoint(player, seq, *reservation), start)


@router.get("/v1/streams/{table:id}", summary="The same stream, with the id in the path", **STREAM)
def stream(
    backing: _Backed,
    table: _TableInPath,
    player: _Viewer = None,
    after: After = None,
    last_id: LastId = None,
    last_id_header: LastIdHeader = None,
) -> Response:
    """A browser or a proxy may rewrite an id that holds slashes or dots, so prefer `/v1/stream`."""
    return table_stream(backing, table, player, after, last_id, last_id_header)


@router.get("/v1/commands", summary="What became of a command")
def command(
    backing: _Backed,
    request: Request,
    id_: Annotated[Name, Query(alias="id", description="The command's id.")],
    table: Annotated[Name | None, Query(description="The table that it was sent to.")] = None,
    player: Annotated[Name | None, Query(description="Others' commands are `unknown`.")] = None,
    limit: Limit = paging.PAGE_ROWS,
    cursor: Cursor = None,
) -> answers.CommandState | answers.CommandMatches:
    """Without `player` it finds anybody's command, as a wallet or support needs.

    With `table`, or if exactly one table has the id, the answer is a `CommandState`.
    """
    database, folds = backing.database, backing.folds
    after = "" if cursor is None else paging.key_in(cursor, paging.TABLE_KEY)
    if table:
        return views.command_state(database, folds, table, id_, player)
    with database.snapshot() as connection:
        tables = searches.tables_with_command(connection, id_, player, after, limit + 1)
    found = [views.command_state(database, folds, each, id_, player) for each in tables[:limit]]
    if len(tables) == 1 and not after:
        return found[0]
    next_page = paging.next_page(request, tables[limit - 1] if len(tables) > limit else None)
    return answers.CommandMatches(
        id=id_, state="several" if found or after else "unknown", commands=found, **next_page
    )


@router.get("/v1/rounds", summary="Rounds that have ended")
def history(
    backing: _Backed,
    request: Request,
    player: Annotated[Name | None, Query(description="Only theirs, with their money.")] = None,
    table: Annotated[Name | None, Query(description="Only this table's.")] = None,
    limit: Limit = paging.PAGE_ROWS,
    cursor: Cursor = None,
    start: Annotated[
        Name | None, Query(alias="from", description="The first day in UTC, or an RFC 3339 time.")
    ] = None,
    end: Annotated[
        Name | None, Query(alias="to", description="The last day, or the time to stop before.")
    ] = None,
    meta: Annotated[
        str | None,
        Query(
            pattern=searches.PAIR,
            description="`KEY:VALUE`: each bet with this pair. With `player` the status is 403.",
        ),
    ] = None,
) -> answers.History:
    """The newest first. A round is a player's if it settled a bet of theirs, as a void does too."""
    if meta and player:
        raise Refused(403, "A search by meta finds every bettor's bets: leave player out.", "meta")
    wanted = searches.RoundFilter(player, table, meta, searches.period_of(start, end))
    before = None if cursor is None else paging.key_in(cursor, paging.TIME_KEY)
    with backing.database.snapshot() as connection:
        rows, last = searches.ended_rounds(connection, wanted, before, limit)
    rounds = [views.result_of(row) for row in rows]
    return answers.History(rounds=rounds, **paging.next_page(request, last))


@router.get("/v1/rounds/{round_id}", summary="One round")
def one_round(backing: _Backed, round_id: RoundId, player: _Viewer = None) -> answers.Round:
    """Its cards, the player's own money, and once it has ended, the proof of its shuffle."""
    return views.one_round(backing.database, backing.folds, round_id, player)


@router.get("/v1/rounds/{round_id}/page", summary="Its page", response_class=HTMLResponse)
async def page(
    backing: _Backed,
    round_id: RoundId,
    player: _Viewer = None,
    language: Annotated[
        str | None, Query(description="A tag such as `it` or `it-IT`. An unknown one is English.")
    ] = None,
) -> Response:
    """One HTML file that replays the round, and checks its shuffle in the browser."""
    html = await backing.evidence.page(round_id, player, language)
    # The page states the rest of its policy itself, with the hash of its script.
    return HTMLResponse(html, headers={"Content-Security-Policy": "base-uri 'none'"})


@router.get("/v1/rounds/{round_id}/events", summary="Its events", response_class=_JsonLines)
async def events(
    backing: _Backed,
    round_id: RoundId,
    player: Annotated[Name | None, Query(description="If it is given, the status is 403.")] = None,
) -> Response:
    """An extract for `blackjack audit verify`. Not for players: it holds every bettor's bets."""
    return _JsonLines(await backing.evidence.extract(round_id, player))


@router.get(
    "/v1/rounds/{round_id}/receipt", summary="A player's receipt", response_class=PlainTextResponse
)
async def receipt(
    backing: _Backed, round_id: RoundId, player: Annotated[Name, Query(description="The player.")]
) -> Response:
    """For `blackjack audit verify-receipt`. The status is 409 until the round is signed."""
    return PlainTextResponse(await backing.evidence.receipt(round_id, player))
