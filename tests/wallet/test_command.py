"""`python -m blackjack.wallet`, as an operator runs it."""

import asyncio
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import asynccontextmanager, closing
from itertools import product

import pytest
from aiokafka import TopicPartition
from click.testing import CliRunner

from blackjack.playground.local_kafka.broker import die_with_parent
from blackjack.serve.commit_point import HALF_RESTORED
from blackjack.serve.writer import group_of
from blackjack.wallet import consumer
from blackjack.wallet.__main__ import main
from blackjack.wallet.ledger import Wallet
from blackjack_contracts import parse_command, parse_event
from blackjack_contracts._kafka.cluster import Cluster
from tests.support.casino import Casino
from tests.support.nobody import nobody  # noqa: F401
from tests.support.story import single_table
from tests.support.tools import clean_environment, json_lines
from tests.wallet.test_consumer import delete_before, publish

pytestmark = pytest.mark.long


@pytest.fixture
def won():
    return single_table("A A 7 K K T").bet({"1": 1000, "2": 1000})


@pytest.fixture
def ledger(tmp_path, won):
    """It holds 2000, for which the events of `won` pay 5000."""
    with Wallet(tmp_path / "wallet.db") as wallet:
        wallet.deposit("p", 2000, "EUR")
        wallet.take(parse_command(json.dumps(won.sent)))
    return tmp_path / "wallet.db"


def ask(*arguments):
    """For what needs no Kafka."""
    return CliRunner().invoke(main, [str(each) for each in arguments])


@asynccontextmanager
async def running(environment, *arguments):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "blackjack.wallet", *arguments),
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=clean_environment(**environment),
        preexec_fn=die_with_parent,
    )
    try:
        async with asyncio.timeout(120):
            yield process
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


async def ends_at_sigterm(process):
    process.terminate()
    return await asyncio.wait_for(process.wait(), 15) == 0


async def test_differences_wait_until_it_says_that_it_has_caught_up(casino, ledger, won):
    with Wallet(ledger) as wallet:
        for line in won.lines:
            wallet.read(parse_event(line))
        wallet.rewind()
    early = ask(ledger, "--differences")
    assert (early.exit_code, early.stdout) == (2, "")
    assert "until it says that it has caught up" in early.stderr

    # The restored record lacks the round. It ends in markers and aborted events.
    await publish(casino, casino.topics.events, won.lines[:2])
    await publish(casino, casino.topics.events, won.lines[2:], abort=True)
    async with running(casino.environment, ledger) as process:
        assert b"has caught up. Now list" in await process.stderr.readline()
    listed = ask(ledger, "--differences")
    named = {name: won.sent[name] for name in ("id", "table", "round_id", "player")}
    amounts = {"currency": "EUR", "released": 5000, "recorded": 2000, "amount": 3000}
    assert json_lines(listed.stdout) == [{"number": 1} | named | amounts]
    assert "--booked 1" in listed.stderr
    assert [ask(ledger, "--booked", number).exit_code for number in (2, 1)] == [2, 0]
    after = ask(ledger, "--differences")
    assert (after.exit_code, after.stdout) == (0, "")


async def test_it_has_not_caught_up_before_the_last_of_many_batches(casino, ledger, won):
    with Wallet(ledger) as wallet:
        for line in won.lines:
            wallet.read(parse_event(line))
        wallet.rewind()
    await publish(casino, casino.topics.events, [won.lines[0]] * 5000 + won.lines)
    async with running(casino.environment, ledger) as process:
        assert b"has caught up" in await process.stderr.readline()
        process.kill()
    listed = ask(ledger, "--differences")
    assert (listed.exit_code, listed.stdout) == (0, "")


@pytest.mark.parametrize("flags", [["--differences"], ["--booked", "1"], ["--rewind"]])
async def test_a_mistyped_file_name_makes_no_ledger(tmp_path, nobody, flags):
    async with running({"BLACKJACK_KAFKA_BOOTSTRAP": nobody}, tmp_path / "walet.db", *flags) as run:
        assert b"walet.db: No such file" in await run.stderr.read()
        assert await run.wait() == 2
    assert list(tmp_path.iterdir()) == []


def test_another_programs_database_is_not_taken_for_a_ledger(tmp_path):
    with closing(sqlite3.connect(tmp_path / "api.db")) as database:
        database.execute("CREATE TABLE rounds (id)")
    before = (tmp_path / "api.db").read_bytes()
    refused = ask(tmp_path / "api.db", "--differences")
    assert refused.exit_code == 2 and "not a wallet's ledger" in refused.stderr
    assert (tmp_path / "api.db").read_bytes() == before


async def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path, nobody):
    notes = tmp_path / "notes.txt"
    notes.write_text("not a database\n" * 20)
    async with running({"BLACKJACK_KAFKA_BOOTSTRAP": nobody}, notes) as process:
        said = (await process.stderr.read()).decode()
        assert await process.wait() == 2
    assert said == f"Error: Can't use the wallet {notes}: file is not a database.\n"
    assert notes.read_text() == "not a database\n" * 20


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--differences --rewind", "--differences can't be combined with --rewind"),
        ("--catch-up - --differences", "--differences can't be combined with --catch-up"),
        ("--differences --topic-prefix a", "--differences can't be combined with --topic-prefix"),
        ("--booked 1 --differences", "--booked can't be combined with --differences"),
        ("--booked 1 --booked 2", "Give --booked only once"),
    ],
)
def test_no_flag_is_ignored(ledger, flags, cause):
    refused = ask(ledger, *flags.split())
    assert refused.exit_code == 2 and cause in refused.stderr


@pytest.fixture
async def trimmed(casino, won):
    """The archive's lines. The topic has lost all of `won`, and keeps another table's event."""
    other = json.dumps(json.loads(won.lines[0]) | {"table": "other"}).encode()
    await publish(casino, casino.topics.events, [*won.lines, other])
    await delete_before(casino, casino.topics.events, len(won.lines))
    return [other, *won.lines]


async def test_only_a_whole_export_moves_it_to_the_topics_start(casino, ledger, trimmed):
    failed_exports = [
        (b"", b"may be cut short"),
        (b"\n".join(trimmed[:3]), b"may be cut short"),
        (b"\n".join(trimmed)[:-20], b"may be cut short"),
        (b"\n".join([*trimmed[1:3], b"END"]), b"ends before the topic"),
    ]
    for export, cause in failed_exports:
        async with running(casino.environment, ledger, "--catch-up", "-") as process:
            assert cause in (await process.communicate(export))[1]
            assert process.returncode == 2
        with Wallet(ledger) as wallet:
            assert (wallet.position.events, wallet.balance("p")) == ({}, 0)

    saved = ledger.with_name("export.jsonl")
    saved.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([*trimmed, b"END", b"", b""]))
    async with running(casino.environment, ledger, "--catch-up", saved) as process:
        assert await process.stderr.readline() == b"The wallet has caught up.\n"
    with Wallet(ledger) as wallet:
        assert wallet.balance("p") == 5000


@pytest.fixture
async def one_partition(bootstrap, tmp_path):
    async with Casino(bootstrap, tmp_path, partitions=1) as casino:
        yield casino


async def test_an_export_of_only_some_tables_is_noticed(one_partition, ledger, won):
    casino, other = one_partition, json.dumps(json.loads(won.lines[0]) | {"table": "x"}).encode()
    await publish(casino, casino.topics.events, [*won.lines, other])
    await delete_before(casino, casino.topics.events, len(won.lines))
    export = other + b"\nEND"
    unread = ledger.with_name("unread.db")
    shutil.copy(ledger, unread)

    with Wallet(ledger) as wallet:
        wallet.read(parse_event(won.lines[0]))
    async with running(casino.environment, ledger, "--catch-up", "-") as process:
        assert b"The export lacks the table" in (await process.communicate(export))[1]
        assert process.returncode == 2
    with Wallet(ledger) as wallet:
        assert wallet.position.events == {}

    async with running(casino.environment, unread, "--catch-up", "-") as process:
        process.stdin.write(export)
        process.stdin.close()
        assert b"Money is held at the table" in await process.stderr.readline()


@pytest.mark.parametrize(
    ("flags", "cause"), [([], b"has no events"), (["--topic-prefix", "mistyped"], b"mistyped")]
)
async def test_it_is_not_rewound_for_topics_that_are_empty_or_missing(casino, ledger, flags, cause):
    async with running(casino.environment, ledger, "--rewind", *flags) as process:
        assert cause in (await process.communicate())[1]
        assert process.returncode == 2
    with Wallet(ledger) as wallet:
        assert wallet.last_rewind == 0


async def test_it_is_not_rewound_until_a_restore_has_finished(casino, ledger, won, monkeypatch):
    with Wallet(ledger) as wallet:
        for line in won.lines:
            wallet.read(parse_event(line))
    record = ledger.with_name("events.jsonl")
    record.write_bytes(b"\n".join(won.lines) + b"\n")
    restore = ("archive", "restore", record)
    assert (await casino.blackjack(*restore)).returncode == 0
    # A restore that dies before its last step leaves events in the topic, and these offsets.
    inputs = product(casino.topics.commands, range(casino.partitions))
    offsets = {TopicPartition(*each): HALF_RESTORED for each in inputs}
    async with Cluster(casino.connection) as cluster:
        await cluster.set_group_offsets(group_of(casino.connection), offsets)

    monkeypatch.setattr(consumer, "ANSWER_SECONDS_MAX", 1)
    with Wallet(ledger) as wallet:
        before = wallet.position
        with pytest.raises(ValueError, match="may be only half restored"):
            await consumer.rewind_for(wallet, casino.connection)
        assert (wallet.last_rewind, wallet.position) == (0, before)

    assert (await casino.blackjack(*restore)).returncode == 0
    await casino.serve()
    async with running(casino.environment, ledger, "--rewind") as process:
        assert b"has caught up. Now list" in await process.stderr.readline()
    listed = ask(ledger, "--differences")
    assert (listed.exit_code, listed.stdout) == (0, "")
    assert (await casino.blackjack("dead-letters")).returncode == 0


async def test_sigterm_ends_it_while_another_process_holds_the_ledger(casino, ledger, won):
    async with running(casino.environment, ledger) as process:
        await process.stderr.readline()
        with closing(sqlite3.connect(ledger)) as gateway:
            gateway.execute("BEGIN IMMEDIATE")
            await publish(casino, casino.topics.events, won.lines)
            await asyncio.sleep(1)
            assert await ends_at_sigterm(process)


async def test_beside_a_hung_broker_it_waits_or_says_so_and_sigterm_ends_it(own_kafka, ledger, won):
    async with Casino(own_kafka.address, ledger.parent) as casino:
        start = (casino.environment, ledger)
        async with running(*start) as stopped, running(*start) as patient:
            for process in (stopped, patient):
                assert b"caught up" in await process.stderr.readline()
            own_kafka.process.send_signal(signal.SIGSTOP)
            async with running(*start) as late, running(*start, "--catch-up", "-") as catching_up:
                await asyncio.sleep(1)
                assert await ends_at_sigterm(stopped)
                for process in (late, catching_up):
                    assert b"no answer" in await process.stderr.read()
                    assert await process.wait() == 2
            assert b"cut off from Kafka" in await patient.stderr.readline()

            own_kafka.process.send_signal(signal.SIGCONT)
            await publish(casino, casino.topics.events, won.lines)
            with Wallet(ledger) as wallet:
                while wallet.balance("p") != 5000:
                    await asyncio.sleep(0.1)
