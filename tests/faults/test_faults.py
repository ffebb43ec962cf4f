"""Real faults on one real broker."""

import asyncio
import json
import signal
import sys
from contextlib import nullcontext
from random import Random

import pytest
from aiokafka import AIOKafkaProducer

from blackjack.playground.local_kafka.broker import LocalKafka
from blackjack.serve.writer import transactional_id
from blackjack_contracts import partition_of
from tests.faults.storm import RULES, TABLES
from tests.support.casino import Casino
from tests.support.crowd import Crowd
from tests.support.judge import judge
from tests.support.moves import deal_until_asked, open_table, quiet_answer, show
from tests.support.tools import BLACKJACK

pytestmark = pytest.mark.long

FLAGS = ("--session-timeout-ms", 3000)


def without(safeguard):
    return [sys.executable, "-m", "tests.faults.mutant", safeguard]


def with_and_without(safeguard, complaint):
    """The test passes for the service, and its last check fails for the mutant."""
    cases = [
        (BLACKJACK, nullcontext()),
        (without(safeguard), pytest.raises(AssertionError, match=complaint)),
    ]
    ids = ["as it is", f"bites without {safeguard}"]
    return pytest.mark.parametrize(("launcher", "outcome"), cases, ids=ids)


async def judge_the_record(casino, client):
    lines = [record.value for record in await casino.read(casino.topics.events)]
    judge(client.sent.values(), lines, all_ended=False)


@with_and_without("fencing", "a gap or a fork")
async def test_a_paused_owner_that_wakes_writes_nothing(casino, launcher, outcome):
    paused = await casino.serve(*FLAGS, launcher=launcher)
    async with casino.client() as client:
        await open_table(client, "roma")
        paused.process.send_signal(signal.SIGSTOP)
        await client.send(command := show("roma"))
        heir = await casino.serve(*FLAGS, launcher=launcher)
        await client.answer_to(command["id"])
        paused.process.send_signal(signal.SIGCONT)
        await client.until(lambda: heir.logs("partition_released"))
        await client.ask(show("roma"))
    with outcome:
        await judge_the_record(casino, client)


@with_and_without("awaiting", "a command was lost")
async def test_a_failed_send_commits_nothing(casino, launcher, outcome):
    service = await casino.serve(*FLAGS, launcher=launcher)
    async with casino.client() as client:
        await open_table(client, "roma", "live")
        await casino.reconfigure(casino.topics.events, max_message_bytes=100)
        await asyncio.sleep(1)
        command = show("roma")  # Sent once only: a retry would hide its loss.
        await client.producer.send(casino.topics.actions, json.dumps(command).encode(), b"roma")
        await client.until(
            lambda: any(
                line["event"] == "partition_failed" or line.get("cause") == command["id"]
                for line in service.logs()
            )
        )
        await service.stop()
        await casino.reconfigure(casino.topics.events)
        await casino.serve(*FLAGS)
        await client.ask(show("roma"))
    with outcome:
        assert len(client.of("table_shown")) == 2, "a command was lost"


async def test_an_outage_longer_than_the_window_costs_no_decision(own_kafka, tmp_path):
    async with Casino(own_kafka.address, tmp_path) as casino, casino.client() as client:
        service = await casino.serve()
        window = await deal_until_asked(client, "roma", decision_ms=6000)
        own_kafka.kill()
        await asyncio.sleep(6)
        await asyncio.to_thread(own_kafka.start)
        await service.ready()
        await asyncio.sleep(1)
        assert (await client.ask(quiet_answer(window)))[0]["type"] == "action_taken"


async def test_partitions_added_under_play_stop_the_service_before_any_fork(casino):
    services = [casino.start(*FLAGS) for _ in range(2)]
    async with casino.client() as client:
        await client.start_playing(Crowd(Random(2), TABLES, rounds=1000, rules=RULES))
        await client.until(lambda: len(client.of("round_ended")) > 20)
        await casino.grow(*casino.topics.all)
        for service in services:
            assert await service.exit_status(120) == 2
            assert "partition count" in service.logs("cannot_run")[0]["detail"]
        casino.partitions += 1
        await judge_the_record(casino, client)


@pytest.mark.kafka
async def test_a_transaction_that_the_broker_forgot_is_aborted_before_any_restore(tmp_path):
    unchecked = {"transaction.partition.verification.enable": "false"}
    with LocalKafka(tmp_path / "kafka", settings=unchecked) as kafka:
        async with Casino(kafka.address, tmp_path) as casino, casino.client() as client:
            service = await casino.serve()
            await open_table(client, "roma")
            await service.stop()
            home = partition_of("roma", casino.partitions)
            options = {"transactional_id": transactional_id(casino.connection, home)}
            async with AIOKafkaProducer(**casino.connection.options(), **options) as last_owner:
                last_owner._txn_manager.maybe_add_partition_to_txn = lambda _: None
                await last_owner.begin_transaction()
                for topic in (casino.topics.events, casino.topics.actions):
                    await last_owner.send_and_wait(topic, client.lines[-1], b"roma", home)
            service = await casino.serve()
            await client.ask(show("roma"))
            await judge_the_record(casino, client)
    assert (len(service.logs("transaction_hanging")), client.dead_letters) == (1, [])
