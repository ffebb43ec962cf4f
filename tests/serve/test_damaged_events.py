"""Events that came back cut, and state that does not follow from them, are never served."""

import json

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from blackjack.serve.runtime import snapshot
from blackjack.serve.runtime.partition import Partition, PartitionConfig
from blackjack.serve.writer import group_of, transactional_id
from tests.support.casino import Casino
from tests.support.judge import judge
from tests.support.moves import bet, deal_until_asked, open_table, quiet_answer, show

pytestmark = pytest.mark.long


@pytest.fixture
async def casino(bootstrap, tmp_path):
    async with Casino(bootstrap, tmp_path, partitions=1) as casino:
        yield casino


async def settle_a_round(casino, *flags):
    """Returns the events, which end with the settling command's."""
    service = await casino.serve(*flags)
    async with casino.client() as client:
        last = await deal_until_asked(client, "roma")
        while last["type"] == "window_opened":
            command = quiet_answer(last)
            answer = await client.ask(command)
            if answer[-1]["type"] == "action_taken":  # The other hand is asked too.
                answer = await client.ask(quiet_answer(last) | {"hand": "2"})
            last = answer[-1]
    assert await service.stop() == 0
    return [record.value for record in await casino.read(casino.topics.events)]


async def replace_the_events(casino, lines):
    """As a restore from a copy would. The snapshots and the group's offsets stay."""
    await casino.recreate(casino.topics.events)
    await write(casino, casino.topics.events, lines)


async def write(casino, topic, values):
    async with AIOKafkaProducer(**casino.connection.options()) as producer:
        for value in values:
            await producer.send_and_wait(topic, value, b"roma", 0)


async def set_offsets(casino):
    """To the ends, as kafka-consumer-groups does: with no stamp."""
    options = {"group_id": group_of(casino.connection), "enable_auto_commit": False}
    places = [TopicPartition(topic, 0) for topic in casino.topics.commands]
    async with AIOKafkaConsumer(**casino.connection.options(), **options) as operator:
        operator.assign(places)
        await operator.commit(await operator.end_offsets(places))


async def refusals(casino):
    """What the doctor and the service say. Neither may write an event."""
    before = await casino.end_offsets()
    status, failed = await casino.doctor()
    service = casino.start()
    assert (status, await service.exit_status()) == (1, 2)
    assert await casino.end_offsets() == before
    return failed, service.logs("cannot_run")[0]["detail"]


def without_the_last_command(lines):
    return lines[: max(n for n, line in enumerate(lines) if "command" in json.loads(line))]


async def test_a_record_that_ends_inside_a_command_is_refused_until_that_is_dropped(casino):
    lines = await settle_a_round(casino, "--snapshot-every", 1)
    paid = max(n for n, line in enumerate(lines) if json.loads(line)["type"] == "player_settled")
    await replace_the_events(casino, lines[: paid + 1])
    await set_offsets(casino)
    for said in await refusals(casino):
        assert "end inside a command" in said and "'Damaged events'" in said

    await replace_the_events(casino, kept := without_the_last_command(lines))
    await casino.serve()
    async with casino.client() as client:
        round_id = json.loads(kept[-1])["round_id"]
        await client.ask({"type": "void_round", "id": "v", "table": "roma", "round_id": round_id})
        settled = [each for each in client.of("player_settled") if each["round_id"] == round_id]
    assert [each["payout"] for each in settled] == [200]
    assert await casino.doctor() == (0, "")
    assert (await casino.blackjack("audit", "verify")).returncode == 0


async def test_committed_events_that_are_gone_are_refused_until_an_operator_has_acted(casino):
    lines = await settle_a_round(casino)
    await replace_the_events(casino, without_the_last_command(lines))
    for said in await refusals(casino):
        assert "has lost events that had committed" in said
    await set_offsets(casino)
    await casino.serve()


async def test_an_event_that_is_cut_short_is_refused(casino):
    *lines, last = await settle_a_round(casino)
    await replace_the_events(casino, [*lines, last[:-20]])
    for said in await refusals(casino):
        assert f"at offset {len(lines)}" in said


async def test_a_whole_copy_of_the_events_plays_on_although_its_offsets_differ(casino):
    await replace_the_events(casino, lines := await settle_a_round(casino, "--snapshot-every", 1))
    await casino.serve()
    async with casino.client() as client:
        assert (await client.ask(show("roma")))[0]["seq"] == len(lines) + 1


async def test_the_doctor_sees_a_snapshot_that_ends_rightly_and_holds_another_state(casino):
    lines = await settle_a_round(casino)
    partition = Partition(0, PartitionConfig(casino.topics, 1, None))
    for line in lines:
        partition.absorb(line)
    partition.tables.by_id.unpack("roma").rounds_opened += 1
    end = (await casino.read(casino.topics.events))[-1].offset + 1
    await write(
        casino, casino.topics.snapshots, snapshot.encode(partition.tables.by_id.texts(), end)
    )
    status, failed = await casino.doctor()
    assert (status, "does not follow from the events at 'roma'" in failed) == (1, True)
    assert await casino.doctor("--quick") == (0, "")


async def test_the_doctor_sees_a_gap_behind_a_sound_snapshot(casino):
    """What the first release left after a lost marker."""
    lines = await settle_a_round(casino)
    partition = Partition(0, PartitionConfig(casino.topics, 1, None))
    for line in lines:
        partition.absorb(line)
    await replace_the_events(casino, lines[:2] + lines[3:])
    parts = snapshot.encode(partition.tables.by_id.texts(), len(lines) - 1)
    await write(casino, casino.topics.snapshots, parts)
    status, failed = await casino.doctor()
    assert (status, "does not follow 2" in failed, "'Damaged events'" in failed) == (1, True, True)


async def test_offsets_with_no_stamp_go_back_to_the_commands_of_aborted_events(casino):
    """The first release committed the offsets, and its events' marker was lost."""
    service = await casino.serve()
    async with casino.client() as client:
        command = bet("roma", await open_table(client, "roma"))
        await service.stop()
        client.sent[command["id"]] = command
        value = json.dumps(command).encode()
        queued = (await client.producer.send_and_wait(casino.topics.bets, value, b"roma")).timestamp
        lost = {"type": "bet_placed", "command": command, "queued": queued}
        writer = {"transactional_id": transactional_id(casino.connection, 0)}
        async with AIOKafkaProducer(**casino.connection.options(), **writer) as released:
            await released.begin_transaction()
            await released.send_and_wait(casino.topics.events, json.dumps(lost).encode(), b"roma")
            await released.abort_transaction()
        await set_offsets(casino)
        service = await casino.serve()
        assert (await client.answer_to(command["id"]))[0]["type"] == "bet_placed"
    assert service.logs("offsets_repaired")
    judge(client.sent.values(), client.lines, all_ended=False)


async def test_a_writer_commits_nothing_behind_events_that_it_does_not_know(casino):
    service = await casino.serve()
    async with casino.client() as client:
        await open_table(client, "roma")
        await write(casino, casino.topics.events, client.lines[-1:])
        await client.send(show("roma"))
        assert await service.exit_status() == 2
    assert "unknown events" in service.logs("partition_failed")[0]["error"]
    assert len(await casino.read(casino.topics.events)) == 3
