"""Clients for a gateway, and gateways to run: in this process without Kafka, or as processes."""

import asyncio
import json
import uuid
from contextlib import asynccontextmanager, suppress

import httpx

from blackjack.api.database import parse_url
from blackjack.api.guard import Tokens
from blackjack.gateway import app
from blackjack.gateway.games import read_games
from blackjack.playground.local_kafka.broker import LOOPBACK, free_port
from blackjack.record.follower.options import FollowerSetup
from blackjack_contracts import Connection
from tests.gateway.books import KEY, SECRET, until

TOKEN = "the-operators-token"
GAMES = """
[games.solo]
mode = "single"
currency = "EUR"
rules = { max_stake = 50000, currencies = { USD = { min_stake = 100, max_stake = 9000 } } }

[games.roma]
table = "roma"
"""


class Operator:
    def __init__(self, port):
        self.port, self.url = port, f"http://{LOOPBACK}:{port}"
        self.http = httpx.AsyncClient(
            base_url=self.url,
            headers={"Authorization": f"Bearer {TOKEN}"},
            trust_env=False,
            verify=False,
            timeout=60,
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    async def player(self, name="p7", currency="EUR", **more):
        answer = await self.http.post(
            "/v1/sessions", json={"player": name, "currency": currency, **more}
        )
        assert answer.status_code == 201, answer.text
        return Player(self.http, answer.json()["token"])

    async def is_ready(self):
        with suppress(httpx.TransportError):
            return (await self.http.get("/health/ready")).status_code == 200

    async def metric(self, sample):
        """`sample` is its name and labels, less `blackjack_gateway_`."""
        lines = (await self.http.get("/metrics")).text.splitlines()
        (line,) = [each for each in lines if each.startswith(f"blackjack_gateway_{sample} ")]
        return float(line.split()[-1])


class Player:
    def __init__(self, http, token):
        self.http, self.token = http, token
        self.headers = {"Authorization": f"Bearer {token}"}

    def at(self, operator):
        """The same session, at another replica."""
        return Player(operator.http, self.token)

    async def ask(self, path, **parameters):
        return await self.http.get(f"/play/v1{path}", headers=self.headers, params=parameters)

    async def get(self, path, **parameters):
        answer = await self.ask(path, **parameters)
        assert answer.status_code == 200, answer.text
        return answer.json()

    async def screen(self, game="solo"):
        return await self.get(f"/games/{game}")

    async def post(self, game, route, **body):
        """The open round and a new id are filled in, unless they are given."""
        if "round_id" not in body:
            body["round_id"] = (await self.screen(game))["round_id"]
        body.setdefault("id", uuid.uuid4().hex)
        path = f"/play/v1/games/{game}/{route}"
        return await self.http.post(path, headers=self.headers, json=body)

    async def bet(self, game="solo", stakes=None, **more):
        return await self.post(game, "bets", stakes=stakes or {"1": 500, "2": 500}, **more)

    async def cancel(self, game="roma", **more):
        return await self.post(game, "cancel", **more)

    async def act(self, action, game="solo", **more):
        """Answer for the first hand that the open window asks."""
        round_ = (await self.screen(game))["round"]
        window = round_["window"]
        asked = {"window": window["window"], "hand": next(iter(window["hands"]), "1")}
        body = {"round_id": round_["round_id"], "action": action} | asked | more
        return await self.post(game, "actions", **body)

    async def stand_to_the_end(self, game="solo"):
        """Return the last screen."""
        while (screen := await self.screen(game))["round"]["bet"]:
            window, bet = screen["round"]["window"], screen["round"]["bet"]
            if hands := [hand for hand in window["hands"] if hand not in bet["answered"]]:
                action = "stand" if window["kind"] == "turn" else "decline"
                about = {"round_id": screen["round_id"], "window": window["window"]}
                await self.post(game, "actions", **about, hand=hands[0], action=action)
            else:
                await asyncio.sleep(0.1)
        return screen

    @asynccontextmanager
    async def stream(self, game="solo", **parameters):
        """Give the events, as an async iterator."""
        path = f"/play/v1/games/{game}/stream"
        async with self.http.stream("GET", path, headers=self.headers, params=parameters) as answer:
            assert answer.status_code == 200, await answer.aread()
            lines = answer.aiter_lines()
            yield (json.loads(line[6:]) async for line in lines if line.startswith("data: "))


def reason_of(answer):
    assert answer.status_code == 409, answer.text
    assert answer.headers["content-type"] == "application/problem+json"
    return answer.json()["reason"]


def write_files(folder, games=GAMES):
    """Return the flags that name them."""
    files = {"games": games, "wallet-secret-file": SECRET, "token-file": TOKEN}
    for name, text in files.items():
        (folder / name).write_text(text)
    return [each for name in files for each in (f"--{name}", folder / name)]


@asynccontextmanager
async def in_process(folder, tables, wallet, ledger, games=GAMES, new_transport=None):
    """A gateway for `InProcess` tables whose journal is `folder / "events.jsonl"`."""
    write_files(folder, games)
    operator = Operator(free_port())
    settings = app.Settings(
        read_games(folder / "games"),
        wallet.url,
        [KEY],
        Tokens(folder / "token-file"),
        parse_url(ledger),
        parse_url(f"sqlite:///{folder}/screens-{operator.port}.db"),
    )
    setup = FollowerSetup(Connection(f"{LOOPBACK}:{free_port()}"), None, LOOPBACK, operator.port)
    stopping, record = asyncio.get_running_loop().create_future(), str(folder / "events.jsonl")
    transport = new_transport or tables.transport
    serving = asyncio.create_task(app.serve(settings, setup, record, transport, stopping))
    try:
        await until(lambda: serving.result() if serving.done() else operator.is_ready())
        yield operator
    finally:
        stopping.set_result(None)
        await serving
        await operator.http.aclose()


def start_process(casino, wallet, *flags, games=GAMES):
    """Start `blackjack gateway` on the casino's topics. Its `operator` is a client for it."""
    files = write_files(casino.folder, games)
    service = casino.start(*files, "--wallet-url", wallet.url, *flags, command=("gateway",))
    service.operator = Operator(service.port)
    return service
