"""The two games, played by bots and drawn card by card.

The bots know the tables only through the client, as any gateway does.
"""

import asyncio
import secrets
from collections import defaultdict
from dataclasses import dataclass

from rich.live import Live

from blackjack.common.errors import CannotRun
from blackjack.playground.bots import CURRENCY, LIVE_BOTS, Bot
from blackjack.playground.demo.round_panel import draw_round
from blackjack.playground.screen import Screen
from blackjack.wallet.ledger import Wallet
from blackjack_contracts import DeadLetter, Event, RoundEnded, RuleChoices, TableOpened
from blackjack_contracts.client import (
    Answer,
    Decision,
    RoundView,
    Seat,
    Table,
    TableView,
    TimedOut,
)
from blackjack_contracts.fields import Mode, Option
from blackjack_contracts.game.cards import Hand
from blackjack_contracts.game.chart import chart_move

# The tables play a round in milliseconds. On a terminal it is drawn at a pace that eyes can follow.
_PAUSE_SECONDS = {"bet_placed": 0.15, "card_dealt": 0.13, "action_taken": 0.05, "round_ended": 0.7}


async def _play_round(bot: Bot, seat: Seat) -> None:
    _expect(await seat.bet(bot.stakes(), client_seed=secrets.token_hex(8)))
    async for decision in seat.decisions():
        _expect(await seat.act(decision, _choose(bot, decision, seat.round)))


def _choose(bot: Bot, decision: Decision, round_: RoundView | None) -> Option:
    if decision.kind == "turn" and round_:
        hand = Hand.of(decision.hand, round_.hands[decision.hand].cards)
        return chart_move(hand, round_.dealer.cards[0])
    return bot.answer(decision.kind, decision.price)


def _expect(answer: Answer) -> None:
    """A refusal, such as that of a late bet, is part of the game. No answer at all is a failure."""
    if isinstance(answer, TimedOut):
        raise CannotRun(f"The table stopped answering. {answer}")


@dataclass(frozen=True)
class DemoTable:
    table: str
    mode: Mode
    rules: RuleChoices | None
    title: str
    about: str
    bots: tuple[Bot, ...]


GAMES = (
    DemoTable(
        "roma",
        "live",
        RuleChoices(bet_ms=500),
        "The live table",
        "All share three hands, which the croupier plays by a chart. Fox and Owl back "
        "every double and split. Hare never does, but insures and surrenders.",
        LIVE_BOTS,
    ),
    DemoTable(
        "solo",
        "single",
        None,
        "The single table",
        "Elk has it alone, and decides each hand: hit, stand, double or split.",
        (Bot("Elk", fewest_hands=2),),
    ),
)
BOTS = [bot for game in GAMES for bot in game.bots]


class Animator:
    """Queues each table's events as they arrive, and draws them a round at a time."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._queues: dict[str, asyncio.Queue[Event]] = defaultdict(asyncio.Queue)
        self._views: dict[str, TableView] = {}

    def on_message(self, message: Event | DeadLetter) -> None:
        if not isinstance(message, DeadLetter):
            self._queues[message.table].put_nowait(message)

    async def show_round(self, table: str) -> None:
        console, is_animated = self._screen.console, self._screen.is_animated
        with Live(console=console, auto_refresh=False) as live:
            while not isinstance(event := await self._next(table), RoundEnded):
                view = self._views[table]
                if is_animated and view.round and event.type in _PAUSE_SECONDS:
                    live.update(draw_round(view.round, CURRENCY, console), refresh=True)
                    await asyncio.sleep(_PAUSE_SECONDS[event.type])
            live.transient = True  # This is set late, so that Ctrl-C leaves the cards on show.
        if ended := self._views[table].last_round:
            self._screen.show(draw_round(ended, CURRENCY, console))
        await asyncio.sleep(_PAUSE_SECONDS[event.type] if is_animated else 0)

    async def _next(self, table: str) -> Event:
        event = await self._queues[table].get()
        if isinstance(event, TableOpened):
            self._views[table] = TableView.starting_at(event)
        else:
            self._views[table].apply(event)
        return event


async def play(
    game: DemoTable, table: Table, wallet: Wallet, animator: Animator, rounds: int
) -> None:
    seats = {
        bot: await table.seat(bot.name, take_money=wallet.take, follow_chart=bot.follows_chart)
        for bot in game.bots
    }
    for _ in range(rounds):
        async with asyncio.TaskGroup() as round_:
            round_.create_task(animator.show_round(table.id))
            for bot, seat in seats.items():
                round_.create_task(_play_round(bot, seat))
