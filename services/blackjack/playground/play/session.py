"""One session of play, in this process or on Kafka, and the summary that it ends with."""

import asyncio
import copy
import secrets
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rich.text import Text

from blackjack.common.amounts import PLAY_CURRENCY, decimals_of, format_money
from blackjack.common.errors import CannotRun
from blackjack.common.kafka_errors import client_errors_explained
from blackjack.common.terminal.cards import gain_text
from blackjack.common.terminal.command_line import command_text
from blackjack.common.wording import counted, printable
from blackjack.embedded.in_process import InProcess
from blackjack.playground.play.drawing import hand_lines
from blackjack.playground.play.game import Game
from blackjack.playground.play.money import PlayBalance
from blackjack.playground.play.pacing import PacedView
from blackjack.playground.play.terminal import open_terminal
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
class PlayOptions:
    balance: int | None  # In whole units of the currency.
    plain: bool


async def play_alone(mode: Mode, currency: str, record: Path, options: PlayOptions) -> Game:
    async with InProcess(record, seeds=Keyring(new_key())) as tables:
        return await _Session(OWN_TABLE, options).run(
            tables.transport(),
            lambda client: client.open_table(OWN_TABLE, mode, currency, OWN_RULES[mode]),
        )


async def play_on_kafka(connection: Connection, table: str, options: PlayOptions) -> Game:
    return await _Session(table, options).run(connection, lambda client: _join(client, table))


class _Session:
    def __init__(self, table: str, options: PlayOptions) -> None:
        self._table_id, self._options = table, options
        self._table_time = 0
        self._early: list[Event] = []  # Events that come before the game is set up.
        self._on_event: Callable[[Event], None] = self._early.append

    async def run(
        self, via: Connection | Transport, find_table: Callable[[Client], Awaitable[Table]]
    ) -> Game:
        with client_errors_explained():
            async with Client(via, on_message=self._on_message, timeout=ANSWER_SECONDS) as client:
                return await self._play(client, await find_table(client))

    def _on_message(self, message: Event | DeadLetter) -> None:
        # A dead letter frees no money here: the table is known to exist.
        if message.table == self._table_id and not isinstance(message, DeadLetter):
            self._table_time = message.time
            self._on_event(message)

    async def _play(self, client: Client, table: Table) -> Game:
        view, whole_units = table.view, self._options.balance
        money = PlayBalance(
            whole_units * 10 ** decimals_of(view.currency)
            if whole_units
            else BALANCE_IN_LEAST_STAKES * view.rules.min_stake
        )
        seat = await table.seat(f"guest-{secrets.token_hex(4)}", take_money=money.take)
        paced = PacedView(copy.deepcopy(view), self._table_time)
        for event in self._early:
            paced.add(event)
        self._on_event = paced.add
        terminal = open_terminal(plain=self._options.plain)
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
    if table.view.currency != PLAY_CURRENCY:  # A table never changes its currency.
        raise CannotRun(
            f"The table {printable(name)} plays in {table.view.currency}, so reports would count "
            f"play money as revenue. Join a table whose currency is {PLAY_CURRENCY}: 'blackjack "
            f"table open {OWN_TABLE} --mode single --currency {PLAY_CURRENCY}' opens one."
        )
    if table.view.status == "closed":
        raise CannotRun(f"The table {printable(name)} is closed. 'blackjack table open' opens it.")
    return table


def summary(game: Game, source: list[str]) -> list[Text]:
    """Return the last round, the balance, and the commands that check the cards.

    `source` is the arguments by which those commands find the record.
    """
    money, currency = game.money, game.view.currency
    lines = [Text("The table has closed.")] if game.view.status == "closed" else []
    last = game.rounds[-1] if game.rounds else None
    if last:
        count = counted(len(game.rounds), "round")
        balance = money.balance + money.in_play
        gain = gain_text(balance - money.opening_balance, currency)
        lines += [Text(f"Round {last.number}"), *hand_lines(game.scene_of(last))]
        lines.append(
            Text.assemble(f"After {count} you have {format_money(balance, currency)} (", gain, ").")
        )
    if money.in_play and (open_round := game.seat.round):
        last, staked = open_round, format_money(money.in_play, currency)
        lines.append(Text(f"Round {last.number} goes on without you, with {staked} of yours."))
    if last is None:
        return [*lines, Text("No round was played.")]
    this_round = ["--table", game.seat.table.id, "--round", str(last.number)]
    return [
        *lines,
        Text(),
        Text("The house was bound to each shuffle before you bet. To check that round, or all:"),
        command_text("audit", "round", *source, *this_round),
        command_text("audit", "verify", *source),
    ]
