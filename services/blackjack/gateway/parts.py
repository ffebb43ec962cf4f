"""The parts of one gateway, joined together. They know nothing of the process or its network."""

import asyncio
from collections.abc import Callable, Mapping

from blackjack.api.answers import Refused
from blackjack.api.routes import Backing
from blackjack.gateway import allowances
from blackjack.gateway.admission import LOOKUPS_MAX, Admission
from blackjack.gateway.cashier import Cashier
from blackjack.gateway.games import Game
from blackjack.gateway.ledger import Ledger
from blackjack.gateway.lobby import Lobby
from blackjack.gateway.metrics import Metrics, WatchedWallet
from blackjack.gateway.news import News
from blackjack.gateway.sender import Sender
from blackjack.gateway.sweeper import Sweeper
from blackjack.gateway.wallet import Wallet


class Gateway:
    def __init__(
        self,
        games: Mapping[str, Game],
        ledger: Ledger,
        screens: Backing,
        wallet: Wallet,
        sender: Sender,
        why_not_following: Callable[[], str | None],
    ) -> None:
        """`why_not_following` says what keeps this process from reading the events, if anything."""
        self.ledger, self.screens, self._sender = ledger, screens, sender
        self.metrics, self.news = metrics, news = Metrics(), News()
        self.wallet = wallet = WatchedWallet(wallet, metrics)
        self.sweeper = sweeper = Sweeper(ledger, wallet, sender, news, metrics, why_not_following)
        self.lobby = Lobby(games, ledger, screens, sender, news, sweeper.why_not_current)
        self.cashier = Cashier(ledger, self.lobby, wallet, sender, news, self._require_current)
        self.new_sessions = Admission("sessions")
        self.lookups = Admission("lookups", LOOKUPS_MAX)
        self.streams = allowances.OpenStreams(ledger)
        self.posts = allowances.RateLimit(allowances.POSTS)
        self.gets = allowances.RateLimit(allowances.GETS)

    def start(self) -> list[asyncio.Task[None]]:
        """Start the work that no request waits for. None of it ends unless it is cancelled."""
        work = (
            self._sender.run(self.sweeper.take_letters),
            self.sweeper.run(),
            self.sweeper.keep_house(),
            self.news.relay(self.ledger),
            self.streams.run(),
            self.screens.feeds.run(),
        )
        return [asyncio.create_task(each) for each in work]

    def _require_current(self) -> None:
        if self.sweeper.why_not_current():  # The cause is for the operator, who has it in the log.
            raise Refused(503, "The tables can't be reached now, and nothing was done. Try again.")
