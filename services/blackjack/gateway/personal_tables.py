"""Each player's own tables: their ids, and the commands that give them their game's rules.

Such a command names its version of the rules in its `meta`. So the table's answer shows which
version the table has, whichever replica sent the command and however often. It names its game too,
so that a ledger which was lost finds each table again, and does not replace one that was closed.
"""

import secrets
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, exists, select, tuple_

from blackjack.api.statements import Statement
from blackjack.api.writes import insert_of, upsert_of
from blackjack.common.logs import log
from blackjack.gateway.games import Game, PersonalGame
from blackjack.gateway.schema import games, heads, tables
from blackjack_contracts.commands import OpenTable, SetRules
from blackjack_contracts.events import CommandRejected, Event, RulesChanged, TableOpened
from blackjack_contracts.fields import Json
from blackjack_contracts.rules import OPTIONAL_RULES, RuleChanges, RuleChoices, default_rules

_SENDER = "gateway"
_VERSION, _GAME = "rules_version", "game"


class PersonalTable(NamedTuple):
    table_id: str
    version: int  # Of the rules that it has, or has refused for good.
    answers: int  # How many of the gateway's commands it has answered.
    seq: int | None  # Of its latest event. None until it has opened.
    game_version: int
    game_rules: Json
    game: str


_TABLE = Statement(
    select(tables.c.table_id, tables.c.version, tables.c.answers, heads.c.seq)
    .add_columns(games.c.version, games.c.rules, games.c.game)
    .join_from(tables, games, games.c.game == tables.c.game)
    .outerjoin(heads, heads.c.table_id == tables.c.table_id)
    .where(*(tables.c[name] == bindparam(name) for name in ("player", "game", "currency")))
    .where(games.c.currency == tables.c.currency)
)


def store_rules(connection: Connection, offered: Mapping[str, Game]) -> None:
    """Give each game whose rules have changed its next version. Every replica then uses that."""
    for name, game in offered.items():
        if isinstance(game, PersonalGame):
            key = {"game": name, "currency": game.currency}
            query = select(games.c.version, games.c.rules).filter_by(**key)
            version, earlier = connection.execute(query).one_or_none() or (0, {})
            rules = dict.fromkeys(earlier) | game.named_rules
            if not version or rules != earlier:
                row = key | {"version": version + 1, "rules": rules}
                connection.execute(upsert_of(connection.dialect, games), row)


def find(connection: Connection, player: str, game: str, currency: str) -> PersonalTable | None:
    row = _TABLE.first(connection, player=player, game=game, currency=currency)
    return None if row is None else PersonalTable(*row)


def add(connection: Connection, player: str, game: str, currency: str) -> None:
    """Choose the id of the player's table, unless another request has just done so."""
    key = {"player": player, "game": game, "currency": currency}
    new = {"table_id": f"solo-{secrets.token_hex(12)}", "version": 0, "answers": 0}
    connection.execute(insert_of(connection.dialect)(tables).on_conflict_do_nothing(), key | new)


def opening(table: PersonalTable, player: str, currency: str) -> OpenTable:
    """Its id is fixed, so the table takes any copy as a repeat, and not as an order to reopen."""
    named = {name: value for name, value in table.game_rules.items() if value is not None}
    rules = RuleChoices.model_validate(named | {"player": player})
    about = _about(table, "open")
    return OpenTable(**about, mode="single", currency=currency, rules=rules)


def rule_change(table: PersonalTable) -> SetRules:
    """It leaves alone any rule that the file has never named, which an operator may have set."""
    usual: Json = default_rules("single") | {"currencies": {}}
    rules = {
        name: usual.get(name) if value is None else value
        for name, value in table.game_rules.items()
    }
    unset = [name for name in OPTIONAL_RULES if name in rules and rules[name] is None]
    # A refusal uses up its id. A table that was closed at that moment must get the rules later.
    about = _about(table, f"rules-{table.game_version}-{table.answers}")
    return SetRules(**about, rules=RuleChanges.model_validate(rules), unset=unset or None)


def note_answers(connection: Connection, events: Iterable[Event]) -> list[str]:
    """Store the answers to these two commands, and return the tables that gave one."""
    answered = []
    for event in events:
        command = event.command or {}
        version = (command.get("meta") or {}).get(_VERSION, "")
        is_ours = command.get("by") == _SENDER and version.isdecimal() and len(version) < 10
        if is_ours and isinstance(event, TableOpened | RulesChanged | CommandRejected):
            is_found = isinstance(event, TableOpened) and _find_again(connection, event)
            _stay_ahead(connection, event.table, int(version), is_found)
            changes: Json = {"answers": tables.c.answers + 1}
            if not isinstance(event, CommandRejected):
                changes["version"] = int(version)
            elif event.reason == "not_allowed":
                changes["version"] = int(version)
                log.error("rules_refused", table=event.table, detail=event.detail)
            connection.execute(tables.update().filter_by(table_id=event.table).values(changes))
            answered.append(event.table)
    return answered


def _find_again(connection: Connection, opened: TableOpened) -> bool:
    """Take up a table that the ledger lacks, unless its player has another that has opened."""
    game = ((opened.command or {}).get("meta") or {}).get(_GAME)
    if not (game and opened.rules.player):
        return False
    key = {"player": opened.rules.player, "game": game, "currency": opened.currency}
    has_opened = exists().where(heads.c.table_id == tables.c.table_id)
    connection.execute(tables.delete().filter_by(**key).where(~has_opened))
    insert = insert_of(connection.dialect)(tables).on_conflict_do_nothing()
    row = key | {"table_id": opened.table, "version": 0, "answers": 0}
    return connection.scalar(insert.values(row).returning(tables.c.table_id)) is not None


def _stay_ahead(connection: Connection, table: str, version: int, is_found: bool) -> None:
    """A lost ledger may have given this number to other rules, so the game takes a later one."""
    of_table = select(tables.c.game, tables.c.currency).filter_by(table_id=table)
    is_behind = games.c.version <= version if is_found else games.c.version < version
    its_game = tuple_(games.c.game, games.c.currency).in_(of_table)
    connection.execute(games.update().where(its_game, is_behind).values(version=version + 1))


def doubt_every_version(connection: Connection) -> None:
    """A rewound ledger learns the versions from the record again."""
    connection.execute(tables.update().values(version=0, answers=0))


def _about(table: PersonalTable, purpose: str) -> Json:
    id_, meta = (
        f"{table.table_id}-{purpose}",
        {_VERSION: str(table.game_version), _GAME: table.game},
    )
    return {"id": id_, "table": table.table_id, "by": _SENDER, "meta": meta}
