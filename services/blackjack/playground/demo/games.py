"""The two games, played by the bots and told card by card."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass

from rich.live import Live

from blackjack.playground.demo.bots import Bot
from blackjack.playground.demo.round_panel import draw_round
from blackjack.playground.demo.screen import Screen
from blackjack.wallet.ledger import Wallet
from blackjack_contracts import DeadLetter, Event, RoundEnded, RuleChoices, TableOpened
from blackjack_contracts.client import Client, Table, TableView
from blackjack_contracts.fields import Mode

CURRENCY = "EUR"

# The tables play a round in milliseconds. On a terminal it is told at a pace that eyes can follow.
_PAUSE_SECONDS = {"bet_placed": 0.15, "card_dealt": 0.13, "action_taken": 0.05, "round_ended": 0.7}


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
        (Bot("Fox"), Bot("Hare", is_bold=False, is_wary=True), Bot("Owl")),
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


class Commentator:
    """Hears every event as it comes, and tells each round in its own time."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._heard: dict[str, asyncio.Queue[Event]] = defaultdict(asyncio.Queue)
        self._views: dict[str, TableView] = {}

    def hear(self, message: Event | DeadLetter) -> None:
        if not isinstance(message, DeadLetter):
            self._heard[message.table].put_nowait(message)

    async def tell_round(self, table: str) -> None:
        console, is_alive = self._screen.console, self._screen.is_alive
        with Live(console=console, auto_refresh=False) as live:
            while not isinstance(event := await self._next(table), RoundEnded):
                view = self._views[table]
                if is_alive and view.round and event.type in _PAUSE_SECONDS:
                    live.update(draw_round(view.round, CURRENCY, console), refresh=True)
                    await asyncio.sleep(_PAUSE_SECONDS[event.type])
            live.transient = True  # Only now: after Ctrl-C the cards stay as they lay.
        if ended := self._views[table].last_round:
            self._screen.show(draw_round(ended, CURRENCY, console))
        await asyncio.sleep(_PAUSE_SECONDS[event.type] if is_alive else 0)

    async def _next(self, table: str) -> Event:
        event = await self._heard[table].get()
        if isinstance(event, TableOpened):
            self._views[table] = TableView.starting_at(event)
        else:
            self._views[table].apply(event)
        return event


async def open_tables(client: Client) -> list[Table]:
    return await asyncio.gather(
        *[client.open_table(game.table, game.mode, CURRENCY, game.rules) for game in GAMES]
    )


async def play(
    game: DemoTable, table: Table, wallet: Wallet, commentator: Commentator, rounds: int
) -> None:
    seats = {
        bot: await table.seat(bot.name, take_money=wallet.take, follow_chart=bot.is_bold)
        for bot in game.bots
    }
    for _ in range(rounds):
        async with asyncio.TaskGroup() as round_:
            round_.create_task(commentator.tell_round(table.id))
            for bot, seat in seats.items():
                round_.create_task(bot.play_round(seat))
