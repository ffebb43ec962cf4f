"""Kafka commits a transaction, and skips the marker of each partition that has no leader."""

import asyncio
import json
import math
from collections import Counter
from random import Random

import pytest
from aiokafka import TopicPartition

from blackjack_contracts import partition_of
from tests.faults.storm import RULES
from tests.support.brokers import GROUP_OFFSETS, Brokers
from tests.support.casino import Casino
from tests.support.crowd import Crowd
from tests.support.held_commit import HOLDING, held_commit
from tests.support.judge import judge
from tests.support.manual import assert_documented
from tests.support.moves import bet, open_table, show

pytestmark = pytest.mark.long

HOME = partition_of("roma", 2)
FLAGS = ("--snapshot-every", 1, "--session-timeout-ms", 3000)


@pytest.fixture
async def casino(brokers, tmp_path):
    async with Casino(brokers.address, tmp_path, partitions=2) as casino:
        yield casino
        await brokers.revive()
        await brokers.reassign([GROUP_OFFSETS], [1, 2, 3])


async def send_once(client, topic, command, partition=HOME):
    """With no retry, which would hide its loss."""
    client.sent[command["id"]] = command
    await client.producer.send_and_wait(topic, json.dumps(command).encode(), partition=partition)


async def check_the_record(casino, client, *, all_ended=False):
    lines = [record.value for record in await casino.read(casino.topics.events)]
    assert set(client.lines) <= set(lines), "a reader saw an event that is now gone"
    judge(client.sent.values(), lines, all_ended=all_ended)
    assert (await casino.blackjack("audit", "verify")).returncode == 0
    assert await casino.doctor() == (0, "")
    assert_documented([line for service in casino.services for line in service.logs()])


async def lose_a_bets_markers(brokers, casino, client, lost):
    """Returns the bet. The third broker is left stopped."""
    events, snapshots = (
        TopicPartition(topic, HOME) for topic in (casino.topics.events, casino.topics.snapshots)
    )
    named = {"events": events, "snapshots": snapshots, "offsets": GROUP_OFFSETS}
    command = bet("roma", await open_table(client, "roma"))
    await brokers.reassign([named[name] for name in lost], [3])
    sending = send_once(client, casino.topics.bets, command)
    async with held_commit(casino, events, snapshots, cause=sending):
        await brokers.stop(3)
    return command


@pytest.mark.parametrize(
    ("lost", "seen", "repairs"),
    [
        (["events"], ["snapshot of", "offsets of"], {"snapshot_unusable", "offsets_repaired"}),
        (["events", "snapshots"], ["offsets of"], {"offsets_repaired"}),
        (["events", "offsets"], ["snapshot of"], {"snapshot_unusable"}),
        (["snapshots", "offsets"], ["offsets of"], {"offsets_repaired"}),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, list) else "",
)
async def test_the_next_worker_answers_the_bet_once_with_the_same_cards(
    brokers, casino, lost, seen, repairs
):
    service = await casino.serve(*FLAGS, launcher=HOLDING)
    async with casino.client() as client:
        command = await lose_a_bets_markers(brokers, casino, client, lost)
        await asyncio.sleep(1)  # For the other markers.
        service.kill()
        await brokers.revive()
        written = await casino.read(casino.topics.events, committed=False)
        status, failed = await casino.doctor()
        assert (status, [words for words in seen if words in failed]) == (1, seen), failed

        service = await casino.serve(*FLAGS)
        answer = await client.answer_to(command["id"])
        await client.ask(show("roma"))
        assert repairs <= {line["event"] for line in service.logs()}
        await check_the_record(casino, client)

    def cards(events):
        return [event["card"] for event in events if "card" in event]

    assert cards(answer) == cards(json.loads(record.value) for record in written) != []
    assert Counter(e["cause"] for e in client.events if "command" in e)[command["id"]] == 1


async def test_a_worker_that_lives_writes_the_marker_again(brokers, casino):
    service = await casino.serve(*FLAGS, launcher=HOLDING)
    async with casino.client() as client:
        command = await lose_a_bets_markers(brokers, casino, client, ["events"])
        _, said = await service.until_it_says("/health/ready", b"no leader")
        assert (
            said.decode()
            == f"not ready: partitions [{HOME}]: no leader in {casino.topics.events}\n"
        )
        await brokers.revive()
        assert (await client.answer_to(command["id"]))[0]["type"] == "bet_placed"
        assert service.logs("marker_lost") and not service.logs("partition_failed")
        await check_the_record(casino, client)


async def test_a_forward_and_a_dead_letter_outlive_their_markers_and_their_worker(brokers, casino):
    topics, astray = casino.topics, 1 - HOME
    places = [TopicPartition(topics.actions, HOME), TopicPartition(topics.dead_letters, astray)]
    forwarded, buried = show("roma"), show("roma") | {"plyer": "p"}
    service = await casino.serve(*FLAGS)
    async with casino.client() as client:
        await open_table(client, "roma")
        await service.stop()
        await brokers.reassign(places, [3])
        for command in (forwarded, buried):
            await send_once(client, topics.actions, command, astray)
        async with held_commit(casino, *places, cause=casino.serve(*FLAGS, launcher=HOLDING)):
            await brokers.stop(3)
        await asyncio.sleep(1)
        casino.services[-1].kill()
        await brokers.revive()
        await casino.serve(*FLAGS)
        assert len(await client.answer_to(forwarded["id"])) == 1
        assert [letter["id"] for letter in await client.until(lambda: client.dead_letters)] == [
            buried["id"]
        ]


@pytest.mark.kafka
async def test_on_five_brokers_all_three_replicas_of_the_events_stop_under_play(tmp_path):
    tables = {f"{mode}-{number}": mode for mode in ("live", "single") for number in range(6)}
    crowd = Crowd(Random(3), tables, rounds=math.inf, rules=RULES)
    with Brokers.running(tmp_path / "kafka", 5) as brokers:
        async with Casino(brokers.address, tmp_path, 1) as casino, casino.client() as client:
            flags = ("--snapshot-every", 300, "--session-timeout-ms", 3000)
            service = await casino.serve(*flags, launcher=HOLDING)
            events = TopicPartition(casino.topics.events, 0)
            others = {TopicPartition(topic, 0) for topic in casino.topics.all} - {events}
            await brokers.reassign([events], [3, 4, 5])
            await brokers.reassign(
                [*others, GROUP_OFFSETS, TopicPartition("__transaction_state", 0)], [1, 2, 3]
            )
            snapshots = TopicPartition(casino.topics.snapshots, 0)
            async with held_commit(casino, events, snapshots, cause=client.start_playing(crowd)):
                await brokers.stop(3, 4, 5)
            await asyncio.sleep(12)
            service.kill()
            await brokers.revive()
            service = await casino.serve(*flags)
            crowd.rounds = 0
            await client.finish_playing()
            assert service.logs("snapshot_unusable") and service.logs("offsets_repaired")
            await check_the_record(casino, client, all_ended=True)
