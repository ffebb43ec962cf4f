"""The operator's routes, and what any request must pass."""

import asyncio
import json
from contextlib import AsyncExitStack

import pytest

from blackjack.gateway import allowances, sessions
from tests.gateway.playing import TOKEN, Player, reason_of


async def test_the_token_is_only_in_the_fragment_and_is_stored_hashed(gateway, tmp_path):
    answer = await gateway.http.post("/v1/sessions", json={"player": "p7", "currency": "EUR"})
    token = answer.json()["token"]
    assert answer.json()["url"] == f"{gateway.url}/play/#token={token}"
    assert not any(token.encode() in file.read_bytes() for file in tmp_path.glob("*.db*"))


async def test_neither_kind_of_token_opens_the_others_routes(gateway):
    player = await gateway.player()
    assert (await gateway.http.delete("/v1/pause", headers=player.headers)).status_code == 401
    for token in (TOKEN, player.token[:-1]):
        assert (await Player(gateway.http, token).ask("/games")).status_code == 401
    assert (
        await gateway.http.get("/play/v1/games", headers={"Authorization": ""})
    ).status_code == 401


async def test_a_session_expires_and_a_player_keeps_only_the_latest(gateway, monkeypatch):
    monkeypatch.setattr(sessions, "PLAYER_SESSIONS_MAX", 2)
    players = [await gateway.player() for _ in range(3)]
    assert [(await each.ask("/games")).status_code for each in players] == [401, 200, 200]
    monkeypatch.setattr(sessions, "SESSION_HOURS", 0)
    assert (await (await gateway.player("p8")).ask("/games")).status_code == 401


async def test_ending_sessions_ends_their_streams_at_every_replica(start, gateway):
    player, other = await gateway.player(), await gateway.player("p8")
    async with start() as replica, player.at(replica).stream("roma") as events:
        assert (await gateway.http.delete("/v1/sessions?player=p7")).status_code == 204
        async with asyncio.timeout(30):
            assert [event async for event in events] == []
    assert [(await each.ask("/games")).status_code for each in (player, other)] == [401, 200]


async def test_a_pause_refuses_only_new_bets_and_outlasts_a_restart(start, wallet):
    async with start() as gateway:
        player = await gateway.player()
        await player.bet()
        await gateway.http.put("/v1/pause", json={"reason": "A fraud check", "game": "solo"})
    async with start() as gateway:
        player = player.at(gateway)
        await player.stand_to_the_end()
        refused = await player.bet()
        assert (reason_of(refused), "fraud" in refused.text) == ("paused", False)
        assert (await player.bet("roma")).status_code == 200
        await gateway.http.put("/v1/pause", json={"reason": "Maintenance"})
        assert (await player.cancel()).status_code == 200
        assert reason_of(await player.bet("roma")) == "paused"
        await gateway.http.delete("/v1/pause")
        assert (await player.bet()).status_code == 200
    assert len(wallet.named("debit")) == 3


BET = {"id": "1", "round_id": "r", "stakes": {"1": 500}}
BAD_BETS = [
    (BET | {"stakes": {"1": 5.0}}, 400, "stakes"),
    (BET | {"stakes": {"1": "500"}}, 400, "stakes"),
    (BET | {"stakes": {"1": -500}}, 400, "stakes"),
    (BET | {"stakes": {"1": 2**70}}, 400, "stakes"),
    (BET | {"stakes": {"<b>": 500}}, 400, "stakes"),
    (BET | {"stakes": {}}, 400, "stakes"),
    (BET | {"player": "p8"}, 400, "player"),
    (BET | {"id": "x" * 129}, 400, "id"),
    ({"id": "1", "roundId": "r", "stakes": {"1": 500}}, 400, "roundId"),
    ({"id": "1", "stakes": {"1": 500}}, 400, "round_id"),
    (BET | {"client_seed": "\ud83d"}, 400, "body"),
    ([], 400, "body"),
    (None, 400, "body"),
    (b"", 400, "body"),
    (b"id=1&stakes=5", 400, "body"),
    (b"[" * 10_000, 400, "body"),
    (b"[" * 1000 + b"]" * 1000, 400, "body"),
    (BET | {"client_seed": "x" * 20_000}, 413, "body"),
]


async def test_a_delete_that_names_its_game_in_the_body_ends_no_pause(gateway):
    await gateway.http.put("/v1/pause", json={"reason": "a test", "game": "roma"})
    answer = await gateway.http.request("DELETE", "/v1/pause", json={"game": "solo"})
    assert (answer.status_code, answer.json()["parameter"]) == (400, "body")
    assert reason_of(await (await gateway.player()).bet("roma")) == "paused"
    assert (await gateway.http.request("DELETE", "/v1/pause", json={})).status_code == 204


async def test_a_bad_request_names_its_field_and_moves_no_money(gateway, wallet):
    player = await gateway.player()
    for body, status, field in BAD_BETS:
        content = body if isinstance(body, bytes) else json.dumps(body)
        path = "/play/v1/games/roma/bets"
        answer = await gateway.http.post(path, content=content, headers=player.headers)
        assert (answer.status_code, answer.json()["parameter"]) == (status, field), body
    assert (await player.bet("poker", round_id="r")).status_code == 404
    assert wallet.calls == []


async def test_a_misspelt_field_is_answered_with_the_right_ones(gateway):
    answer = await gateway.http.post("/v1/sessions", json={"player_id": "p7", "currency": "EUR"})
    assert answer.json()["detail"] == (
        "player_id: this request has no such field. "
        "Its fields are player, currency, language, meta."
    )
    answer = await gateway.http.put("/v1/pause", json={"reason": "a test", "table": "roma"})
    assert answer.json()["detail"].endswith("Its fields are reason, game.")


@pytest.mark.parametrize("name", ["nul\0", "🂡 O'Hara\n", "../x"])
async def test_any_name_stays_text(gateway, wallet, name):
    player = await gateway.player(name)
    assert (await player.bet(id=name)).json()["id"] == name
    assert wallet.named("debit")[0]["player"] == name


async def test_a_flood_gets_429_and_slows_no_other_player(gateway):
    player, other = await gateway.player(), await gateway.player("p8")
    gateway_rate = allowances.POSTS.at_once
    flood = [player.post("roma", "cancel", round_id="") for _ in range(3 * gateway_rate)]
    statuses = [answer.status_code for answer in await asyncio.gather(*flood)]
    assert set(statuses) == {400, 429}
    assert statuses.count(400) >= gateway_rate
    assert (await other.bet()).status_code == 200


async def test_a_player_has_only_so_many_streams(gateway):
    player = await gateway.player()
    async with AsyncExitStack() as streams:
        for _ in range(allowances.PLAYER_STREAMS_MAX):
            await streams.enter_async_context(player.stream("roma"))
        assert (await player.ask("/games/roma/stream")).status_code == 429
