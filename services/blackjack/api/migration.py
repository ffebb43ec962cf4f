"""Upgrading a database of format version 1, which release 0.2.0 wrote."""

from collections.abc import Iterator
from itertools import islice

import orjson
from sqlalchemy import Connection, select

from blackjack.api.queries import lines_of, table_rows
from blackjack.api.rows import late_command_row, seed_rows
from blackjack.api.schema import tables
from blackjack.api.writes import Writes
from blackjack_contracts.event_data import StoredEvent

_TABLES_MAX = 500  # Held at once. Each has up to 32 KB of its latest events.
_EVENTS_MAX = 1000  # Indexed by one statement, which must end within its time limit.
_INDEXED_TYPES = (b"command_stale", b"round_opened", b"round_ended")


def index_stored_events(connection: Connection) -> None:
    """Fill the tables of late commands and of seeds, which version 1 did not have."""
    writes, events = Writes(connection.dialect), _events_to_index(connection)
    while some := list(islice(events, _EVENTS_MAX)):
        writes.late_commands(connection, filter(None, map(late_command_row, some)))
        writes.seeds(connection, [row for event in some for row in seed_rows(event)])


def _events_to_index(connection: Connection) -> Iterator[StoredEvent]:
    ids, after = select(tables.c.table_id).order_by(tables.c.table_id).limit(_TABLES_MAX), ""
    while some := connection.scalars(ids.where(tables.c.table_id > after)).all():
        for table in table_rows(connection, some).values():
            for line in lines_of(connection, table, 1, table.seq):
                # Few lines need parsing. An escape could spell any of the types.
                if b"\\u" in line or any(kind in line for kind in _INDEXED_TYPES):
                    yield orjson.loads(line)
        after = some[-1]
