"""The routes under /v1. A route that is not async runs on a thread, since the database blocks."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Path, Query, Request
from fastapi.responses import Response
from starlette.convertors import PathConvertor, register_url_convertor

from blackjack_api import answers, paging, queries, views
from blackjack_api.commands import command_state
from blackjack_api.parameters import Backed, RoundId, Viewer, refuse_unknown_parameters
from blackjack_api.streams import EventStream
from blackjack_contracts.fields import Mode, Name, TableStatus, Whole


class _AnyText(PathConvertor):
    regex = r"[\s\S]+"  # Starlette's own stops at a line feed.


register_url_convertor("id", _AnyText())


_Table = Annotated[Name, Path(description="The table's id, percent-encoded.")]
_Limit = Annotated[int, Query(ge=1, le=paging.PAGE_ROWS_MAX, description="The most on a page.")]
_Cursor = Annotated[
    str | None, Query(max_length=paging.CURSOR_CHARS_MAX, description="As `next` gives it.")
]

_FRAME = {
    "schema": {
        "type": "object",
        "properties": {"id": {"type": "string"}, "data": {"type": "string"}},
    }
}


router = APIRouter(dependencies=[Depends(refuse_unknown_parameters)])


@router.get("/v1/tables", summary="The lobby")
def lobby(
    backing: Backed,
    request: Request,
    status: Annotated[TableStatus | None, Query(description="Only such tables.")] = None,
    mode: Annotated[Mode | None, Query(description="Only tables of this game.")] = None,
    player: Annotated[Name | None, Query(description="Only those reserved for them.")] = None,
    limit: _Limit = paging.PAGE_ROWS,
    cursor: _Cursor = None,
) -> answers.Lobby:
    """Each table's status, limits, open round and latest results."""
    after = "" if cursor is None else paging.key_in(cursor, paging.TABLE_KEY)
    filters = {"player": player, "mode": mode, "status": status}
    wanted = {name: value for name, value in filters.items() if value}
    with backing.database.snapshot() as connection:
        rows = queries.lobby_rows(connection, wanted, after, limit + 1)
        tables = views.listings(connection, rows[:limit])
    next_ = paging.next_path(request, tables[-1].table) if len(rows) > limit else None
    return answers.Lobby(tables=tables, next=next_)


@router.get("/v1/tables/{table:id}", summary="One table, for a screen that reconnects")
def screen(backing: Backed, table: _Table, player: Viewer = None) -> answers.Screen:
    """The open round and the last one. Stream from its `seq`, and nothing is missed."""
    with backing.database.snapshot() as connection:
        return views.screen(connection, views.find_table(connection, table), player)


@router.get(
    "/v1/streams/{table:id}",
    summary="A table's events, as they happen",
    response_class=EventStream,
    status_code=200,
    openapi_extra={"responses": {"200": {"content": {EventStream.media_type: _FRAME}}}},
)
def stream(
    backing: Backed,
    table: _Table,
    player: Viewer = None,
    after: Annotated[Whole | None, Query(description="Begin after this `seq`.")] = None,
    last_event_id: Annotated[
        Whole | None, Header(alias="Last-Event-ID", description="The same. It outranks `after`.")
    ] = None,
) -> Response:
    """Server-sent events, with `seq` as the id and one event's JSON as the data.

    Other bettors' events are left out, so ids may skip. With no place given it begins now.
    """
    with backing.database.snapshot() as connection:
        seq = views.find_table(connection, table).seq
    start = after if last_event_id is None else last_event_id
    return EventStream(backing.feeds, table, seq, player, start)


@router.get("/v1/commands", summary="What became of a command")
def command(
    backing: Backed,
    table: Annotated[Name, Query(description="The table that it was sent to.")],
    id_: Annotated[Name, Query(alias="id", description="The command's id.")],
) -> answers.CommandState:
    """For a wallet or for support, and not for players: it names the command's player."""
    with backing.database.snapshot() as connection:
        return command_state(connection, table, id_)


@router.get("/v1/rounds", summary="Rounds that have ended")
def history(
    backing: Backed,
    request: Request,
    player: Annotated[Name | None, Query(description="Only theirs, with their money.")] = None,
    table: Annotated[Name | None, Query(description="Only this table's.")] = None,
    limit: _Limit = paging.PAGE_ROWS,
    cursor: _Cursor = None,
) -> answers.History:
    """The newest first. A round is a player's if it settled a bet of theirs, as a void does too."""
    before = None if cursor is None else queries.Place(*paging.key_in(cursor, paging.ROUND_KEY))
    with backing.database.snapshot() as connection:
        rows = queries.ended_rounds(connection, player, table, before, limit + 1)
    rounds, next_ = [views.result_of(row) for row in rows[:limit]], None
    if len(rows) > limit:
        next_ = paging.next_path(request, (rounds[-1].time, rounds[-1].table, rounds[-1].round))
    return answers.History(rounds=rounds, next=next_)


@router.get("/v1/rounds/{round_id}", summary="One round")
def one_round(backing: Backed, round_id: RoundId, player: Viewer = None) -> answers.Round:
    """Its cards, the player's own money, and once it has ended, the proof of its shuffle."""
    with backing.database.snapshot() as connection:
        return views.round_for(connection, *views.find_round(connection, round_id), player)
