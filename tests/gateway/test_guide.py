"""The gateway's pages: their commands run as they are written, and their names are the code's."""

import asyncio
import json
import os
import re
import signal
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import get_args

import httpx
import pytest

from blackjack.gateway import app
from blackjack.gateway.calls import Credit, Debit, Funds
from blackjack.gateway.check_wallet.checks import BALANCE_MIN
from blackjack.gateway.games import read_games
from blackjack.gateway.http import routed_app
from blackjack.gateway.reference import CALLS
from blackjack.gateway.requests import RollbackReason
from blackjack.gateway.wallet import read_secrets, signed
from blackjack.playground.local_kafka.broker import free_port
from blackjack.wallet.seamless import OPENING_BALANCE
from tests.api.test_proxy import nginx
from tests.gateway.playing import TOKEN, Player, in_process
from tests.gateway.test_check_wallet import Faulty, check_wallet
from tests.support.tools import ROOT, clean_environment, program

GUIDE, WALLET, REFERENCE = (
    (ROOT / "docs" / f"{page}.md").read_text()
    for page in ("gateway", "wallet", "gateway-reference")
)


def blocks(language, page=GUIDE):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


def assert_shown(block, said):
    assert re.search(".*".join(map(re.escape, block.split("…"))), said, re.DOTALL), said


@pytest.mark.long
async def test_the_steps_lead_from_nothing_to_a_paid_round(casino, tmp_path):
    """Only the ports, the broker's address and the topics' prefix are the test's own."""
    ports = {usual: str(free_port()) for usual in ("8000", "8080", "8090")}
    with_ports = partial(re.sub, "|".join(ports), lambda usual: ports[usual[0]])
    (stop,) = re.findall(r"`(kill .*?)`", GUIDE)
    script = with_ports("".join(blocks("sh"))) + f"{stop}; wait"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    (folder := tmp_path / "empty").mkdir()
    shell = await asyncio.create_subprocess_exec(
        *(program("bash"), "-e", "-o", "pipefail", "-c", script),
        cwd=folder,
        env=clean_environment(**casino.environment, PATH=path, no_proxy="*"),
        stdout=(output := (tmp_path / "output").open("wb")),
        stderr=output,
        start_new_session=True,
    )
    try:
        status = await asyncio.wait_for(shell.wait(), 500)
    finally:
        output.close()
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    said = (tmp_path / "output").read_text()
    print(said)
    assert status == 0
    for block in blocks("text"):
        assert_shown(with_ports(block), said)
    paid, balance = map(int, re.search(r"paid (\d+), balance (\d+)", said).groups())
    assert balance == OPENING_BALANCE - 1000 + paid
    assert re.fullmatch(rf"id,.*\ngw-\w+,EUR,1000,{paid}\n", (folder / "books.csv").read_text())


@pytest.mark.long
async def test_check_wallet_explains_a_failure_as_shown(tmp_path):
    async with Faulty("forgets an early rollback").serving() as url:
        assert_shown(blocks("text", WALLET)[-1], (await check_wallet(url, tmp_path))[1])


@pytest.mark.long
async def test_the_proxy_lets_a_player_play_and_exposes_nothing_else(
    tmp_path, tables, wallet, monkeypatch
):
    (public_url,) = re.findall(r"--public-url (\S+)`", GUIDE)
    monkeypatch.setattr(app, "Settings", partial(app.Settings, public_url=public_url))
    location = blocks("nginx")[0].replace(":8080", ":8000")
    async with in_process(tmp_path, tables, wallet, f"sqlite:///{tmp_path}/l.db") as gateway:
        new = await gateway.http.post("/v1/sessions", json={"player": "p7", "currency": "EUR"})
        assert new.json()["url"].startswith(f"{public_url}/play/#token=")
        with nginx(tmp_path, location, gateway.port) as proxy:
            base = f"{proxy.url}/blackjack"
            async with httpx.AsyncClient(base_url=base, trust_env=False, timeout=60) as http:
                assert (await http.get("/play/")).headers["content-type"].startswith("text/html")
                player = Player(http, new.json()["token"])
                async with player.stream() as events:
                    assert (await player.bet()).status_code == 200
                    assert (await anext(events))["type"] == "bet_placed"
                for path in ("/v1/pause", "/play/%2e%2e/v1/pause", "/metrics", "/openapi.json"):
                    answer = await http.delete(path, headers={"Authorization": f"Bearer {TOKEN}"})
                    assert answer.status_code in (403, 404, 405) and "nginx" in answer.text


def test_the_games_file_is_read(tmp_path):
    (tmp_path / "games.toml").write_text(*blocks("toml", REFERENCE))
    assert list(read_games(tmp_path / "games.toml")) == ["solo", "roma"]


def test_the_routes_and_the_wallets_calls_are_the_codes():
    paths = routed_app().openapi()["paths"]
    routes = {(method.upper(), path) for path, methods in paths.items() for method in methods}
    assert set(re.findall(r"^\| `([A-Z]+) ([^?`]+)", REFERENCE, re.MULTILINE)) == routes
    for call in CALLS:
        (fields,) = re.findall(rf"^\| `/{call.path}` \| (.*?) \|", WALLET, re.MULTILINE)
        assert set(re.findall(r"\w+", fields)) == call.model_fields.keys()
    assert all(f"\n| `{reason}` |" in WALLET for reason in get_args(RollbackReason))
    assert f"at least {BALANCE_MIN} minor units" in WALLET


def test_the_wallets_example_bodies_have_every_field():
    for model, body in zip((Debit, Credit, Funds), blocks("json", WALLET), strict=True):
        assert model.model_validate_json(body).model_dump() == json.loads(body)


def test_the_example_signature_is_the_gateways(tmp_path):
    table = WALLET.partition("| Part | Example |")[2].partition("\n\n")[0]
    secret, id_, seconds, body, signature = re.findall(r"`([^`]+)` \|$", table, re.MULTILINE)
    (tmp_path / "secret.txt").write_text(secret)
    headers = signed(id_, int(seconds), body.encode(), read_secrets(tmp_path / "secret.txt"))
    assert headers["webhook-signature"] == signature
