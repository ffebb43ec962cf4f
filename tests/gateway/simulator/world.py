"""One seed drives the players, the operator and every fault, round two replicas on one ledger.

Kafka, the wallet and HTTP are models. The gateway's parts, its SQL and the tables are real.
"""

import asyncio
import json
import random
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from unittest.mock import patch

from structlog.testing import capture_logs

from blackjack.api import schema as screens_schema
from blackjack.api.feeds import Feeds
from blackjack.api.folds import Folds
from blackjack.api.metrics import Metrics
from blackjack.api.projector import Projector
from blackjack.api.routes import Backing
from blackjack.gateway import personal_tables, requests, schema, sessions
from blackjack.gateway.games import read_games
from blackjack_contracts import CloseTable, OpenTable, ReopenTable, VoidRound
from tests.gateway.simulator.checker import History, faults_in
from tests.gateway.simulator.faulty_wallet import FaultyWallet
from tests.gateway.simulator.loop import Process, VirtualLoop
from tests.gateway.simulator.players import GAMES, ROMA, new_players
from tests.gateway.simulator.replica import POINTS, Replica
from tests.gateway.simulator.stores import InlineDatabase, store
from tests.gateway.simulator.tables import Tables

EPOCH_MS = 1_800_000_000_000
PLAY_SECONDS = 30
CALM_SECONDS_MAX = 90  # After the faults stop, for every debit to be closed.
REQUEST_SECONDS_MAX = 6  # Then a player's browser gives up.
# How likely each kind of fault is at each of its chances. A world takes one rate of each kind.
RATES = {
    "process": (0, 0.003, 0.01),
    "ledger": (0, 0.01, 0.04),
    "kafka": (0, 0.05, 0.3),
    "readers": (0, 0.1),
    "wallet": (0, 0.1, 0.3),
}
OUTAGES = {  # With the most seconds that each lasts.
    "wallet down": 18,
    "ledger down": 6,
    "tables stalled": 18,
    "ledger's readers stalled": 18,
}


def run_seed(seed):
    """Return the world as it ended, with its `history`, and the checker's `complaints`."""
    world, ids = World(seed), random.Random(f"ids {seed}")
    with (
        patch("secrets.token_hex", lambda count=32: ids.randbytes(count).hex()),
        capture_logs() as logs,
    ):
        try:
            VirtualLoop(world.pause).run(world.run())
        except Exception as error:
            error.add_note(
                f"Seed {seed} failed. Run it: python -m tests.gateway.simulator 1 {seed}"
            )
            raise
    world.complaints += faults_in(world.history)
    world.complaints += [str(line) for line in logs if line["log_level"] == "error"]
    return world


class World:
    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.rates = {kind: chance.choice(rates) for kind, rates in RATES.items()}
        self.weak_point = chance.choice(POINTS)  # Kills and freezes are most likely there.
        self.is_faulty, self.faults, self.complaints = True, Counter(), []
        self.games, self.wallet = _games(), FaultyWallet(chance, self.rates["wallet"])
        self.outside = Process()  # It is never killed.
        self.ledger = store("ledger", schema.prepare).emptied()
        with self.ledger.engine.begin() as connection:
            personal_tables.store_rules(connection, self.games)
        self.ledger.raw.strikes = self.strikes
        self._players = new_players(self, chance)
        self._replicas, self._outage, self._pauses = {}, None, []

    async def run(self):
        self._loop, self.tables = asyncio.get_running_loop(), Tables(self)
        self.tables.put(OpenTable(id="open", table="roma", mode="live", currency="EUR", rules=ROMA))
        for work in (self.tables.run(), self._keep_running(0), self._keep_running(1)):
            self.outside.spawn(work)
        await asyncio.sleep(1.5)
        playing = [self.outside.spawn(player.play()) for player in self._players]
        mishaps = []
        while self._loop.time() < PLAY_SECONDS:
            await asyncio.sleep(self.chance.uniform(0, 7))
            mishaps.append(self.outside.spawn(self.chance.choice(MISHAPS)(self)))
        for player in self._players:
            player.is_playing = False
        await asyncio.gather(*playing, *mishaps)
        self.is_faulty, self.wallet.fault_rate = False, 0
        await self._calm_down()
        self.faults += self.wallet.faults
        self.history = History(
            events=self.tables.events,
            letters=list(map(json.loads, self.tables.letters)),
            sent=self.tables.sent,
            committed=self.tables.committed,
            clicks=[click for player in self._players for click in player.clicks],
            pauses=self._pauses,
            **self.wallet.seen(),
        )

    async def _calm_down(self):
        for _ in range(CALM_SECONDS_MAX):
            await asyncio.sleep(1)
            is_frozen = any(
                each.frozen_until > self._loop.time() for each in self._replicas.values()
            )
            if self.tables.is_idle and not (is_frozen or self.wallet.under_way or self._open()):
                return
        self.complaints.append(f"the ledger still has money in flight: {self._open()}")

    def _open(self):
        with self.ledger.engine.begin() as connection:
            return requests.open_money(connection)

    async def _keep_running(self, number):
        database = InlineDatabase(store(number, screens_schema.prepare).emptied().engine)
        projector = Projector(database, Feeds(database, Metrics()))
        while True:
            screens = Backing(database, Feeds(database, Metrics()), Folds(database), None)
            self._replicas[number] = replica = Replica(self, screens, projector)
            while not replica.is_dead:
                await asyncio.sleep(0.25)
            await asyncio.sleep(self.chance.choice((0, 1, 5)))

    # Time and chance, for the parts of the world.

    def now(self):
        return EPOCH_MS + int(self._loop.time() * 1000)

    def pause(self):
        """The seconds that one step takes."""
        return self.chance.uniform(0, 0.01)

    def strikes(self, fault, kind, weight=1):
        """Whether this fault happens now."""
        does_strike = self.is_faulty and self.chance.random() < self.rates[kind] * weight
        if does_strike:
            self.faults[fault] += 1
        return does_strike

    def is_during(self, outage):
        return self._outage == outage

    async def until_over(self, outage):
        while self.is_during(outage):
            await asyncio.sleep(0.1)

    # The casino, as the players see it.

    async def begin_session(self, player, currency):
        token, meta = self.chance.randbytes(8).hex(), {"visit": str(self.now())}
        expires = self.now() + 3_600_000
        session = sessions.Session(sessions.hash_of(token), player, currency, None, meta, expires)
        return token if await self._ask(Replica.write, sessions.add, session) else None

    async def screen(self, token, game):
        return await self._ask(Replica.screen, token, game)

    async def post(self, token, game, route, body):
        return await self._ask(Replica.post, token, game, route, body) or (None, None)

    async def _ask(self, request, *arguments):
        """Return any replica's answer, or None. The request goes on if its client gives up."""
        if (replica := self._a_replica()).is_dead:
            return None
        answer, deadline = replica.spawn(request(replica, *arguments)), REQUEST_SECONDS_MAX
        while deadline and not (answer.done() or replica.is_dead):
            await asyncio.wait([answer], timeout=1)
            deadline -= 1
        return answer.result() if answer.done() else None

    def _a_replica(self):
        """The proxy mostly avoids one that does not answer."""
        replicas = list(self._replicas.values())
        weights = [1 if each.frozen_until > self._loop.time() else 50 for each in replicas]
        return self.chance.choices(replicas, weights)[0]

    # What happens now and then.

    async def outage(self):
        if self._outage:
            return
        self._outage, seconds = self.chance.choice(list(OUTAGES.items()))
        self.faults[self._outage] += 1
        self.wallet.is_down = self.is_during("wallet down")
        await asyncio.sleep(self.chance.uniform(1, seconds))
        self._outage, self.wallet.is_down = None, False

    async def kill_or_freeze(self):
        harm = self.chance.choice((Replica.kill, Replica.freeze))
        self.faults[f"{harm.__name__} at any moment"] += 1
        harm(self._a_replica())

    async def void(self):
        for table, round_id in list(self.tables.open_rounds.items()):
            self.tables.put(VoidRound(id=f"void-{self.now()}", table=table, round_id=round_id))

    async def close_and_reopen(self):
        table = self.chance.choice(["roma", *self.tables.open_rounds])
        self.tables.put(CloseTable(id=f"close-{self.now()}", table=table))
        for _ in range(3):
            await asyncio.sleep(3)
            self.tables.put(ReopenTable(id=f"reopen-{self.now()}", table=table))

    async def pause_bets(self):
        """The operator writes to the ledger directly, so that the pause's times are certain."""
        if self._pauses:
            return
        self._pauses.append((self.now(), self.now() + 4000))
        self._operate(sessions.pause, sessions.EVERY_GAME, "a test")
        await asyncio.sleep(4)
        self._operate(sessions.resume, None)

    async def end_sessions(self):
        for player in self.chance.sample(self._players, 2):
            await self._ask(Replica.write, sessions.end_all, player.name)

    async def block_a_player(self):
        self.wallet.books.blocked.add(name := self.chance.choice(self._players).name)
        await asyncio.sleep(4)
        self.wallet.books.blocked.discard(name)

    def _operate(self, work, *arguments):
        with patch.object(self, "is_faulty", False), self.ledger.engine.begin() as connection:
            work(connection, *arguments)


MISHAPS = (
    *[World.outage] * 2,
    World.kill_or_freeze,
    World.void,
    World.close_and_reopen,
    World.pause_bets,
    World.end_sessions,
    World.block_a_player,
)


@cache
def _games():
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "games.toml").write_text(GAMES)
        return read_games(file)
