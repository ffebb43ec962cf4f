"""The wallet on a real broker."""

import asyncio
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from random import Random

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.consumer.fetcher import Fetcher

import blackjack.wallet
from blackjack.playground.local_kafka.broker import die_with_parent
from blackjack.wallet.consumer import follow
from blackjack.wallet.ledger import Wallet
from blackjack_contracts import parse_command
from blackjack_contracts.money import Funded, Gap
from tests.support.casino import admin_client
from tests.support.crowd import Crowd
from tests.support.plain_client import PlainClient
from tests.support.story import single_table
from tests.support.takings import audited_gains
from tests.support.tools import clean_environment

pytestmark = pytest.mark.long

TABLES = {f"{mode}-{number}": mode for mode in ("live", "single") for number in range(3)}
PLAYERS = ["latecomer", *(f"{table}-p{number}" for table in TABLES for number in range(3))]
QUICK = {"live": {"bet_ms": 150, "decision_ms": 500}, "single": {"decision_ms": 500}}
DEPOSIT, KILLS = 10**9, 4


class SloppyGateway(PlainClient):
    """Takes the money first, as it must, and then does all that can go wrong with a command."""

    def __init__(self, casino, wallet):
        super().__init__(casino.connection.bootstrap, casino.topics.prefix)
        self.wallet, self.random = wallet, Random(1)

    async def send(self, command):
        typed = parse_command(json.dumps(command))
        if isinstance(typed, Funded) and command["id"] not in self.sent:
            if not self.wallet.take(typed):
                return
            await self._make_trouble(command)
        await super().send(command)

    async def _make_trouble(self, command):
        twin = command | {"id": command["id"] + "-twin"}
        match self.random.randrange(12):
            case 0 | 1:  # A stray copy gets ahead of the true one.
                await self._send_astray(command)
            case 2:  # The only copy goes astray.
                self.wallet.take(parse_command(json.dumps(twin)))
                await self._send_astray(twin)
            case 3:
                await self._take_and_send(twin | {"table": "nowhere"})
            case 4:
                await self._take_and_send(twin | {"round_id": "made-up"})
            case 5 if ended := self.of("round_ended"):
                await self._take_and_send(
                    twin | {key: ended[0][key] for key in ("table", "round_id")}
                )

    async def _take_and_send(self, command):
        assert self.wallet.take(parse_command(json.dumps(command)))
        await super().send(command)

    async def _send_astray(self, command):
        await self.producer.send(f"{self.prefix}.control", json.dumps(command).encode())


def start_wallet(casino):
    """From a copy of its folder, as its user would have it."""
    copy = casino.folder / "their_wallet"
    shutil.copytree(Path(blackjack.wallet.__file__).parent, copy, dirs_exist_ok=True)
    return subprocess.Popen(
        [sys.executable, "-m", "their_wallet", "wallet.db"],
        cwd=casino.folder,
        env=clean_environment(**casino.environment),
        preexec_fn=die_with_parent,
    )


async def until(condition, is_alive=lambda: True):
    async with asyncio.timeout(120):
        while not condition():
            assert is_alive()
            await asyncio.sleep(0.02)


async def test_killed_under_play_it_ends_with_the_audits_balances(casino):
    await casino.serve()
    crowd = Crowd(Random(3), TABLES, rounds=10**6, silence=0.03, mischief=0.2, rules=QUICK)
    with Wallet(casino.folder / "wallet.db") as wallet:
        for player in PLAYERS:
            wallet.deposit(player, DEPOSIT, "EUR")
        process = start_wallet(casino)
        try:
            async with SloppyGateway(casino, wallet) as gateway:
                await gateway.start_playing(crowd)
                for _ in range(KILLS):
                    await reads_on(wallet, process)
                    process.kill()
                    process.wait()
                    process = start_wallet(casino)
                await gateway.until(lambda: has_seen_everything(gateway))
                crowd.rounds, crowd.mischief = 0, 0
                await gateway.finish_playing()
                gateway.crowd = None
                for table in TABLES:
                    await gateway.ask({"type": "close_table", "id": f"end-{table}", "table": table})
            await until(lambda: not wallet.held(), lambda: process.poll() is None)
            process.terminate()
            assert await asyncio.to_thread(process.wait, 60) == 0
        finally:
            process.kill()
        gains = audited_gains([record.value for record in await casino.read(casino.topics.events)])
        balances = {player: wallet.balance(player) for player in PLAYERS}
    assert balances == {player: DEPOSIT + gains[player] for player in PLAYERS}
    with closing(sqlite3.connect(casino.folder / "wallet.db")) as database:
        ways = {why for (why,) in database.execute("SELECT why FROM holds")}
    assert ways >= {"settled", "cancelled", "rejected", "stale", "dead_letter", "round_ended"}


async def reads_on(wallet, process):
    goal = sum(wallet.position.seqs.values()) + 100
    await until(lambda: sum(wallet.position.seqs.values()) > goal, lambda: process.poll() is None)


def has_seen_everything(gateway):
    lines = [line for event in gateway.of("player_settled") for line in event["lines"]]
    return (
        any(line["outcome"] == "void" for line in lines)
        and all(len(gateway.of(kind)) > 5 for kind in ("command_repeated", "bet_cancelled"))
        and len(gateway.dead_letters) > 60
    )


@pytest.fixture
def won():
    return single_table("A A 7 K K T").bet({"1": 1000, "2": 1000})


@pytest.fixture
def wallet(tmp_path, won):
    """It holds 2000, for which the events of `won` pay 5000."""
    with Wallet(tmp_path / "wallet.db") as wallet:
        wallet.deposit("p", 2000, "EUR")
        wallet.take(parse_command(json.dumps(won.sent)))
        yield wallet


async def publish(casino, topic, values, *, abort=False):
    options = casino.connection.options()
    async with AIOKafkaProducer(**options, transactional_id=casino.topics.prefix) as producer:
        await producer.begin_transaction()
        for value in values:
            await producer.send(topic, value, partition=0, headers=[("trace", b"\xff\xfe")])
        await producer.flush()
        await (producer.abort_transaction() if abort else producer.commit_transaction())


@asynccontextmanager
async def following(wallet, casino):
    task = asyncio.create_task(follow(wallet, casino.connection))
    try:
        yield lambda: not task.done()
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def test_aborted_events_binary_headers_and_junk_letters_do_no_harm(casino, wallet, won):
    aborted = [line.replace(b'"payout":2500', b'"payout":9999') for line in won.lines]
    await publish(casino, casino.topics.events, aborted, abort=True)
    await publish(casino, casino.topics.dead_letters, [b"junk"])
    await publish(casino, casino.topics.events, won.lines)
    async with following(wallet, casino) as is_alive:
        await until(lambda: not wallet.held(), is_alive)
    assert wallet.balance("p") == 5000


async def test_a_gap_stops_it_though_faststream_would_read_on(casino, wallet, won):
    await publish(casino, casino.topics.events, [*won.lines[:3], *won.lines[4:]])
    with pytest.raises(Gap, match="seq 5 came after seq 3"):
        await asyncio.wait_for(follow(wallet, casino.connection), 60)
    assert wallet.balance("p") == 0


async def delete_before(casino, topic, offset):
    async with admin_client(casino.connection) as admin:
        await admin.delete_records({TopicPartition(topic, 0): RecordsToDelete(offset)})


async def test_expired_dead_letters_are_no_loss_but_expired_events_are(casino, wallet, won):
    await publish(casino, casino.topics.dead_letters, [b"old"])
    await delete_before(casino, casino.topics.dead_letters, 1)
    await publish(casino, casino.topics.events, won.lines)
    async with following(wallet, casino) as is_alive:
        await until(lambda: not wallet.held(), is_alive)
    await delete_before(casino, casino.topics.events, 1)
    with Wallet(":memory:") as new, pytest.raises(Exception, match="OffsetOutOfRange"):
        await asyncio.wait_for(follow(new, casino.connection), 60)


async def test_it_reads_on_after_its_fetcher_has_died(casino, wallet, won, monkeypatch):
    def die_once(*_):
        monkeypatch.undo()
        raise KeyError

    monkeypatch.setattr(Fetcher, "_get_actions_per_node", die_once)
    await publish(casino, casino.topics.events, won.lines)
    async with following(wallet, casino) as is_alive:
        await until(lambda: not wallet.held(), is_alive)
    assert wallet.balance("p") == 5000
