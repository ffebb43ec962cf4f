"""Rounds through the gateway, and what the wallet is asked for."""

import asyncio
import json
from hashlib import sha256

from tests.gateway.books import START, until
from tests.gateway.playing import GAMES, reason_of


def commands_of(tables, kind):
    commands = [json.loads(line).get("command", {}) for line in tables.events]
    return [command for command in commands if command.get("type") == kind]


def closes_of(wallet):
    """For each debit in turn: its kind and amount, and how it was closed with what."""
    return [
        (debit["kind"], debit["amount"], close.get("reason", "credit"), close["amount"])
        for id_, debit in wallet.debits.items()
        for close in [wallet.closes[id_]]
    ]


async def test_a_bet_is_one_debit_and_its_payout_one_credit(gateway, wallet, shoe, tables):
    shoe("T T 7 T T")  # Two hands of 20, and the dealer's 17.
    player = await gateway.player(meta={"brand": "rex"})
    screen = await player.screen()
    assert screen["balance"] == START

    answer = await player.bet(id="click-1", client_seed="my lucky words")
    assert answer.status_code == 200
    last = (await player.stand_to_the_end())["last_round"]
    await wallet.all_closed()

    (bet,) = commands_of(tables, "place_bet")
    assert answer.json() | {"seq": 0} == {
        "id": "click-1",
        "state": "accepted",
        "command": bet["id"],
        "seq": 0,
    }
    assert bet["client_seed"] == sha256(b"my lucky words").hexdigest()
    assert (bet["meta"], "valid_until" in bet) == ({"brand": "rex"}, True)
    about = {"player": "p7", "currency": "EUR", "round_id": screen["round_id"], "game": "solo"}
    about["meta"] = {"brand": "rex"}
    assert wallet.named("debit") == [
        about | {"transaction": bet["id"], "amount": 1000, "kind": "bet"}
    ]
    assert wallet.named("credit") == [
        about | {"transaction": f"close-{bet['id']}", "debit": bet["id"], "amount": 2000}
    ]
    assert last["bet"]["payout"] == 2000
    assert (await player.screen())["balance"] == START + 1000


async def test_insurance_a_split_and_a_double_each_have_a_debit_and_a_credit(gateway, wallet, shoe):
    shoe("8 6 A 8 5 T T 9 6")  # A pair of eights and an 11, against an ace and then a six.
    player = await gateway.player()
    await player.bet(stakes={"1": 501, "2": 300})
    for action, hand in [("insure", "1"), ("decline", "2"), ("split", "1"), ("stand", "1a")]:
        assert (await player.act(action, hand=hand)).status_code == 200
    await player.act("stand")
    assert (await player.act("double", hand="2")).status_code == 200
    await wallet.all_closed()
    assert closes_of(wallet) == [
        ("bet", 801, "credit", 1602),
        ("insurance", 250, "credit", 0),
        ("split", 501, "credit", 1002),
        ("double", 300, "credit", 600),
    ]


async def test_a_double_click_bets_once(gateway, wallet):
    player = await gateway.player()
    same = {"id": "click", "round_id": (await player.screen())["round_id"]}
    answers = await asyncio.gather(*(player.bet(**same) for _ in range(10)))
    assert {(each.status_code, each.text) for each in answers} == {(200, answers[0].text)}
    await player.stand_to_the_end()
    assert (await player.bet(**same)).text == answers[0].text
    assert len(wallet.named("debit")) == 1


async def test_an_id_with_other_content_is_refused_but_another_player_may_use_it(gateway, wallet):
    player, in_dollars = await gateway.player(), await gateway.player(currency="USD")
    same = {"id": "1", "round_id": (await player.screen("roma"))["round_id"]}
    await player.bet("roma", **same)
    assert reason_of(await player.bet("roma", {"1": 700}, **same)) == "id_reused"
    assert reason_of(await player.cancel(**same)) == "id_reused"
    assert reason_of(await in_dollars.bet("roma", **same)) == "id_reused"
    assert (await (await gateway.player("p8")).bet("roma", **same)).status_code == 200
    assert [call["player"] for call in wallet.named("debit")] == ["p7", "p8"]


async def test_each_way_of_not_playing_has_its_rollback(gateway, wallet, tables):
    player = await gateway.player()
    assert reason_of(await player.bet("roma", {"1": 5})) == "stake_out_of_range"
    assert reason_of(await player.bet("roma", round_id="an-old-one")) == "round_over"
    await player.bet("roma", {"1": 300})
    assert (await player.cancel()).status_code == 200
    assert reason_of(await player.cancel()) == "unknown_bet"
    await player.bet("roma", {"1": 400})
    await tables.roma.void("a test")
    await wallet.all_closed()
    assert closes_of(wallet) == [
        ("bet", 5, "refused", 5),
        ("bet", 1000, "refused", 1000),
        ("bet", 300, "cancelled", 300),
        ("bet", 400, "void", 400),
    ]
    assert len(commands_of(tables, "cancel_bet")) == 1


async def test_a_bet_for_a_table_that_never_opened_is_given_back(start, wallet, tables):
    async with start(games='[games.lost]\ntable = "nowhere"') as gateway:
        player = await gateway.player()
        assert await player.get("/games") == {"games": []}
        for path in ("/games/lost", "/games/lost/stream"):
            problem = (await player.ask(path)).json()
            assert (problem["status"], problem["parameter"]) == (404, "game")
            assert "blackjack table open" in problem["detail"]
        assert reason_of(await player.bet("lost", round_id="r")) == "unknown_table"
        await wallet.all_closed()
    assert closes_of(wallet) == [("bet", 1000, "refused", 1000)]
    assert b"valid_until" in tables.dead_letters[0]  # It could have been a single table.


async def test_no_funds_and_a_block_reach_no_table_and_need_no_rollback(gateway, wallet, tables):
    player = await gateway.player()
    wallet.balances["p7", "EUR"] = 999
    assert reason_of(await player.bet()) == "no_funds"
    wallet.blocked.add("p7")
    assert reason_of(await player.bet()) == "blocked"
    await asyncio.sleep(1)
    assert (commands_of(tables, "place_bet"), wallet.closes) == ([], {})


async def test_an_action_has_its_bets_currency_and_meta(gateway, wallet, shoe):
    shoe("6 T 7 5 T")
    first = await gateway.player(meta={"visit": "1"})
    second = await gateway.player(meta={"visit": "2"})
    await first.bet()
    assert reason_of(await (await gateway.player(currency="USD")).act("double")) == "wrong_currency"
    assert reason_of(await (await gateway.player(currency="JPY")).bet("roma")) == "wrong_currency"
    assert (await second.act("double")).status_code == 200
    debits = [(call["kind"], call["currency"], call["meta"]) for call in wallet.named("debit")]
    assert debits == [("bet", "EUR", {"visit": "1"}), ("double", "EUR", {"visit": "1"})]


async def test_no_money_is_taken_for_an_action_while_the_bet_could_still_change(gateway, wallet):
    player = await gateway.player()
    await player.bet("roma")
    assert reason_of(await player.act("double", "roma", window=2, hand="1")) == "window_closed"
    assert len(wallet.named("debit")) == 1


async def test_a_player_has_one_table_which_the_gateway_never_reopens(start, tables):
    async with start() as gateway:
        player = await gateway.player()
        screens = await asyncio.gather(*(player.screen() for _ in range(5)))
        (table,) = {screen["table"] for screen in screens}
        assert "p7" not in table
        assert (await (await gateway.player("p8")).screen())["table"] != table
        await (await tables.client.join(table)).close("self-exclusion")
    async with start() as gateway:
        screen = await player.at(gateway).screen()
    assert (screen["table"], screen["status"]) == (table, "closed")
    openings = [each for each in commands_of(tables, "open_table") if each["table"] == table]
    assert len({each["id"] for each in openings}) == 1


async def test_changed_rules_reach_a_table_once_and_leave_an_operators_own(start, tables):
    async def rules_with(games):
        async with start(games=games) as gateway:
            player = await gateway.player()
            await player.screen()
            screen = await player.screen()
            return screen["table"], screen["rules"]

    table, first = await rules_with(GAMES)
    await (await tables.client.join(table)).set_rules({"max_round_stake": 7000})
    _, paced = await rules_with(GAMES.replace("max_stake = 50000", "min_round_ms = 2500"))
    assert paced == first | {"max_round_stake": 7000, "max_stake": 500_000, "min_round_ms": 2500}
    assert (await rules_with(GAMES))[1] == first | {"max_round_stake": 7000}
    await rules_with(GAMES)
    assert len([each for each in commands_of(tables, "set_rules") if each.get("by")]) == 2


async def test_a_table_that_was_closed_gets_the_new_rules_when_it_is_open_again(start, tables):
    async with start() as gateway:
        table = await tables.client.join((await (await gateway.player()).screen())["table"])
    await table.close()
    async with start(games=GAMES.replace("50000", "700")) as gateway:
        player = await gateway.player()
        assert (await player.screen())["max_stake"] == 50000
        await table.reopen()

        async def has_the_rules():
            return (await player.screen())["max_stake"] == 700

        await until(has_the_rules)


async def test_a_player_sees_only_their_own_rounds_and_events(gateway, tables):
    player, other = await gateway.player(), await gateway.player("p8")
    screen = await player.screen("roma")
    async with player.stream("roma", after=screen["seq"]) as events:
        await other.bet("roma")
        await tables.roma.void()
        seen = [(await anext(events))["type"] for _ in range(3)]
    assert seen == ["window_opened", "round_ended", "round_opened"]
    assert (await player.get("/rounds"))["rounds"] == []
    (theirs,) = (await other.get("/rounds"))["rounds"]
    for part in ("", "/page", "/receipt"):
        assert (await player.ask(f"/rounds/{theirs['round_id']}{part}")).status_code == 404
    assert (await other.ask(f"/rounds/{theirs['round_id']}/page")).status_code == 200
    assert (await player.ask("/rounds", player="p8")).status_code == 400


async def test_the_games_have_their_limits_in_the_sessions_currency(gateway):
    async def limits(currency):
        games = (await (await gateway.player(currency=currency)).get("/games"))["games"]
        return [(each["game"], each["mode"], each["max_stake"]) for each in games]

    assert await limits("EUR") == [("solo", "single", 50_000), ("roma", "live", 500_000)]
    assert await limits("USD") == [("solo", "single", 9000), ("roma", "live", 9000)]
    assert await limits("JPY") == []
