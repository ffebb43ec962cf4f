"""One gateway: its real parts, joined to the simulator's ledger, wallet and tables."""

import asyncio
import math
from functools import partial

from blackjack.api import routes
from blackjack.api.answers import Refused
from blackjack.gateway import bodies, sessions
from blackjack.gateway.bookkeeper import Bookkeeper
from blackjack.gateway.parts import Gateway
from blackjack.gateway.sender import Sender
from blackjack.gateway.wallet import CALL_SECONDS_MAX, Reply
from blackjack.record.follower.intake import Intake
from blackjack.record.follower.projection import Unavailable
from tests.gateway.simulator.loop import Process
from tests.gateway.simulator.stores import InlineLedger
from tests.gateway.simulator.tables import Transport

_CALLS = ("debit", "credit", "rollback", "sending", "deciding")
POINTS = (  # Those between the steps that move money.
    *(f"{when} {call}" for call in _CALLS for when in ("before", "after")),
    *(f"after {commit}" for commit in ("store", "save", "claim")),
)
_BODIES = {"bets": bodies.Bet, "actions": bodies.Action, "cancel": bodies.Cancel}


class Replica(Process):
    def __init__(self, world, screens, projector):
        """The screens' database outlives the process."""
        super().__init__()
        self._world, self._projector = world, projector
        self.ledger = InlineLedger(world, self)
        sender = Sender(partial(Transport, world.tables, self))
        self._gateway = Gateway(world.games, self.ledger, screens, self, sender, lambda: None)
        self.spawn(self._run())

    async def step(self, point):
        """Let a moment pass, in which the process may be killed or frozen."""
        world = self._world
        weight = 15 if point == world.weak_point else 1
        if world.strikes(f"killed {point}", "process", weight):
            self.kill()
        elif world.strikes(f"frozen {point}", "process", weight):
            self.freeze()
        await asyncio.sleep(world.pause())

    def kill(self):
        self.frozen_until = math.inf

    def freeze(self):
        """It may outlast a lease, and a command's deadline."""
        until = asyncio.get_running_loop().time() + self._world.chance.choice((1, 4, 9, 13))
        self.frozen_until = max(self.frozen_until, until)

    async def call(self, call):
        """This stands in for `HttpWallet`."""
        world = self._world
        await self.step(f"before {call.path}")
        answer = world.outside.spawn(world.wallet.answer(call.path, call.model_dump()))
        await asyncio.wait([answer], timeout=CALL_SECONDS_MAX)
        status = answer.result() if answer.done() else None
        await self.step(f"after {call.path}")
        balance = world.wallet.books.balances[call.player, call.currency]
        return Reply(status, balance if status == 200 else None)

    async def write(self, work, *arguments):
        """An operator's request. Return whether it has certainly been stored."""
        try:
            await self.ledger.write(work, *arguments)
        except Unavailable:
            return False
        return True

    async def screen(self, token, game):
        try:
            if not (session := await self._session(token)):
                return "no_session"
            table = await self._gateway.lobby.enter(session, game)
            return routes.table_screen(self._gateway.screens, table, session.player).model_dump()
        except (Refused, Unavailable):
            return None

    async def post(self, token, game, route, body):
        try:
            if not (session := await self._session(token)):
                return "no_session", None
            row = await self._gateway.cashier.play(session, game, _BODIES[route](**body))
        except Refused as refusal:
            return refusal.reason or "unavailable", None
        except Unavailable:
            return "unavailable", None
        return row.answer or "pending", row.id

    async def _session(self, token):
        return await self.ledger.read(sessions.find, token, self.ledger.now())

    async def _run(self):
        self._gateway.start()
        await asyncio.gather(self._follow_for_the_screens(), self._follow_for_the_ledger())

    async def _follow_for_the_screens(self):
        world, intake, offset = self._world, Intake(self._projector), _offset_of(self._projector)
        while True:
            await world.tables.lines.wait_past(offset)
            await asyncio.sleep(world.pause())
            if world.strikes("screens late", "readers"):
                await asyncio.sleep(world.chance.uniform(0, 4))
            fetched, offset = self._fetch(offset)
            intake.take_fetched(fetched)

    async def _follow_for_the_ledger(self):
        """Both replicas read the one partition, as if each had just lost it to the other."""
        keeper = Bookkeeper(self.ledger, self._gateway.news.tell)
        while True:
            try:
                await self._feed(keeper)
            except Unavailable:
                await asyncio.sleep(self._world.chance.uniform(0, 1))

    async def _feed(self, keeper):
        world, offset, reported = self._world, _offset_of(keeper), 0
        intake = Intake(held_back := _HeldBack(keeper))
        while True:
            await world.tables.lines.wait_past(offset, seconds=1)
            await world.until_over("ledger's readers stalled")
            time, (fetched, offset) = world.now(), self._fetch(offset)
            intake.take_fetched(fetched)
            while held_back.batches:
                if (batch := held_back.batches.pop()).commands:
                    await self.step("before deciding")
                    keeper.take(batch)
                    await self.step("after deciding")
            if time - reported >= 1000:
                keeper.has_read_to(reported := time)

    def _fetch(self, offset):
        lines = self._world.tables.lines
        return {0: list(enumerate(lines[offset:], offset))}, len(lines)


class _HeldBack:
    """A projection whose batch waits, so that much can happen between `heads` and `take`."""

    reads_events, batch_lines_max = True, None

    def __init__(self, projection):
        self.batches = []
        self.heads, self.take = projection.heads, self.batches.append


def _offset_of(projection):
    bookmark = projection.bookmarks().get(0)
    return bookmark.offset + 1 if bookmark else 0
