"""Finding a player's commands that reached a table after the round that they named had ended.

Such a command can stand anywhere later in the table's events, so each has a row that says where.
"""

from collections.abc import Iterator
from itertools import groupby

import orjson
from sqlalchemy import Connection, select

from blackjack.api.queries import lines_of, table_rows
from blackjack.api.rows import TableRow, late_command_row
from blackjack.api.schema import late_commands, tables
from blackjack.record.search import LATE_COMMANDS_MAX

_SPAN_EVENTS = 256  # Late commands this close together are fetched by one query.
_TABLES_MAX = 500  # Held at once by the upgrade. Each has up to 32 KB of its latest events.


def late_lines(
    connection: Connection, table: TableRow, round_id: str, player: str
) -> Iterator[bytes]:
    columns = late_commands.c
    named = columns.table_id == table.table_id, columns.round_id == round_id
    query = select(columns.seq).where(*named, columns.player == player).order_by(columns.seq)
    found = connection.scalars(query.limit(LATE_COMMANDS_MAX)).all()
    for _, close in groupby(found, lambda seq: seq // _SPAN_EVENTS):
        seqs = list(close)
        lines = list(lines_of(connection, table, seqs[0], seqs[-1]))
        yield from (lines[seq - seqs[0]] for seq in seqs)


def index_stored_events(connection: Connection) -> None:
    """Fill the rows in a database of format version 1, which had none."""
    ids, after = select(tables.c.table_id).order_by(tables.c.table_id).limit(_TABLES_MAX), ""
    while some := connection.scalars(ids.where(tables.c.table_id > after)).all():
        for table in table_rows(connection, some).values():
            for line in lines_of(connection, table, 1, table.seq):
                if b"command_stale" in line and (row := late_command_row(orjson.loads(line))):
                    connection.execute(late_commands.insert(), row)
        after = some[-1]
