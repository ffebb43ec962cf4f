"""Every question that is put to the database. Each follows an index, so history doesn't slow it."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, Row, and_, bindparam, false, func, literal, or_, select, tuple_

from blackjack_api.packing import unpack
from blackjack_api.rows import TableRow
from blackjack_api.schema import commands, pieces, rounds, rules, settlements, tables
from blackjack_contracts.fields import Json, RoundEnd

_IDS_MAX = 1000  # In one query: both databases limit its parameters.
_PIECES_MAX = 32  # In one query: about 1 MB of events.


class RoundRow(NamedTuple):
    table_id: str
    round: int
    round_id: str
    rules_seq: int
    first_seq: int
    last_seq: int | None
    time: int | None
    outcome: RoundEnd | None
    bettors: int | None
    dealer_total: int | None


class Place(NamedTuple):
    """Where a round stands among those that have ended."""

    time: int
    table_id: str
    round: int


_TABLES = select(tables).where(tables.c.table_id.in_(bindparam("ids", expanding=True)))
_SEQS = _TABLES.with_only_columns(tables.c.table_id, tables.c.seq)
_OF_TABLE = pieces.c.table_id == bindparam("table")
_PIECE_START = select(func.max(pieces.c.first_seq)).where(
    _OF_TABLE, pieces.c.first_seq <= bindparam("first")
)
_PIECES = (
    select(pieces.c.first_seq, pieces.c.packed)
    .where(_OF_TABLE, pieces.c.first_seq.between(bindparam("start"), bindparam("last")))
    .order_by(pieces.c.first_seq)
    .limit(_PIECES_MAX)
)
_TELLING_PIECES = _PIECES.where(~pieces.c.is_inert)


def _in_groups(connection: Connection, query: Any, ids: Collection[str]) -> Iterator[Any]:
    listed = list(ids)
    for at in range(0, len(listed), _IDS_MAX):
        yield from connection.execute(query, {"ids": listed[at : at + _IDS_MAX]}).all()


def table_rows(connection: Connection, ids: Collection[str]) -> dict[str, TableRow]:
    return {row[0]: TableRow(*row) for row in _in_groups(connection, _TABLES, ids)}


def table_seqs(connection: Connection, ids: Collection[str]) -> dict[str, int]:
    return {row[0]: row[1] for row in _in_groups(connection, _SEQS, ids)}


def lobby_rows(connection: Connection, wanted: Json, after: str, limit: int) -> list[TableRow]:
    """`wanted` has values by column, the most selective first."""
    query = select(tables).where(tables.c.table_id > after).order_by(tables.c.table_id).limit(limit)
    for place, (name, value) in enumerate(wanted.items()):
        # SQLite can't tell which index is best, and uses none for an expression.
        query = query.where((tables.c[name].concat("") if place else tables.c[name]) == value)
    return [TableRow(*row) for row in connection.execute(query)]


def rules_at(connection: Connection, table: str, seq: int) -> Json:
    query = select(rules.c.rules).where(rules.c.table_id == table, rules.c.seq == seq)
    stated: Json = orjson.loads(connection.execute(query).scalar_one())
    return stated


def rules_in_force(connection: Connection, ids: Collection[str]) -> dict[str, Json]:
    query = _SEQS.with_only_columns(tables.c.table_id, rules.c.rules).where(
        rules.c.table_id == tables.c.table_id, rules.c.seq == tables.c.rules_seq
    )
    return {row[0]: orjson.loads(row[1]) for row in _in_groups(connection, query, ids)}


def latest_rounds(connection: Connection, of: list[TableRow], count: int) -> list[RoundRow]:
    """So many of each table, the newest first. That one may be open."""
    # For a join, PostgreSQL would read all of each table's rounds.
    ranges = [
        and_(rounds.c.table_id == t.table_id, rounds.c.round.between(t.round + 1 - count, t.round))
        for t in of
    ]
    query = select(rounds).where(or_(false(), *ranges)).order_by(rounds.c.round.desc())
    return [RoundRow(*row) for row in connection.execute(query)]


def round_by_id(connection: Connection, round_id: str) -> RoundRow | None:
    rows = connection.execute(select(rounds).where(rounds.c.round_id == round_id))
    return min((RoundRow(*row) for row in rows), default=None)


def round_by_number(connection: Connection, table: str, number: int) -> RoundRow:
    query = select(rounds).where(rounds.c.table_id == table, rounds.c.round == number)
    return RoundRow(*connection.execute(query).one())


def ended_rounds(
    connection: Connection, player: str | None, table: str | None, before: Place | None, limit: int
) -> list[Row[Any]]:
    """The newest first, and for a player with their settlement."""
    query, listed = select(rounds).where(rounds.c.time.is_not(None)), rounds.c
    if player:
        listed = settlements.c
        same_round = and_(listed.table_id == rounds.c.table_id, listed.round == rounds.c.round)
        query = (
            select(rounds, listed.currency, listed.staked, listed.payout)
            .join_from(settlements, rounds, same_round)
            .where(listed.player == player, rounds.c.last_seq.is_not(None))
        )
    order = [listed.round] if table else [listed.time, listed.table_id, listed.round]
    if table:
        query = query.where(listed.table_id == table)
    if before:
        values = [literal(getattr(before, column.name), column.type) for column in order]
        query = query.where(tuple_(*order) < tuple_(*values))
    return list(connection.execute(query.order_by(*[each.desc() for each in order]).limit(limit)))


def answer_seq(connection: Connection, table: str, command: str) -> int | None:
    named = commands.c.table_id == table, commands.c.command_id == command
    seq: int | None = connection.scalar(select(commands.c.seq).where(*named))
    return seq


def lines_of(
    connection: Connection, table: TableRow, first: int, last: int, *, floods: bool = True
) -> Iterator[bytes]:
    """The events from seq `first` to `last`. Without `floods`, inert ones may be left out."""
    if first <= table.packed_seq:
        wanted = {"table": table.table_id, "first": first, "last": last}
        start = connection.execute(_PIECE_START, wanted).scalar_one()
        while start is not None:
            query = _PIECES if floods else _TELLING_PIECES
            found = connection.execute(query, wanted | {"start": start}).all()
            for seq, packed in found:
                yield from _between(unpack(packed), seq, first, last)
            start = found[-1].first_seq + 1 if len(found) == _PIECES_MAX else None
    yield from _between(table.tail.split(b"\n")[:-1], table.packed_seq + 1, first, last)


def _between(lines: list[bytes], seq: int, first: int, last: int) -> list[bytes]:
    return lines[max(first - seq, 0) : max(last + 1 - seq, 0)]
