"""Sitting down at a table, in this process or on Kafka, and getting up again."""

import asyncio
import copy
import secrets
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from blackjack.common.amounts import decimals_of
from blackjack.common.errors import CannotRun
from blackjack.common.kafka_errors import client_errors_explained
from blackjack.common.wording import printable
from blackjack.embedded.in_process import InProcess
from blackjack.playground.play.balance import PlayBalance
from blackjack.playground.play.console import open_terminal
from blackjack.playground.play.game import Game
from blackjack.playground.play.pacing import PacedView
from blackjack.serve.runtime.keys import Keyring, new_key
from blackjack_contracts import Connection, DeadLetter, Event, RuleChoices
from blackjack_contracts.client import (
    Client,
    ClientError,
    DeadLettered,
    NotAccepted,
    Table,
    TimedOut,
)
from blackjack_contracts.client.transport import Transport
from blackjack_contracts.fields import Mode
from blackjack_contracts.money import Gap

OWN_TABLE = "practice"
OWN_RULES = {"single": None, "live": RuleChoices(bet_ms=2000, decision_ms=20_000)}
BALANCE_IN_LEAST_STAKES = 1000
ANSWER_SECONDS = 30.0
LEAVING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


@dataclass(frozen=True)
class Wishes:
    balance: int | None  # In whole units of the currency.
    plain: bool


async def play_alone(mode: Mode, currency: str, record: Path, wishes: Wishes) -> Game:
    async with InProcess(record, vault=Keyring(new_key())) as tables:
        return await _Visit(OWN_TABLE, wishes).make(
            tables.transport(),
            lambda client: client.open_table(OWN_TABLE, mode, currency, OWN_RULES[mode]),
        )


async def play_on_kafka(connection: Connection, table: str, wishes: Wishes) -> Game:
    return await _Visit(table, wishes).make(connection, lambda client: _join(client, table))


class _Visit:
    def __init__(self, table: str, wishes: Wishes) -> None:
        self._table_id, self._wishes = table, wishes
        self._table_time = 0
        self._early: list[Event] = []  # Events that come before the game is set up.
        self._hear_event: Callable[[Event], None] = self._early.append

    async def make(
        self, way: Connection | Transport, sit_down: Callable[[Client], Awaitable[Table]]
    ) -> Game:
        with client_errors_explained():
            async with Client(way, on_message=self._hear, timeout=ANSWER_SECONDS) as client:
                return await self._play(client, await sit_down(client))

    def _hear(self, message: Event | DeadLetter) -> None:
        # A dead letter frees no money here: the table is known to exist.
        if message.table == self._table_id and not isinstance(message, DeadLetter):
            self._table_time = message.time
            self._hear_event(message)

    async def _play(self, client: Client, table: Table) -> Game:
        view, whole_units = table.view, self._wishes.balance
        money = PlayBalance(
            whole_units * 10 ** decimals_of(view.currency)
            if whole_units
            else BALANCE_IN_LEAST_STAKES * view.rules.min_stake
        )
        seat = await table.seat(f"guest-{secrets.token_hex(4)}", take_money=money.take)
        paced = PacedView(copy.deepcopy(view), self._table_time)
        for event in self._early:
            paced.add(event)
        self._hear_event = paced.add
        terminal = open_terminal(plain=self._wishes.plain)
        game = Game(seat, paced, money, terminal)
        for stop in LEAVING_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(stop, game.leave)
        watching = asyncio.create_task(_leave_on_failure(client, game))
        try:
            with terminal:
                await game.play()
        finally:
            watching.cancel()
            await game.finish()
        return game


async def _leave_on_failure(client: Client, game: Game) -> None:
    with suppress(ClientError, Gap):  # The client raises it again as it closes.
        await client.wait()
    game.leave()


async def _join(client: Client, name: str) -> Table:
    try:
        table = await client.join(name)
    except NotAccepted as refusal:
        if isinstance(refusal.answer, DeadLettered):
            why = "was never opened. 'blackjack table list' shows those that were."
        elif isinstance(refusal.answer, TimedOut):
            why = f"gave no answer in {ANSWER_SECONDS:g} seconds. Is 'blackjack serve' running?"
        else:
            raise
        raise CannotRun(f"The table {printable(name)} {why}") from None
    if table.view.status == "closed":
        raise CannotRun(f"The table {printable(name)} is closed. 'blackjack table open' opens it.")
    return table
