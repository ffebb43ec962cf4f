"""The operator's commands, against a real service."""

import asyncio
import json

import pytest
from aiokafka import TopicPartition
from click.testing import CliRunner

from blackjack.ops.cli.table import command
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.rules import OPTIONAL_RULES
from tests.support.moves import show
from tests.support.nobody import nobody  # noqa: F401
from tests.support.tools import DATA

pytestmark = pytest.mark.long

LIVE = ("--mode", "live", "--currency", "EUR")


async def open_and_bet(client, name, *, bet=True):
    """A live table whose betting window stays open."""
    config = {"mode": "live", "currency": "EUR", "rules": {"bet_ms": 600_000}}
    *_, opened = await client.ask({"type": "open_table", "id": name, "table": name, **config})
    if bet:
        stakes = {"player": "p7", "currency": "EUR", "stakes": {"1": 500, "3": 750}}
        placing = {"type": "place_bet", "id": f"bet {name}", "round_id": opened["round_id"]}
        await client.ask({**placing, "table": name, **stakes})
    return opened["round_id"]


async def test_open_sends_its_rules_and_a_second_open_is_refused(casino, table):
    await casino.serve()
    rules = (
        "--decks",
        8,
        "--max-stake",
        50_000,
        "--surrender-prices",
        DATA / "surrender-6-decks.csv",
    )
    said = await table("open", "roma", *LIVE, *rules, "--by", "ops")
    assert said == "roma: Open: live, 1.00 to 500.00 EUR a hand.\n"
    opened = json.loads((await casino.read(casino.topics.events))[0].value)
    assert (opened["command"]["by"], opened["rules"]["decks"]) == ("ops", 8)
    assert opened["rules"]["surrender_prices"]["20"]["6"] == 16_838
    (result,) = (await table("open", "roma", *LIVE, "--json", status=1))["results"]
    assert (result["outcome"], result["reason"]) == ("refused", "table_open")


async def test_show_and_void_a_round_with_stakes(casino, table):
    await casino.serve()
    async with casino.client() as client:
        round_id = await open_and_bet(client, "roma")
    shown = await table("show", "roma", "--player", "p7")
    assert f"1, id {round_id}" in shown
    assert "5.00 EUR bet on 1, 7.50 EUR bet on 3" in shown
    assert "1: bets, 5" in shown
    said = await table("void", "roma", "--reason", "wallet outage")
    assert said == "roma: Round 1 is void, and 12.50 EUR goes back to 1 player.\n"
    again = await table("void", "roma", "--round-id", round_id, status=1)
    assert again == "roma: That round is not the open one.\n"
    assert (await table("show", "roma", "--json"))["round"] == 2


async def test_close_all_leaves_a_round_with_stakes_to_finish(casino, table):
    await casino.serve()
    async with casino.client() as client:
        round_id = await open_and_bet(client, "busy")
        for number in range(6):
            await open_and_bet(client, f"idle-{number}", bet=False)
        results = (await table("close", "--all", "--reason", "upgrade", "--json"))["results"]
        states = {"busy": "closing"} | {f"idle-{number}": "closed" for number in range(6)}
        assert {each["table"]: each["reason"] for each in results} == states
        listed = (await table("list", "--json"))["tables"]
        assert {each["table"]: each["status"] for each in listed} == states
        assert [each["round_id"] for each in listed] == [round_id, *[None] * 6]

        assert "busy: Still closing" in await table("close", "--all", "--wait", 1, status=1)
        waiting = asyncio.create_task(table("close", "busy", "idle-0", "--wait", 100))
        await client.until(lambda: "idle-0" in {e["table"] for e in client.of("command_rejected")})
        await client.ask({"type": "void_round", "id": "v", "table": "busy", "round_id": round_id})
        assert await waiting == "busy: Closed.\nidle-0: Closed.\n"
    assert {event["reason"] for event in client.of("table_closed")} == {"upgrade"}
    assert await table("close", "--all") == "No table is open.\n"


async def test_a_halted_table_is_listed_and_resumed(casino, table, tmp_path):
    service = await casino.serve()
    async with casino.client() as client:
        await open_and_bet(client, "roma")
        await service.stop()
        await casino.blackjack("keys", "new", tmp_path / "other.key")
        service = await casino.serve(BLACKJACK_KEY_FILE=str(tmp_path / "other.key"))
        await client.until(lambda: client.of("table_halted"))
    assert "halted" in await table("list")
    assert "key is missing" in await table("open", "roma", *LIVE, status=1)
    await service.stop()
    await casino.serve()
    assert await table("open", "roma", *LIVE) == "roma: Round 1 is resumed.\n"


async def test_an_unknown_table_is_a_finding_and_odd_names_stay_text(casino, table):
    await casino.serve()
    for verb in ("show", "void", "close"):
        assert await table(verb, "nowhere", status=1) == "nowhere: No such table was ever opened.\n"
    name, spelt = "[red]\x1b[2J\u202e:smile:", r"[red]\x1b[2J\u202e:smile:"
    for arguments in (("open", name, *LIVE), ("show", name), ("list",)):
        assert spelt in await table(*arguments)


async def test_with_no_service_an_order_times_out_and_list_still_works(table):
    assert "may still be carried out" in await table(
        "open", "roma", *LIVE, "--timeout", 1, status=2
    )
    assert await table("list") == "No table was ever opened.\n"


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        (
            ["open", "roma", *LIVE, "--decks", "9"],
            "--decks: Input should be less than or equal to 8",
        ),
        (
            ["open", "roma", *LIVE, "--min-stake", "100", "--max-stake", "50"],
            "--min-stake (100) is above --max-stake (50)",
        ),
        (
            ["open", "roma", "--mode", "single", "--currency", "EUR", "--bet-ms", "5"],
            "Error: --bet-ms is for live tables only.",
        ),
        (["show", "x" * 129], "1 to 128 characters"),
        (["show", "caf\udce9"], "characters of UTF-8"),
        (["close"], "Name the tables, or give --all"),
        (["close", "roma", "--all"], "but not both"),
        (["set", "--decks", "8"], "Name the tables, or give --all"),
        (["set", "roma"], "Name a rule to change"),
        (["set", "roma", "--unset", "decks"], "'player', 'max_round_stake', 'min_round_ms'"),
        (["set", "a", "--player", "p", "--unset", "player"], "--player or --unset player, but not"),
        (["set", "a", "--on-silence", "hit"], "'hit' is not one of 'chart', 'stand'"),
        (["set", "a", "--min-round-ms", "0"], "--min-round-ms: Input should be greater than or"),
        (["open", "a", *LIVE, "--on-silence", "chart"], "--on-silence is for single tables only."),
        (["set", "--all", "--on-silence", "chart"], "single tables only. Give --mode single."),
        (["set", "--all", "--mode", "single", "--bet-ms", "5"], "Give --mode live."),
    ],
)
def test_a_bad_order_is_refused_before_it_is_sent(arguments, sentence, nobody):
    result = CliRunner().invoke(command, arguments, env={"BLACKJACK_KAFKA_BOOTSTRAP": nobody})
    assert result.exit_code == 2
    assert sentence in result.stderr


async def test_a_stake_is_held_against_the_defaults_only_at_a_new_table(casino, table):
    await casino.serve()
    said = await table("open", "roma", *LIVE, "--max-stake", 50, status=1)
    assert "min_stake (100) is above max_stake (50). A new table takes the default" in said
    await table("open", "roma", *LIVE, "--min-stake", 10)
    await table("close", "roma")
    assert "0.10 to 0.50 EUR" in await table("open", "roma", *LIVE, "--max-stake", 50)


async def test_rules_are_set_and_outlast_a_close_and_an_open(casino, table):
    await casino.serve()
    await table("open", "roma", *LIVE, "--min-stake", 500, "--max-stake", 10_000)
    await table("set", "roma", "--also", "JPY:100:50000", "--max-round-stake", 90_000)
    assert "is above" in await table("set", "roma", "--min-stake", 20_000, status=1)
    await table("close", "--all")
    assert "5.00 to 100.00 EUR" in await table("reopen", "--all")
    rules = (await table("show", "roma", "--json"))["rules"]
    assert (rules["max_round_stake"], list(rules["currencies"])) == (90_000, ["JPY"])
    await table("close", "roma")
    said = await table("open", "roma", *LIVE)
    assert said == "roma: Open: live, 5.00 to 100.00 EUR a hand. It keeps its rules.\n"
    await table("close", "roma")
    (result,) = (await table("open", "roma", *LIVE, "--min-stake", 200, "--json"))["results"]
    assert result["warning"] == "Its rules have changed: min_stake 500 → 200."
    assert result["detail"] == "Open: live, 2.00 to 100.00 EUR a hand. It keeps its other rules."
    sent = [json.loads(each.value) for each in await casino.read(casino.topics.control)]
    assert sent[-1]["rules"] == {"min_stake": 200}


async def test_optional_rules_are_shown_and_taken_away(casino, table):
    await casino.serve()
    optional = ("--player", "p7", "--min-round-ms", 5000, "--max-round-stake", 900)
    await table("open", "solo", "--mode", "single", "--currency", "EUR", *optional)
    assert "on_silence chart, min_round_ms 5000" in await table("show", "solo")
    await table("set", "solo", "--unset", "player", "--unset", "min_round_ms")
    rules = (await table("show", "solo", "--json"))["rules"]
    assert rules.keys() & set(OPTIONAL_RULES) == {"max_round_stake"}


async def test_all_tables_are_found_without_the_events_before_the_snapshot(casino, table):
    await casino.serve("--snapshot-every", 1)
    async with casino.client() as client:
        await open_and_bet(client, "roma", bet=False)
        for _ in range(20):
            await client.ask(show("roma"))
    first, *_ = await casino.read(casino.topics.events)
    async with Cluster(casino.connection) as cluster:
        await cluster.delete_before(TopicPartition(casino.topics.events, first.partition), 1)
    assert await table("close", "--all") == "roma: Closed.\n"
    assert "roma: Open" in await table("reopen", "--all")
