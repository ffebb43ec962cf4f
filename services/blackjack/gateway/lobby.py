"""From a game's name to a session's table, which is opened when its player first comes."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import NamedTuple

from sqlalchemy import Connection

from blackjack.api import answers, privacy, queries, views
from blackjack.api.answers import Refused
from blackjack.api.routes import Backing
from blackjack.api.rows import TableRow
from blackjack.gateway import bodies, bookkeeper, personal_tables, sessions
from blackjack.gateway.admission import Admission
from blackjack.gateway.game_facts import facts_of
from blackjack.gateway.games import Game, PersonalGame, SharedGame
from blackjack.gateway.ledger import Ledger
from blackjack.gateway.news import News
from blackjack.gateway.personal_tables import PersonalTable
from blackjack.gateway.sender import Sender
from blackjack.gateway.sessions import Session
from blackjack_contracts.fields import Json
from blackjack_contracts.rules import default_rules

SHOWN_SECONDS_MAX = 2  # For the screens to show an event that the ledger has.
_STAKE_LIMITS = "min_stake", "max_stake", "max_round_stake"


class Seat(NamedTuple):
    """What a bet needs to know of its table."""

    is_single: bool
    takes_currency: bool


class Lobby:
    def __init__(
        self,
        games: Mapping[str, Game],
        ledger: Ledger,
        screens: Backing,
        sender: Sender,
        news: News,
        why_not_current: Callable[[], str | None],
    ) -> None:
        self.games, self._ledger, self._screens = games, ledger, screens
        self._sender, self._news, self._why_not_current = sender, news, why_not_current
        self._newcomers = Admission("tables")

    async def offered(self, session: Session) -> list[bodies.Offered]:
        """The games that the session can play. A table that was never opened is left out."""
        paused, ids = await self._ledger.read(
            lambda connection: (sessions.paused(connection), self._table_ids(connection, session))
        )
        known = await asyncio.to_thread(self._offers_of, list(ids.values()))
        offered = []
        for name, game in self.games.items():
            if found := known.get(ids.get(name, "")):
                _, mode, currency, status, bettors, rules = found
            elif isinstance(game, PersonalGame):
                rules = default_rules(game.mode) | game.named_rules
                mode, currency, status, bettors = game.mode, game.currency, "open", 0
            else:
                continue
            if limits := _limits_for(session, currency, rules):
                about = {"game": name, "mode": mode, "currency": session.currency, "status": status}
                state = {"paused": bool(paused & {name, sessions.EVERY_GAME}), "bettors": bettors}
                stakes = {name: limits.get(name) for name in _STAKE_LIMITS}
                fields: Json = stakes | about | state
                # The values are our own, and to validate a chart would cost more than the rest.
                facts = facts_of(mode, rules["decks"])
                offered.append(bodies.Offered.model_construct(**fields | facts))
        return offered

    async def games_by_table(self, session: Session) -> dict[str, str]:
        ids = await self._ledger.read(self._table_ids, session)
        return {id_: name for name, id_ in ids.items()}

    async def table_id(self, session: Session, name: str) -> str | None:
        """It is None if the player has no table yet."""
        if isinstance(game := self._game(name), SharedGame):
            return game.table
        return await self._ledger.read(_opened_table, session.player, name, game.currency)

    async def seat(self, session: Session, table: str) -> Seat:
        """A currency that the table would refuse is known here, before any money is taken."""
        offer = (await asyncio.to_thread(self._offers_of, [table])).get(table)
        if offer is None:
            # A live table ignores `valid_until`, so a table that is not known yet counts as single.
            return Seat(is_single=True, takes_currency=True)
        limits = _limits_for(session, offer.currency, offer.rules | {"player": None})
        return Seat(offer.mode == "single", takes_currency=limits is not None)

    async def enter(self, session: Session, name: str) -> str:
        """Return the id of the session's table. A personal one is opened, or given new rules."""
        if isinstance(game := self._game(name), SharedGame):
            return game.table
        key = session.player, name, game.currency

        async def look() -> PersonalTable | None:
            return await self._ledger.read(personal_tables.find, *key)

        table = await look()
        async with nullcontext() if table and table.seq else self._newcomers.place():
            if not table:
                await self._ledger.write_once(personal_tables.add, *key)
            if not (table and table.seq):  # Another request may have opened it meanwhile.
                table = await look()
            if table and not self._why_not_current() and await self._needs_rules(table):
                opening = personal_tables.opening(table, session.player, game.currency)
                command = personal_tables.rule_change(table) if table.seq else opening
                before = table.answers
                with self._news.watching(table.table_id) as watch:
                    await self._sender.send(command)
                    table = await watch.until(
                        await look(), look, lambda now: now and now.answers > before
                    )
        if not (table and table.seq and await self.until_shown(table.table_id, table.seq)):
            raise Refused(503, "The player's table has not opened yet. Try again.")
        return table.table_id

    async def round_of(self, session: Session, table: str, round_id: str) -> answers.Round | None:
        """The table's round of that id, as the player sees it."""

        def look() -> answers.Round | None:
            try:
                screens = self._screens
                found = views.one_round(screens.database, screens.folds, round_id, session.player)
            except Refused:
                return None
            return found if found.table == table else None

        found = await asyncio.to_thread(look)
        if found and found.bet and found.hands:
            return found
        # The player may have seen more at another replica.
        await self.until_shown(table, await self._ledger.read(bookkeeper.seq_of, table))
        return await asyncio.to_thread(look)

    def events_of(self, screen: answers.Screen, player: str) -> list[Json]:
        """The events of the screen's two rounds, as the player's stream gave them. This blocks."""
        events = []
        for round_ in filter(None, (screen.last_round, screen.round)):
            with self._screens.database.snapshot() as connection:
                rows = views.find_round(connection, round_.round_id, player)
            fold = self._screens.folds.of(*rows)
            events += [dict(fold.deal.opened), *fold.events_for(player, screen.seq)]
        return [privacy.shown(event) for event in events]

    async def until_shown(self, table: str, seq: int) -> int:
        """Wait a moment for the screens to have that event, and return the latest seq they have.

        They follow the events apart from the ledger, and either may be the first to read one.
        """
        pause, waited = 0.002, 0.0
        while True:
            # The feed of a table that has a stream here knows its seq, which saves a query.
            if (shown := self._screens.feeds.seq_of(table)) is None:
                row = await asyncio.to_thread(self._row_of, table)
                shown = row.seq if row else 0
            if shown >= seq or waited > SHOWN_SECONDS_MAX:
                return shown
            await asyncio.sleep(pause)
            pause, waited = pause * 2, waited + pause

    def _game(self, name: str) -> Game:
        if name not in self.games:
            raise Refused(404, "There is no game of that name.", "game")
        return self.games[name]

    def _table_ids(self, connection: Connection, session: Session) -> dict[str, str]:
        """By game. A game is left out if the player has no table of it yet."""
        ids = {
            name: game.table
            if isinstance(game, SharedGame)
            else _opened_table(connection, session.player, name, game.currency)
            for name, game in self.games.items()
        }
        return {name: id_ for name, id_ in ids.items() if id_}

    async def _needs_rules(self, table: PersonalTable) -> bool:
        if not table.seq or table.version >= table.game_version:
            return not table.seq
        row = await asyncio.to_thread(self._row_of, table.table_id)
        return row is not None and row.status == "open"  # Any other would refuse them.

    def _row_of(self, table: str) -> TableRow | None:
        with self._screens.database.latest() as connection:
            return queries.table_row(connection, table)

    def _offers_of(self, ids: list[str]) -> dict[str, queries.TableOffer]:
        with self._screens.database.latest() as connection:
            return queries.offers(connection, ids)


def _opened_table(connection: Connection, player: str, game: str, currency: str) -> str | None:
    table = personal_tables.find(connection, player, game, currency)
    return table.table_id if table and table.seq else None


def _limits_for(session: Session, currency: str, rules: Json) -> Json | None:
    """The stakes that the session may bet at a table in `currency`, or None if it may not bet."""
    if rules.get("player") not in (None, session.player):
        return None
    further: dict[str, Json] = rules.get("currencies") or {}
    return rules if currency == session.currency else further.get(session.currency)
