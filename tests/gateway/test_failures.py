"""A wallet that fails, and commands that are lost on the way to the table."""

import asyncio

import pytest
from aiohttp import web

from blackjack.gateway import cashier, news, sweeper
from blackjack.gateway import wallet as http_wallet
from tests.gateway.books import START, until
from tests.gateway.playing import reason_of
from tests.gateway.test_play import closes_of, commands_of

NO_CLEAR_ANSWERS = {
    "an error": lambda: web.Response(status=500),
    "a redirect": lambda: web.Response(status=307, headers={"Location": "/wallet/balance"}),
    "a web page": lambda: web.Response(text="<h1>Welcome</h1>"),
    "a balance in text": lambda: web.json_response({"balance": "12.50"}),
    "a huge body": lambda: web.json_response({"balance": 1, "more": "x" * 100_000}),
    "silence": None,
}


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(http_wallet, "CALL_SECONDS_MAX", 1)
    monkeypatch.setattr(news, "WAIT_SECONDS_MAX", 1)
    for module in (cashier, sweeper):
        monkeypatch.setattr(module, "ANSWER_MS_MAX", 3000)


@pytest.mark.usefixtures("impatient")
async def test_a_debit_without_a_clear_answer_is_rolled_back_and_never_played(
    gateway, wallet, tables
):
    player = await gateway.player()
    for answer in NO_CLEAR_ANSWERS.values():

        async def take_and_fail(name, call, answer=answer):
            if name == "debit":
                wallet.apply(name, call)
                return answer() if answer else await asyncio.sleep(60)
            return None

        wallet.fault = take_and_fail
        assert reason_of(await player.bet()) == "wallet_unavailable"
    await wallet.all_closed()
    assert closes_of(wallet) == [("bet", 1000, "unanswered", 1000)] * len(NO_CLEAR_ANSWERS)
    assert commands_of(tables, "place_bet") == []


async def test_a_credit_is_repeated_through_a_refusal_a_pause_and_a_restart(start, wallet, shoe):
    async def refuse(name, _):
        return web.Response(status=403) if name == "credit" else None

    shoe("T T 7 T T")
    wallet.fault = refuse
    async with start() as gateway:
        player = await gateway.player()
        await player.bet()
        await player.stand_to_the_end()
        await gateway.http.delete("/v1/sessions", params={"player": "p7"})
        await gateway.http.put("/v1/pause", json={"reason": "a test"})
        await until(lambda: len(wallet.named("credit")) > 1)
        await until(lambda: gateway.metric('oldest_debit_seconds{state="closing"}'))
    wallet.fault = None
    async with start():
        await wallet.all_closed()
    assert wallet.balances["p7", "EUR"] == START + 1000


async def test_a_player_whose_calls_hang_holds_up_no_other(gateway, wallet, monkeypatch):
    async def hang(name, call):
        if (name, call["player"]) == ("rollback", "stuck"):
            await asyncio.sleep(60)

    monkeypatch.setattr(http_wallet, "CALL_SECONDS_MAX", 60)
    monkeypatch.setattr(sweeper, "CALLS_MAX", 8)
    wallet.fault = hang
    stuck, other = await gateway.player("stuck"), await gateway.player()
    for player in [stuck] * 12 + [other]:
        await player.bet("roma", round_id="an-old-one")
    await until(lambda: wallet.closes, 20)
    assert [close["player"] for close in wallet.closes.values()] == ["p7"]


async def test_the_screen_comes_without_a_balance_while_the_wallet_is_down(gateway, wallet):
    wallet.fault = lambda *_: asyncio.sleep(60)
    assert (await (await gateway.player()).screen())["balance"] is None
    assert await gateway.metric('wallet_calls_total{call="balance",result="failed"}') == 1


def losing(tables, is_lost):
    def new_transport():
        transport = tables.transport()
        send = transport.send

        async def unless_lost(command, traceparent):
            if not is_lost(command):
                await send(command, traceparent)

        transport.send = unless_lost
        return transport

    return new_transport


async def test_a_command_that_is_lost_once_is_sent_again(start, tables, wallet):
    losses = iter([True])
    async with start(new_transport=losing(tables, lambda _: next(losses, False))) as gateway:
        player = await gateway.player()
        round_id = (await player.screen("roma"))["round_id"]

        async def is_accepted():
            return (await player.bet("roma", id="1", round_id=round_id)).status_code == 200

        await until(is_accepted)
    assert len(wallet.named("debit")) == 1


@pytest.mark.usefixtures("impatient")
async def test_only_a_bet_that_was_never_answered_is_withdrawn(start, tables, wallet):
    def is_lost(command):
        return (command.type, command.player) == ("place_bet", "unlucky")

    async with start(new_transport=losing(tables, is_lost)) as gateway:
        await (await gateway.player()).bet("roma")
        player = await gateway.player("unlucky")
        pending = await player.bet("roma", id="1")
        assert (pending.status_code, pending.json()["state"]) == (202, "pending")
        await until(lambda: wallet.closes)
        assert reason_of(await player.bet("roma", id="1")) == "withdrawn"
    assert [(each["player"], each["reason"]) for each in wallet.closes.values()] == [
        ("unlucky", "withdrawn")
    ]
    assert {each["player"] for each in commands_of(tables, "withdraw")} == {"unlucky"}
