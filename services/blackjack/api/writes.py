"""The projector's statements. Each takes many rows."""

from typing import Any

from sqlalchemy import Connection, Dialect, Table, and_, bindparam, select
from sqlalchemy.dialects import postgresql, sqlite

from blackjack.api import schema
from blackjack.api.lookups import Lookups, unplayed_rows
from blackjack.api.statements import Statement
from blackjack_contracts.fields import Json

_LISTING = "status status_after_halt player next_player rules_seq next_rules_seq"
_PROGRESS = "seq hash time changed_seq round bettors dealer_total packed_seq tail"
_TOTALS = schema.daily_totals.c.keys()
_IS_THE_BET = and_(*(each == bindparam(each.name) for each in schema.open_bets.primary_key))
_THE_BET = select(schema.open_bets).where(_IS_THE_BET)


class Writes:
    def __init__(self, dialect: Dialect) -> None:
        insert = insert_of(dialect)

        opening = _values(schema.rounds, "table_id round round_id rules_seq first_seq")
        ending = "last_seq time outcome bettors dealer_total"
        self.new_tables = Statement(insert(schema.tables).on_conflict_do_nothing())
        self.progress = Statement(update_of(schema.tables, _PROGRESS, where="table_id seq"))
        self.listings = Statement(update_of(schema.tables, _LISTING, where="table_id"))
        self.rules = Statement(insert(schema.rules))
        self.pieces = Statement(insert(schema.pieces))
        self.opened_rounds = Statement(insert(schema.rounds).values(opening))
        self.ended_rounds = Statement(update_of(schema.rounds, ending, where="table_id round"))
        self.settlements = Statement(insert(schema.settlements))
        self.bookmarks = Statement(upsert_of(dialect, schema.bookmarks))
        self.read_times = Statement(upsert_of(dialect, schema.read_times))
        self._commands = Statement(upsert_of(dialect, schema.commands, only_if_more="weight"))
        self._late_commands = Statement(insert(schema.late_commands))
        self._seeds = Statement(insert(schema.seeds).on_conflict_do_nothing())
        self._bet_meta = Statement(insert(schema.bet_meta))
        self._unplayed = Statement(insert(schema.unplayed).on_conflict_do_nothing())
        self._open_bets = Statement(upsert_of(dialect, schema.open_bets))
        self._ended_bets = Statement(schema.open_bets.delete().where(_IS_THE_BET))
        self._totals = Statement(_addition_to(dialect, schema.daily_totals))

    def lookups(self, connection: Connection, rows: Lookups) -> None:
        self._commands(connection, rows.commands)
        self._late_commands(connection, rows.late_commands)
        self._seeds(connection, rows.seeds)
        self._bet_meta(connection, rows.bet_meta)
        self._unplayed(connection, rows.unplayed)
        for bet in rows.cancelled_bets:  # Only the stored row has a cancelled bet's `meta`.
            for stored in connection.execute(_THE_BET, bet).mappings().all():
                self._unplayed(connection, unplayed_rows(dict(stored)))
        self._ended_bets(connection, rows.settled_bets + rows.cancelled_bets)
        self._open_bets(connection, rows.open_bets.values())
        # Two replicas may add to one player's totals. A fixed order prevents deadlock.
        totals = ((*key, *sums) for key, sums in sorted(rows.totals.items()))
        self._totals(connection, (dict(zip(_TOTALS, row, strict=True)) for row in totals))


def _addition_to(dialect: Dialect, table: Table) -> Any:
    """An INSERT whose numbers are added to those of the row that has its key, if one has."""
    new = (statement := insert_of(dialect)(table)).excluded
    sums = {each.name: each + new[each.name] for each in table.c if not each.primary_key}
    return statement.on_conflict_do_update(index_elements=table.primary_key, set_=sums)


def insert_of(dialect: Dialect) -> Any:
    """The INSERT that has ON CONFLICT, which each database has a class for."""
    return postgresql.insert if dialect.name == "postgresql" else sqlite.insert


def upsert_of(dialect: Dialect, table: Table, only_if_more: str | None = None) -> Any:
    new = (statement := insert_of(dialect)(table)).excluded
    return statement.on_conflict_do_update(
        index_elements=table.primary_key,
        set_={each.name: new[each.name] for each in table.c if not each.primary_key},
        where=new[only_if_more] > table.c[only_if_more] if only_if_more else None,
    )


def _values(table: Table, names: str) -> Json:
    return {name: bindparam(name, type_=table.c[name].type) for name in names.split()}


def update_of(table: Table, names: str, where: str) -> Any:
    """An UPDATE of the columns `names`. A row gives each column of `where` as old_NAME."""
    matches = [table.c[name] == bindparam(f"old_{name}") for name in where.split()]
    return table.update().where(and_(*matches)).values(_values(table, names))
