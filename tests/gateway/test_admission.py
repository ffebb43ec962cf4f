"""A crowd waits before any money moves, and is turned away if it has waited too long."""

import asyncio

import pytest

from blackjack.gateway import admission
from blackjack.gateway.lobby import Lobby
from tests.gateway.books import until
from tests.gateway.playing import reason_of

BUSY = 503, "This process is busy, and nothing was done. Try again."


@pytest.fixture(autouse=True)
def one_place(monkeypatch):
    monkeypatch.setattr(admission, "ADMITTED_MAX", 1)
    monkeypatch.setattr(admission, "WAIT_SECONDS_MAX", 0.2)


def hold(monkeypatch, method):
    """The first call of this method of the lobby sets one event, and waits for the other."""
    real, is_held, may_go = getattr(Lobby, method), asyncio.Event(), asyncio.Event()

    async def held(*arguments):
        if not is_held.is_set():
            is_held.set()
            await may_go.wait()
        return await real(*arguments)

    monkeypatch.setattr(Lobby, method, held)
    return is_held, may_go


async def test_a_bet_without_a_place_takes_no_money_and_can_be_repeated(
    gateway, wallet, monkeypatch
):
    first, second = await gateway.player(), await gateway.player("p8")
    is_held, may_go = hold(monkeypatch, "seat")
    slow = asyncio.create_task(first.bet("roma", {"1": 500}))
    await is_held.wait()
    answer = await second.bet("roma", {"1": 500}, id="click")
    assert (answer.status_code, answer.json()["detail"]) == BUSY
    assert wallet.named("debit") == []
    assert reason_of(await second.cancel()) == "unknown_bet"  # It does not queue behind bets.
    may_go.set()
    assert (await slow).status_code == 200
    assert (await second.bet("roma", {"1": 500}, id="click")).status_code == 200


async def test_a_debit_that_hangs_keeps_no_place(gateway, wallet):
    first, second, may_go = await gateway.player(), await gateway.player("p8"), asyncio.Event()
    hanging = []

    async def hang(name, call):
        if (name, call["player"]) == ("debit", "p7"):
            hanging.append(call)
            await may_go.wait()

    wallet.fault = hang
    slow = asyncio.create_task(first.bet("roma", {"1": 500}))
    await until(lambda: hanging)
    assert (await second.bet("roma", {"1": 500})).status_code == 200
    may_go.set()
    await slow


async def test_newcomers_do_not_delay_a_player_who_has_a_table(gateway, monkeypatch):
    regular, first, second = [await gateway.player(name) for name in ("p7", "p8", "p9")]
    await regular.screen()
    is_held, may_go = hold(monkeypatch, "_needs_rules")
    slow = asyncio.create_task(first.screen())
    await is_held.wait()
    answer = await second.ask("/games/solo")
    assert (answer.status_code, answer.json()["detail"]) == BUSY
    assert (await regular.bet()).status_code == 200
    may_go.set()
    assert (await slow)["table"] != (await second.screen())["table"]


async def test_a_crowd_that_asks_for_the_games_does_not_delay_a_bet(gateway, monkeypatch):
    player = await gateway.player()
    round_id, asking, may_go = (await player.screen("roma"))["round_id"], [], asyncio.Event()

    async def offered(*_):
        asking.append(None)
        await may_go.wait()
        return []

    monkeypatch.setattr(Lobby, "offered", offered)
    crowd = [asyncio.create_task(player.ask("/games")) for _ in range(admission.LOOKUPS_MAX)]
    await until(lambda: len(asking) == admission.LOOKUPS_MAX)
    answer = await player.ask("/games")
    assert (answer.status_code, answer.json()["detail"]) == BUSY
    assert (await player.bet("roma", {"1": 500}, round_id=round_id)).status_code == 200
    may_go.set()
    assert {each.status_code for each in await asyncio.gather(*crowd)} == {200}
