"""`archive restore`, on a real broker."""

import asyncio
import json
import signal
import subprocess

import pytest
from aiokafka import AIOKafkaProducer

from blackjack_contracts import partition_of
from tests.support.casino import Casino
from tests.support.moves import bet, deal_until_asked, quiet_answer, show
from tests.support.records import play_record
from tests.support.restoring import (
    by_table,
    events_of,
    play_out,
    refuses,
    saved,
    succeeds,
    successor_of,
)
from tests.support.tools import BLACKJACK, DATA, clean_environment

pytestmark = pytest.mark.long

TABLES = {"roma": "live", "tab\tand\nline": "single", "città": "single", "4": "live"}
RESTORE = ("archive", "restore")


@pytest.fixture(scope="module")
def lines():
    return play_record(modes=TABLES, rounds=4).lines


async def test_a_mirrors_export_comes_back_byte_for_byte_in_the_right_partitions(
    casino, lines, tmp_path
):
    mirrored = [*lines[:50], *lines[40:]]
    as_saved = b"\xef\xbb\xbf" + b"\r\n\r\n".join(mirrored)
    said = await succeeds(casino, *RESTORE, "-", stdin=as_saved)
    assert f"Restored {len(lines)} events of 4 tables to 3 partitions" in said
    assert "Next: verify the new topics with 'blackjack audit verify'" in said
    assert "Skipped 10 repeats." in said
    records = await casino.read(casino.topics.events)
    assert by_table(each.value for each in records) == by_table(lines)
    for each in records:
        table = json.loads(each.value)["table"]
        assert (each.key, each.partition) == (table.encode(), partition_of(table, 3))

    await casino.grow(*casino.topics.all)
    service = casino.start()
    assert await service.exit_status() == 2
    assert "changed from 3 to 4" in service.logs("cannot_run")[0]["detail"]


async def test_after_a_loss_no_seed_that_was_shown_is_played(casino, tmp_path):
    service = await casino.serve()
    async with casino.client() as client:
        window = await deal_until_asked(client, "solo")
        copy = saved(tmp_path / "copy.jsonl", client.lines)
        following = await play_out(client, window)
        lost_bet = bet("solo", following["round_id"])
        await play_out(client, (await client.ask(lost_bet))[-1])
        shown = {each["round_id"] for each in client.of("round_opened")}
        resent = list(client.sent.values())
    await service.stop()

    for _ in range(2):  # The first restore's events may be lost too.
        async with successor_of(casino, 2) as fresh, fresh.client() as client:
            close = {"type": "close_table", "id": "old", "table": "solo"}
            value = json.dumps(close).encode()
            await client.producer.send_and_wait(fresh.topics.control, value, b"solo")
            assert "void 1 open round before" in await succeeds(fresh, *RESTORE, copy)
            for command in [quiet_answer(window), *resent[1:]]:
                await client.send(command)
            await fresh.serve()
            await client.answer_to(lost_bet["id"])
            await client.ask(show("solo"))
            refund, ended, opened, *rest = client.events[window["seq"] :]
        assert (refund["staked"], refund["payout"], ended["outcome"]) == (200, 200, "void")
        assert {each["type"] for each in rest} == {"command_stale", "table_shown"}
        assert opened["round_id"] not in shown
        shown.add(opened["round_id"])


async def test_an_unfinished_command_is_cut_and_shows_that_something_was_lost(
    casino, lines, tmp_path
):
    events = list(map(json.loads, lines))
    paid = max(n for n, event in enumerate(events) if event["type"] == "player_settled")
    begun = max(n for n, event in enumerate(events[: paid + 1]) if "command" in event)
    copy = saved(tmp_path / "copy.jsonl", [*lines[: paid + 1], lines[paid + 1][:30]])
    assert "events were lost" in await refuses(casino, *RESTORE, copy, "--nothing-lost")
    said = await succeeds(casino, *RESTORE, copy)
    assert f"Cut the unfinished command {events[paid]['cause']!r}" in said
    assert f"Cut the last line, {paid + 2}," in said
    assert by_table(await events_of(casino)) == by_table(lines[:begun])


async def test_a_fork_is_refused_before_anything_is_written(casino, lines, tmp_path):
    other = play_record(seed=2, modes=TABLES, rounds=1).lines
    forked = saved(tmp_path / "forked.jsonl", [*lines, *other])
    assert "a fork in the table" in await refuses(casino, *RESTORE, forked)
    assert "nothing to restore" in await refuses(casino, *RESTORE, "-")


async def test_topics_in_use_are_refused(casino, lines, tmp_path):
    copy = saved(tmp_path / "copy.jsonl", lines)
    service = await casino.serve()
    assert "has a member" in await refuses(casino, *RESTORE, copy)
    assert await service.stop() == 0

    await succeeds(casino, *RESTORE, copy)
    assert "An earlier run had written" in await succeeds(casino, *RESTORE, copy)
    another = saved(tmp_path / "another.jsonl", play_record(modes={"x": "single"}).lines)
    assert "this record lacks" in await refuses(casino, *RESTORE, another)

    assert await (await casino.serve()).stop() == 0
    played = saved(tmp_path / "played.jsonl", await events_of(casino))
    assert "The topics are in use" in await refuses(casino, *RESTORE, played)


async def test_one_that_was_killed_is_not_served_and_the_next_run_finishes_it(casino, tmp_path):
    lines = play_record(modes=TABLES, rounds=250).lines
    copy = saved(tmp_path / "copy.jsonl", lines)
    # It kills itself in its second transaction, with that one's events written.
    dying = """
import itertools, os, signal
from aiokafka import AIOKafkaProducer
from blackjack.main import main
commit, count = AIOKafkaProducer.commit_transaction, itertools.count()
def commit_once(self):
    if next(count):
        os.kill(os.getpid(), signal.SIGKILL)
    return commit(self)
AIOKafkaProducer.commit_transaction = commit_once
main()
"""
    run = [BLACKJACK[0], "-c", dying, *RESTORE, copy]
    options = {"env": clean_environment(**casino.environment), "cwd": DATA}
    killed = await asyncio.to_thread(subprocess.run, run, **options)
    assert killed.returncode == -signal.SIGKILL
    there = len(await events_of(casino))
    assert 0 < there < len(await casino.read(casino.topics.events, committed=False))

    service = casino.start()
    assert await service.exit_status() == 2
    assert "has not finished" in service.logs("cannot_run")[0]["detail"]
    assert f"had written {there:,} of them" in await succeeds(casino, *RESTORE, copy)
    assert by_table(await events_of(casino)) == by_table(lines)
    service = await casino.serve()
    assert [each["from_snapshot"] for each in service.logs("partition_recovered")] == [True] * 3
    assert await casino.doctor() == (0, "")


async def test_two_at_once_write_each_event_once(casino, lines, tmp_path):
    copy = saved(tmp_path / "copy.jsonl", lines)
    both = await asyncio.gather(*[casino.blackjack(*RESTORE, copy) for _ in range(2)])
    assert sorted(each.returncode for each in both) in ([0, 0], [0, 2])
    assert by_table(await events_of(casino)) == by_table(lines)
    await casino.serve()


async def test_a_service_that_meets_a_mirrors_repeats_advises_a_restore(bootstrap, tmp_path, lines):
    async with Casino(bootstrap, tmp_path, partitions=1) as mirror:
        async with AIOKafkaProducer(**mirror.connection.options()) as producer:
            for line in [*lines[:20], *lines[17:20]]:
                await producer.send(mirror.topics.events, line, partition=0)
        service = mirror.start()
        assert await service.exit_status() == 2
    assert "'blackjack archive restore'" in service.logs("cannot_run")[0]["detail"]
