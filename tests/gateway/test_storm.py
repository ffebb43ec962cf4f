"""Real faults under play: Kafka, `serve`, and two gateways on one PostgreSQL ledger.

The players, the wallet and the checker are the simulator's. Each lap has every fault once, in an
order that the seed decides. For a longer storm:

    STORM_LAPS=10 STORM_SEED=1 pytest -s tests/gateway/test_storm.py
"""

import asyncio
import json
import os
import signal
import time
from contextlib import suppress
from random import Random

import httpx
import psycopg
import pytest
from aiohttp import web

from blackjack_contracts.client import Client
from tests.gateway.books import until
from tests.gateway.playing import start_process
from tests.gateway.simulator.checker import History, faults_in, tally_of
from tests.gateway.simulator.faulty_wallet import FaultyWallet
from tests.gateway.simulator.players import GAMES, ROMA, new_players
from tests.support.postgres import Postgres

LAPS, SEED = int(os.environ.get("STORM_LAPS", 1)), int(os.environ.get("STORM_SEED", 0))
OUTAGE_SECONDS = 12  # Longer than a lease, a command's deadline, and a silent session's locks.
RECOVERY_SECONDS_MAX = 180
ANSWERS = {
    200: "accepted",
    202: "pending",
    401: "no_session",
    429: "unavailable",
    503: "unavailable",
}


class Storm:
    def __init__(self, casino, postgres, wallet_server, chance):
        self.casino, self.postgres, self.chance = casino, postgres, chance
        self.wallet, self.wallet_server = FaultyWallet(chance, 0.08), wallet_server
        self.ledger, self.database = postgres.new_database(), postgres.new_database()
        self.players = new_players(self, chance)
        self.pauses = []
        self._asked = {}  # The gateway that was last asked about each round.
        self._trap = None  # A signal for the gateway that makes the next debit, and a future.
        wallet_server.fault = self._answer_for_the_wallet
        self.service, self.gateways = casino.start(), []

    async def start(self):
        await self.service.ready()
        async with Client(self.casino.connection) as client:
            await client.open_table("roma", "live", "EUR", ROMA)
        self.gateways += [self._start_gateway(), self._start_gateway()]
        await self.all_are_ready()

    async def all_are_ready(self):
        for each in (self.service, *self.gateways):
            await each.ready(RECOVERY_SECONDS_MAX)

    async def rounds_are_paid(self):
        def credits():
            return sum("reason" not in close for close in self.wallet.books.closes.values())

        before = credits()
        await until(lambda: credits() >= before + 2, RECOVERY_SECONDS_MAX)

    async def calm_down(self):
        """A new gateway closes the debits, so no request that was given up on can still begin."""
        self.wallet.fault_rate = 0
        assert [await gateway.stop() for gateway in self.gateways] == [0, 0]
        await self._start_gateway().ready(RECOVERY_SECONDS_MAX)
        async with asyncio.timeout(RECOVERY_SECONDS_MAX):
            while not await asyncio.to_thread(self._is_quiet):
                await asyncio.sleep(0.5)

    def _is_quiet(self):
        with psycopg.connect(self.ledger) as connection:
            query = "SELECT 1 FROM gateway_requests WHERE state IN ('debiting', 'held', 'closing')"
            return not (self.wallet.under_way or connection.execute(query).fetchone())

    async def history(self):
        async def read(*topics):
            return [json.loads(r.value) for each in topics for r in await self.casino.read(each)]

        topics = self.casino.topics
        clicks = [click for player in self.players for click in player.clicks]
        accepted = sorted((c.ended, c.command) for c in clicks if c.answer == "accepted")
        return History(
            events=await read(topics.events),
            letters=await read(topics.dead_letters),
            sent=await read(topics.bets, topics.actions),
            committed={command: ended for ended, command in reversed(accepted)},
            clicks=clicks,
            pauses=self.pauses,
            **self.wallet.seen(),
        )

    # The faults.

    async def gateway_killed_at_random(self):
        await asyncio.sleep(self.chance.random())
        self._replace(self.chance.choice(self.gateways))

    async def gateway_killed_in_a_debit(self):
        self._replace(await self._signal_at_the_next_debit(signal.SIGKILL))

    async def gateway_frozen_at_random(self):
        (gateway := self.chance.choice(self.gateways)).process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(self.chance.uniform(1, OUTAGE_SECONDS))
        gateway.process.send_signal(signal.SIGCONT)

    async def gateway_frozen_in_a_debit(self):
        """It wakes to the wallet's answer, after the other has had time to roll the debit back."""
        gateway = await self._signal_at_the_next_debit(signal.SIGSTOP)
        await asyncio.sleep(OUTAGE_SECONDS + 4)
        gateway.process.send_signal(signal.SIGCONT)

    async def postgres_crashed(self):
        await asyncio.to_thread(self.postgres.crash)
        await asyncio.to_thread(self.postgres.start)

    async def wallet_down(self):
        self.wallet.is_down = True
        await asyncio.sleep(6)
        self.wallet.is_down = False

    async def serve_killed(self):
        """The commands that wait for the next one are withdrawn."""
        self.service.kill()
        await asyncio.sleep(OUTAGE_SECONDS)
        self.service = self.casino.start()

    async def bets_paused_and_sessions_ended(self):
        async def order(method, path, **more):
            async def is_done():
                answer = await self._request(self._a_gateway(), method, path, **more)
                return answer and answer.status_code == 204

            await until(is_done, RECOVERY_SECONDS_MAX)

        await order("PUT", "/v1/pause", json={"reason": "a storm"})
        began = self.now()
        await order("DELETE", "/v1/sessions", params={"player": "honest"})
        await asyncio.sleep(2)
        self.pauses.append((began, self.now()))
        await order("DELETE", "/v1/pause")

    # The casino, as the players see it.

    def now(self):
        return time.time_ns() // 1_000_000

    async def begin_session(self, player, currency):
        body = {"player": player, "currency": currency, "meta": {"visit": str(self.now())}}
        answer = await self._request(self._a_gateway(), "POST", "/v1/sessions", json=body)
        return answer and answer.json().get("token")

    async def screen(self, token, game):
        answer = await self._request(self._a_gateway(), "GET", f"/play/v1/games/{game}", token)
        if answer and answer.status_code == 200:
            return answer.json()
        return "no_session" if answer and ANSWERS[answer.status_code] == "no_session" else None

    async def post(self, token, game, route, body):
        self._asked[body["round_id"]] = gateway = self._a_gateway()
        path = f"/play/v1/games/{game}/{route}"
        if not (answer := await self._request(gateway, "POST", path, token, json=body)):
            return None, None
        status, said = answer.status_code, answer.json()
        return said["reason"] if status == 409 else ANSWERS[status], said.get("command")

    async def _request(self, gateway, method, path, token=None, **more):
        """Return None if no answer comes."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        with suppress(httpx.TransportError):
            return await gateway.operator.http.request(
                method, path, headers=headers, timeout=6, **more
            )

    def _a_gateway(self):
        return self.chance.choice(self.gateways)

    def _start_gateway(self):
        stores = ("--ledger", self.ledger, "--database", self.database)
        return start_process(self.casino, self.wallet_server, *stores, games=GAMES)

    def _replace(self, gateway):
        gateway.kill()
        self.gateways[self.gateways.index(gateway)] = self._start_gateway()

    async def _signal_at_the_next_debit(self, number):
        """Return the gateway that got it."""
        self._trap = number, (signalled := asyncio.get_running_loop().create_future())
        return await asyncio.wait_for(signalled, RECOVERY_SECONDS_MAX)

    async def _answer_for_the_wallet(self, name, call):
        if name == "debit" and self._trap and self._asked[call["round_id"]] in self.gateways:
            (number, signalled), self._trap = self._trap, None
            (gateway := self._asked[call["round_id"]]).process.send_signal(number)
            signalled.set_result(gateway)
        status = await self.wallet.answer(name, call)
        balance = self.wallet.books.balances[call["player"], call["currency"]]
        return web.json_response({"balance": balance}, status=status)


FAULTS = (
    Storm.gateway_killed_at_random,
    Storm.gateway_killed_in_a_debit,
    Storm.gateway_frozen_at_random,
    Storm.gateway_frozen_in_a_debit,
    Storm.postgres_crashed,
    Storm.wallet_down,
    Storm.serve_killed,
    Storm.bets_paused_and_sessions_ended,
)


@pytest.fixture
def postgres():
    """The storm restarts it from a thread, and it ends with that thread. So it can't be shared."""
    with Postgres() as server:
        yield server


@pytest.mark.long
@pytest.mark.timeout(900 * LAPS)
async def test_the_books_equal_the_record_after_a_storm(casino, postgres, wallet, tmp_path):
    storm = Storm(casino, postgres, wallet, Random(SEED))
    faults = Random(SEED).sample(FAULTS * LAPS, len(FAULTS) * LAPS)
    await storm.start()
    async with asyncio.TaskGroup() as playing:
        for player in storm.players:
            playing.create_task(player.play())
        await storm.rounds_are_paid()
        for fault in faults:
            print(time.strftime("%X"), fault.__name__)
            await fault(storm)
            await storm.all_are_ready()
            await storm.rounds_are_paid()
        for player in storm.players:
            player.is_playing = False
    await storm.calm_down()

    history = await storm.history()
    print(dict(sorted(tally_of(history).items())))
    assert faults_in(history) == []
    assert [line for each in casino.services for line in each.logs("error_ignored")] == []
    (tmp_path / "books.csv").write_text(storm.wallet.books.as_csv())
    done = await casino.blackjack("audit", "reconcile", tmp_path / "books.csv")
    assert done.returncode == 0, done.stdout + done.stderr
