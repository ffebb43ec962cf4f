"""A new process goes on from the snapshots and the events, whatever became of either."""

import asyncio
import json

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError

from blackjack.playground.local_kafka.broker import LocalKafka
from blackjack.serve.runtime import snapshot
from blackjack.serve.runtime.keyfile import activate_key, add_key, create_key_file
from blackjack_contracts import partition_of
from tests.support.casino import Casino
from tests.support.judge import judge
from tests.support.moves import bet, deal_until_asked, open_table, quiet_answer, show

pytestmark = pytest.mark.long

HOME = partition_of("roma", 3)


def recovery(service):
    return next(each for each in service.logs("partition_recovered") if each["partition"] == HOME)


async def test_a_full_live_table_is_restored_from_a_snapshot_in_parts(casino):
    service = await casino.serve("--snapshot-every", 5000)
    async with casino.client() as client:
        round_id = await open_table(client, "roma", "live", bet_ms=3_600_000)
        bets = [bet("roma", round_id, f"{number}") for number in range(5000)]
        for command in bets:
            await client.send(command | {"client_seed": command["id"]})
        await client.until(lambda: len(client.of("bet_placed")) == 5000)
        await service.stop()
        service = await casino.serve()
        assert (await client.ask(client.sent[bets[0]["id"]]))[0]["type"] == "command_repeated"
        await client.ask({"type": "void_round", "id": "v", "table": "roma", "round_id": round_id})
    assert len(await casino.read(casino.topics.snapshots)) > 1
    assert (recovery(service)["from_snapshot"], recovery(service)["events"] < 2500) == (True, True)
    assert len(client.of("player_settled")) == 5000
    judge(client.sent.values(), client.lines)


async def test_snapshots_that_are_spoilt_or_gone_are_rebuilt_from_the_events(casino):
    async def spoil():
        await client.producer.send_and_wait(casino.topics.snapshots, b"junk", b"part-0", HOME)

    async def of_a_later_version():
        part = snapshot.encode([], 0)[0].replace(b'"v":1', b'"v":2')
        await client.producer.send_and_wait(casino.topics.snapshots, part, b"part-0", HOME)

    service = await casino.serve("--snapshot-every", 1)
    async with casino.client() as client:
        window = await deal_until_asked(client, "roma")
        for harm in (spoil, of_a_later_version, casino.delete_snapshots):
            await service.stop()
            await harm()
            service = await casino.serve("--snapshot-every", 1)
            assert not recovery(service)["from_snapshot"]
            assert (await client.ask(show("roma")))[0]["open_window"]["window"] == window["window"]
        await service.stop()
        assert recovery(await casino.serve())["from_snapshot"]
        assert (await client.ask(quiet_answer(window)))[0]["type"] == "action_taken"


async def trips_aiokafka(topic, options):
    reading = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
    async with AIOKafkaConsumer(topic, **options, **reading, fetch_max_wait_ms=10) as consumer:
        try:
            await consumer.getmany(timeout_ms=500)
        except KafkaError as error:
            return "did not contain any records" in str(error)
    return False


@pytest.mark.kafka
async def test_markers_that_compaction_has_emptied_are_stepped_over(tmp_path):
    eager = {"log.cleaner.backoff.ms": "200"}
    with LocalKafka(tmp_path / "kafka", settings=eager) as kafka:
        async with Casino(kafka.address, tmp_path) as casino, casino.client() as client:
            await casino.reconfigure(
                casino.topics.snapshots,
                cleanup_policy="compact",
                segment_ms=100,
                delete_retention_ms=0,
                min_cleanable_dirty_ratio=0,
            )
            topic, options = casino.topics.snapshots, casino.connection.options()
            service = await casino.serve("--snapshot-every", 1)
            await open_table(client, "roma")
            await service.stop()
            async with AIOKafkaProducer(**options, transactional_id="gone") as producer:
                await producer.begin_transaction()
                await producer.send_and_wait(topic, b"aborted", b"other", HOME)
                async with AIOKafkaProducer(**options, transactional_id="gone"):
                    pass  # Only the marker of a fenced writer is kept when it has been emptied.
            async with AIOKafkaProducer(**options, transactional_id="busy") as producer:
                async with asyncio.timeout(60):
                    while not await trips_aiokafka(topic, options):
                        await producer.begin_transaction()  # The cleaner runs only on new records.
                        await producer.send_and_wait(topic, b"aborted", b"other", HOME)
                        await producer.abort_transaction()
                        await asyncio.sleep(0.3)
            assert recovery(await casino.serve())["from_snapshot"]


async def test_a_key_is_rotated_in_two_steps_with_a_round_open(casino):
    service = await casino.serve()
    async with casino.client() as client:
        window = await deal_until_asked(client, "roma")
        for step in (add_key, activate_key):
            new_key = step(casino.key_file)
            service, old = await casino.serve(), service
            assert await old.stop() == 0
        void = {"type": "void_round", "id": "v", "table": "roma", "round_id": window["round_id"]}
        *_, ended, opened = await client.ask(void)
    assert ("seed" in ended, opened["key_id"]) == (True, new_key)
    assert client.of("table_halted") == []


async def test_a_round_whose_key_is_lost_halts_and_can_be_voided(casino):
    service = await casino.serve()
    async with casino.client() as client:
        window = await deal_until_asked(client, "roma")
        await service.stop()
        casino.key_file.unlink()
        create_key_file(casino.key_file)
        await casino.serve()
        await client.until(lambda: client.of("table_halted"))
        assert (await client.ask(quiet_answer(window)))[0]["reason"] == "table_halted"
        void = {"type": "void_round", "id": "v", "table": "roma", "round_id": window["round_id"]}
        refund, ended, opened = await client.ask(void)
        assert (refund["payout"], "seed" in ended) == (200, False)
        assert (await client.ask(bet("roma", opened["round_id"])))[0]["type"] == "bet_placed"
    audit = await casino.blackjack("audit", "verify")
    assert audit.returncode == 0, audit.stdout


async def test_after_a_restore_control_is_read_to_its_end_before_any_bet(casino):
    service = await casino.serve()
    async with casino.client() as client:
        round_id = await open_table(client, "roma")
        await service.stop()
        late_bet = bet("roma", round_id)
        await client.send(late_bet)
        send, control = client.producer.send, casino.topics.control
        for _ in range(100):  # Several fetches' worth.
            await send(control, b" " * 16_000, b"roma")
        void = {"type": "void_round", "id": "v", "table": "roma", "round_id": round_id}
        await (await send(control, json.dumps(void).encode(), b"roma"))
        await casino.serve()
        assert (await client.answer_to(late_bet["id"]))[0]["type"] == "command_stale"
