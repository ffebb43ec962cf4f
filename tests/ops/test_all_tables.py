"""The commands with --all, against a real service."""

import asyncio
import sys

import pytest
from aiokafka import TopicPartition
from click.testing import CliRunner

from blackjack.common.errors import CannotRun
from blackjack.ops import tables
from blackjack.ops.all_tables import AllTables
from blackjack.ops.cli.table import command
from blackjack.ops.cli.table_output import report
from blackjack.ops.maintenance import mark
from blackjack.ops.tables import Result, for_each
from blackjack_contracts import CloseTable
from blackjack_contracts._kafka.cluster import Cluster
from tests.support.moves import show
from tests.support.nobody import nobody  # noqa: F401

long = pytest.mark.long

TO_CHART = ("set", "--all", "--mode", "single", "--on-silence", "chart")


async def opened(client, name, mode="single", *, bet=False):
    """A table that stands on silence, or a live one whose betting window stays open."""
    rules = {"on_silence": "stand"} if mode == "single" else {"bet_ms": 600_000}
    opening = {"type": "open_table", "id": name, "mode": mode, "currency": "EUR", "rules": rules}
    *_, round_ = await client.ask(opening | {"table": name})
    in_round = {"table": name, "round_id": round_["round_id"]}
    if bet:
        stakes = {"player": "p7", "currency": "EUR", "stakes": {"1": 500}}
        await client.ask({"type": "place_bet", "id": f"bet {name}", **in_round, **stakes})
    return in_round


def exclusion(name):
    return {"type": "close_table", "id": f"bar {name}", "table": name, "reason": "self-excluded"}


def outcomes(printed):
    return {each["table"]: (each["outcome"], each["reason"]) for each in printed["results"]}


def left(printed):
    return {each["table"]: each["closed_for"] for each in printed["left"]}


async def statuses(table):
    return {each["table"]: each["status"] for each in (await table("list", "--json"))["tables"]}


@long
async def test_exclusions_outlast_two_maintenances_and_a_trim(casino, table):
    await casino.serve("--snapshot-every", 1)
    async with casino.client() as client:
        names = ("before", "during", "old-release", "plain")
        for name in names:
            await opened(client, name)
        await client.ask(exclusion("before"))
        await client.ask(exclusion("old-release") | {"reason": "maintenance"})
        await table("close", "--all", "--reason", "maintenance")
        assert await table("close", "during", "--reason", "self-excluded") == "during: Closed.\n"
        for name in names * 20:
            await client.ask(show(name))
    closes = [r for r in await casino.read(casino.topics.events) if b"close_table" in r.value]
    async with Cluster(casino.connection) as cluster:
        for record in closes:
            place = TopicPartition(casino.topics.events, record.partition)
            await cluster.delete_before(place, record.offset + 1)
    printed = await table("reopen", "--all", "--json")
    assert outcomes(printed) == {"plain": ("done", "opened")}
    assert left(printed) == {
        "before": ["self-excluded"],
        "during": ["maintenance", "self-excluded"],
        "old-release": ["maintenance"],
    }
    await table("reopen", "old-release")
    await table("close", "--all")
    done = await casino.blackjack("table", "reopen", "--all")
    assert b"during: Left closed: maintenance; self-excluded.\n" in done.stderr
    assert b"4 tables: 2 opened, 2 left (closed).\n" in done.stderr
    assert list((await statuses(table)).values()) == ["closed", "closed", "open", "open"]


@long
async def test_a_closing_table_reopens_when_its_round_ends_unless_it_was_excluded(casino, table):
    await casino.serve()
    async with casino.client() as client:
        rounds = [await opened(client, name, "live", bet=True) for name in ("a", "b", "c")]
        await client.ask(exclusion("a"))
        await table("close", "--all")
        printed = await table("reopen", "--all", "--json", status=1)
        assert outcomes(printed) == dict.fromkeys("bc", ("unfinished", "closing"))
        assert left(printed) == {"a": ["self-excluded"]}
        probes = len(client.of("command_stale"))
        waiting = asyncio.create_task(table("reopen", "--all", "--wait", 100, "--json"))
        await client.until(lambda: len(client.of("command_stale")) > probes)
        await client.ask(exclusion("b"))
        for each in rounds:
            await client.ask({"type": "void_round", "id": f"void {each['table']}", **each})
        printed = await waiting
        assert (outcomes(printed), list(left(printed))) == ({"c": ("done", "opened")}, ["a", "b"])
        assert [each["table"] for each in client.of("table_opened")] == ["a", "b", "c", "c"]


@long
async def test_with_no_service_nothing_reopens_behind_a_waiting_exclusion(casino, table):
    service = await casino.serve()
    async with casino.client() as client:
        await opened(client, "solo")
    await table("close", "--all")
    await service.stop()
    await table("close", "solo", "--timeout", 1, status=2)
    assert "it stays closed" in await table("reopen", "--all", "--timeout", 1, status=2)
    assert not [r for r in await casino.read(casino.topics.control) if b"reopen_table" in r.value]


@long
async def test_a_close_that_overtakes_the_reopening_is_repeated(casino, table):
    await casino.serve()
    async with casino.client() as client:
        await opened(client, "solo")
    await table("close", "--all")

    class Overtaken(AllTables):
        async def _send(self, client, command):
            if command.type == "reopen_table":
                await client.send(CloseTable(**exclusion("solo")))
            return await super()._send(client, command)

    (result,) = await asyncio.to_thread(Overtaken(casino.connection, 30).reopen_all, *[None] * 3)
    assert (result.outcome, result.closed_for) == ("left", ("self-excluded",))
    assert "open for a moment" in result.warning
    assert await statuses(table) == {"solo": "closed"}


@long
@pytest.mark.parametrize("verbs", [["reopen"], ["close", "reopen"]])
async def test_the_next_run_repeats_a_close_that_a_killed_run_undid(casino, table, verbs):
    await casino.serve()
    async with casino.client() as client:
        await opened(client, "solo")
        await table("close", "--all")
        rejected, *_ = await client.ask(exclusion("solo"))
        late = {"type": "reopen_table", "id": "r", "meta": mark(rejected["seq"] - 1)}
        assert (await client.ask(late | {"table": "solo"}))[0]["type"] == "table_opened"
    for verb in verbs:
        printed = await table(verb, "--all", "--json")
    assert left(printed) == {"solo": ["self-excluded"]}
    assert await statuses(table) == {"solo": "closed"}


@long
async def test_one_command_moves_the_single_tables_to_the_chart(casino, table):
    await casino.serve()
    async with casino.client() as client:
        for name, mode in {"a": "single", "barred": "single", "roma": "live"}.items():
            await opened(client, name, mode)
        await client.ask(exclusion("barred"))
        await table("close", "--all")
        assert "a: Not changed. Run this again after" in await table(*TO_CHART, status=1)
        await table("reopen", "--all")
        printed = await table(*TO_CHART, "--by", "ops", "--json")
        assert outcomes(printed) == {"a": ("done", "changed")}
        assert left(printed) == {"barred": ["self-excluded"]}
        assert outcomes(await table(*TO_CHART, "--json")) == {"a": ("done", "unchanged")}
        (changed,) = await client.until(lambda: client.of("rules_changed"))
    assert (changed["rules"]["on_silence"], changed["command"]["by"]) == ("chart", "ops")
    await table("set", "a", "--max-round-stake", 900)
    printed = await table("set", "--all", "--unset", "max_round_stake", "--json")
    reasons = {name: reason for name, (_, reason) in outcomes(printed).items()}
    assert reasons == {"a": "changed", "barred": "unchanged", "roma": "unchanged"}


@long
async def test_a_halted_table_makes_set_and_reopen_unfinished(casino, table, tmp_path):
    service = await casino.serve()
    async with casino.client() as client:
        await opened(client, "roma", "live", bet=True)
        await service.stop()
        await casino.blackjack("keys", "new", tmp_path / "other.key")
        await casino.serve(BLACKJACK_KEY_FILE=str(tmp_path / "other.key"))
        await client.until(lambda: client.of("table_halted"))
    halted = {"roma": ("unfinished", "halted")}
    assert outcomes(await table("set", "--all", "--decks", 8, "--json", status=1)) == halted
    await table("close", "--all")
    assert outcomes(await table("reopen", "--all", "--wait", 100, "--json", status=1)) == halted


async def test_only_so_many_commands_are_in_flight(monkeypatch):
    monkeypatch.setattr(tables, "IN_FLIGHT_MAX", 3)
    flying, counts, names = set(), [], list("abcdefgh")

    async def work(_client, name):
        flying.add(name)
        counts.append(len(flying))
        await asyncio.sleep(0.01 * (name == "a"))
        flying.remove(name)
        return name

    assert await for_each(None, names, work, "") == names
    assert max(counts) == 3


@pytest.mark.parametrize(("is_terminal", "lines"), [(True, 5), (False, 1200)])
def test_a_terminal_gets_a_few_results_of_each_kind(capsys, monkeypatch, is_terminal, lines):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    results = [Result(f"t{n}", "left", "closed", "Left closed: \x1b[2J.") for n in range(1200)]
    results.append(Result("busy", "unfinished", "closing", "Still in play."))
    assert report(results, as_json=False, every=True) == 1
    said = capsys.readouterr().err
    assert said.count(r"Left closed: \x1b[2J.") == lines
    assert ("and 1,195 more, which --json lists" in said) == is_terminal
    assert said.endswith("play.\n1,201 tables: 1,200 left (closed), 1 unfinished (closing).\n")


@pytest.mark.parametrize("words", ["set a --mode live", "set a --archive b", "reopen a --wait 5"])
def test_a_flag_of_all_is_refused_beside_a_name(words, nobody):
    environment = {"BLACKJACK_KAFKA_BOOTSTRAP": nobody}
    with pytest.raises(CannotRun, match=f"{words.split()[2]} has no effect without --all"):
        CliRunner().invoke(command, words.split(), env=environment, catch_exceptions=False)
