"""The queries that read the database. Each follows an index, so history doesn't slow it."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, Table, and_, bindparam, false, func, or_, select

from blackjack.api.packing import unpack
from blackjack.api.rows import TableRow
from blackjack.api.schema import (
    commands,
    late_commands,
    pieces,
    read_times,
    rounds,
    rules,
    seeds,
    tables,
)
from blackjack.api.statements import QueryByIds, Statement
from blackjack.record.follower.projection import Unavailable
from blackjack.record.search import LATE_COMMANDS_MAX
from blackjack_contracts.fields import Json, Mode, RoundEnd, TableStatus

_TABLES_MAX = 10_000  # Listed by one statement, which must end within its time limit.
_PIECES_MAX = 32  # In one query: about 1 MB of events.
_SPAN_EVENTS = 256  # Late commands this close together are fetched by one query.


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


class TableOffer(NamedTuple):
    """What a table offers to a player now."""

    table_id: str
    mode: Mode
    currency: str
    status: TableStatus
    bettors: int
    rules: Json  # Those in force.


class LobbyFilter(NamedTuple):
    """A field that is None matches every table."""

    reserved: bool | None
    mode: Mode | None
    status: TableStatus | None


_TABLE = Statement(select(tables).where(tables.c.table_id == bindparam("table")))
_TABLES = QueryByIds(lambda ids: select(tables).where(tables.c.table_id.in_(ids)))
_SEQS = QueryByIds(
    lambda ids: select(tables.c.table_id, tables.c.seq).where(tables.c.table_id.in_(ids))
)
_RULES = Statement(
    select(rules.c.rules).where(
        rules.c.table_id == bindparam("table"), rules.c.seq == bindparam("seq")
    )
)
_OFFERS = QueryByIds(
    lambda ids: select(*(tables.c[name] for name in TableOffer._fields[:-1]), rules.c.rules).where(
        tables.c.table_id.in_(ids),
        rules.c.table_id == tables.c.table_id,
        rules.c.seq == tables.c.rules_seq,
    )
)
_ROUND = select(rounds).where(rounds.c.round_id == bindparam("round_id"))
_ROUND_IN_FULL = Statement(
    _ROUND.add_columns(*tables.c, rules.c.rules).where(
        tables.c.table_id == rounds.c.table_id,
        rules.c.table_id == rounds.c.table_id,
        rules.c.seq == rounds.c.rules_seq,
    )
)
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
_PIECES_NOT_INERT = _PIECES.where(~pieces.c.is_inert)


def table_rows(connection: Connection, ids: Collection[str]) -> dict[str, TableRow]:
    return {row[0]: TableRow(*row) for row in _TABLES.rows(connection, ids)}


def table_row(connection: Connection, id_: str) -> TableRow | None:
    row = _TABLE.first(connection, table=id_)
    return None if row is None else TableRow(*row)


def table_seqs(connection: Connection, ids: Collection[str]) -> dict[str, int]:
    return {row[0]: row[1] for row in _SEQS.rows(connection, ids)}


def seqs_in(
    heads: Table, transaction: Callable[[], AbstractContextManager[Connection]]
) -> Iterator[tuple[str, int]]:
    """Every table's id and latest seq, read in short transactions."""
    id_, after = heads.c.table_id, ""
    query = select(id_, heads.c.seq).order_by(id_).limit(_TABLES_MAX)
    while True:
        with transaction() as connection:
            rows = [(table, seq) for table, seq in connection.execute(query.where(id_ > after))]
        if not rows:
            return
        yield from rows
        after = rows[-1][0]


def lobby_rows(
    connection: Connection, wanted: LobbyFilter, viewer: str | None, after: str, limit: int
) -> list[TableRow]:
    """The wanted tables that the viewer may see, in the order of their ids."""
    filters = {"mode": wanted.mode, "status": wanted.status}

    def matching(owner: Json) -> list[TableRow]:
        values = owner | {name: value for name, value in filters.items() if value}
        if wanted.mode == "live":  # There are few live tables, so the mode's index is the best.
            values = {"mode": "live"} | values
        query = select(tables).where(tables.c.table_id > after)
        for index, (name, value) in enumerate(values.items()):
            # SQLite can't tell which index is best. It uses none for an expression, so every column
            # but the first is made into one.
            query = query.where((tables.c[name].concat("") if index else tables.c[name]) == value)
        if wanted.reserved and not owner:
            query = query.where(tables.c.player.concat("").is_not(None))
        query = query.order_by(tables.c.table_id).limit(limit)
        return [TableRow(*row) for row in connection.execute(query)]

    if wanted.reserved is False:
        return matching({"player": None})
    rows = matching({"player": viewer} if viewer else {})
    if viewer and not wanted.reserved:
        rows += matching({"player": None})
    return sorted(rows, key=attrgetter("table_id"))[:limit]


def rules_at(connection: Connection, table: str, seq: int) -> Json:
    ((text,),) = _RULES.rows(connection, table=table, seq=seq)
    stated: Json = orjson.loads(text)
    return stated


def offers(connection: Connection, ids: Collection[str]) -> dict[str, TableOffer]:
    rows = _OFFERS.rows(connection, ids)
    return {row[0]: TableOffer._make([*row[:-1], orjson.loads(row[-1])]) for row in rows}


def rules_of_rounds(connection: Connection, of: list[RoundRow]) -> dict[tuple[str, int], Json]:
    """The rules that these rounds were played under, by `table_id` and `rules_seq`."""
    seqs: dict[str, set[int]] = {}
    for row in of:
        seqs.setdefault(row.table_id, set()).add(row.rules_seq)
    named = [and_(rules.c.table_id == id_, rules.c.seq.in_(each)) for id_, each in seqs.items()]
    rows = connection.execute(select(rules).where(or_(*named))) if named else ()
    return {(id_, seq): orjson.loads(stated) for id_, seq, stated in rows}


def reservation_at(
    connection: Connection, table: TableRow, seq: int
) -> tuple[str | None, str | None]:
    """The table's `player` and `next_player`, as they were just after the event `seq`."""
    if seq >= table.seq or table.next_rules_seq == 1:  # Then they have not changed since.
        return table.player, table.next_player
    id_ = table.table_id
    stated = select(func.max(rules.c.seq)).where(rules.c.table_id == id_, rules.c.seq <= seq)
    next_player = rules_at(connection, id_, connection.scalar(stated) or 1).get("player")
    round_at = partial(round_by_number, connection, id_)
    number = bisect_right(range(1, table.round + 1), seq, key=lambda n: round_at(n).first_seq)
    if number and ((row := round_at(number)).last_seq or table.seq + 1) > seq:
        return rules_at(connection, id_, row.rules_seq).get("player"), next_player
    return next_player, next_player


def latest_rounds(connection: Connection, of: list[TableRow], count: int) -> list[RoundRow]:
    """Each table's last `count` rounds, the newest first. A table's newest may be open."""
    # For a join, PostgreSQL would read all of each table's rounds.
    ranges = [
        and_(rounds.c.table_id == t.table_id, rounds.c.round.between(t.round + 1 - count, t.round))
        for t in of
    ]
    query = select(rounds).where(or_(false(), *ranges)).order_by(rounds.c.round.desc())
    return [RoundRow(*row) for row in connection.execute(query)]


def round_by_id(connection: Connection, round_id: str) -> RoundRow | None:
    rows = connection.execute(_ROUND, {"round_id": round_id})
    return min((RoundRow(*row) for row in rows), default=None)


def round_in_full(connection: Connection, round_id: str) -> tuple[TableRow, RoundRow, Json] | None:
    """The round with its table and its own rules, from one query."""
    row = min(_ROUND_IN_FULL.rows(connection, round_id=round_id), default=None)
    if row is None:
        return None
    split = len(RoundRow._fields)
    return TableRow(*row[split:-1]), RoundRow(*row[:split]), orjson.loads(row[-1])


def round_by_number(connection: Connection, table: str, number: int) -> RoundRow:
    query = select(rounds).where(rounds.c.table_id == table, rounds.c.round == number)
    return RoundRow(*connection.execute(query).one())


def read_time(connection: Connection) -> int | None:
    """The time up to which the database has every partition's events, if it has read them all."""
    rows = connection.execute(select(read_times).order_by(read_times.c.partition)).all()
    count = rows[0].partitions if rows else 1
    times = [row.time for row in rows if row.partition < count]
    return min(times) if len(times) == count else None


def answer_seq(connection: Connection, table: str, command: str) -> int | None:
    named = commands.c.table_id == table, commands.c.command_id == command
    seq: int | None = connection.scalar(select(commands.c.seq).where(*named))
    return seq


def is_seed_reused(connection: Connection, row: RoundRow, commitment: str) -> bool:
    """Whether another round, at any table, had this round's seed before this round ended."""
    here, elsewhere = seeds.c.table_id == row.table_id, seeds.c.table_id != row.table_id
    if row.time is not None:  # Only their times order the rounds of two tables.
        elsewhere &= seeds.c.time <= row.time
    query = select(seeds.c.round).where(
        seeds.c.commitment == bytes.fromhex(commitment),
        or_(here & (seeds.c.round < row.round), elsewhere),
    )
    return connection.scalar(query.limit(1)) is not None


def late_lines(
    connection: Connection, table: TableRow, round_id: str, player: str | None
) -> Iterator[bytes]:
    """The answers to the player's commands, or anybody's, that named the round after its end."""
    columns = late_commands.c
    named = columns.table_id == table.table_id, columns.round_id == round_id
    query = select(columns.seq).where(*named).order_by(columns.seq)
    if player is not None:
        query = query.where(columns.player == player)
    found = connection.scalars(query.limit(LATE_COMMANDS_MAX)).all()
    for _, close in groupby(found, lambda seq: seq // _SPAN_EVENTS):
        seqs = list(close)
        lines = list(lines_of(connection, table, seqs[0], seqs[-1]))
        yield from (lines[seq - seqs[0]] for seq in seqs)


def lines_of(connection: Connection, table: TableRow, first: int, last: int) -> Iterator[bytes]:
    """The events from seq `first` to `last`. For more than a few, use `lines_in_steps`."""
    return _lines(partial(_pieces, connection, _PIECES, table), table, first, last)


def event_at(connection: Connection, table: TableRow, seq: int) -> Json:
    (line,) = lines_of(connection, table, seq, seq)
    event: Json = orjson.loads(line)
    return event


def lines_in_steps(
    snapshot: Callable[[], AbstractContextManager[Connection]],
    table: TableRow,
    first: int,
    last: int,
    *,
    skip_inert: bool = False,
) -> Iterator[bytes]:
    """As `lines_of`, but a connection is held only for each fetch, and never while unpacking.

    Long reads would use up the connections, and keep SQLite from emptying its write-ahead log.
    Pieces never change, so a later snapshot has all that `table` names. With `skip_inert`, the
    pieces that hold only inert events are left out.
    """

    def fetch(start: int | None, first: int, last: int) -> list[Any]:
        with snapshot() as connection:
            if table_seqs(connection, [table.table_id]).get(table.table_id, 0) < table.seq:
                raise Unavailable("the database has lost events")
            query = _PIECES_NOT_INERT if skip_inert else _PIECES
            return _pieces(connection, query, table, start, first, last)

    return _lines(fetch, table, first, last)


def _pieces(
    connection: Connection, query: Any, table: TableRow, start: int | None, first: int, last: int
) -> list[Any]:
    wanted = {"table": table.table_id, "first": first, "last": last}
    start = start or connection.execute(_PIECE_START, wanted).scalar_one()
    return list(connection.execute(query, wanted | {"start": start}))


def _lines(
    fetch: Callable[[int | None, int, int], list[Any]], table: TableRow, first: int, last: int
) -> Iterator[bytes]:
    start, is_packed = None, first <= table.packed_seq
    while is_packed:
        found = fetch(start, first, min(last, table.packed_seq))
        for seq, packed in found:
            yield from _between(unpack(packed), seq, first, last)
            start = seq + 1
        is_packed = len(found) == _PIECES_MAX
    yield from _between(table.tail.split(b"\n")[:-1], table.packed_seq + 1, first, last)


def _between(lines: list[bytes], seq: int, first: int, last: int) -> list[bytes]:
    return lines[max(first - seq, 0) : max(last + 1 - seq, 0)]
